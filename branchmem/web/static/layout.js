// Gives each line of work a place. Time runs to the right; what landed is above the trunk.

export const BEND = 30;
export const STEP = 18;
const GAP = 30;
const ROW = 50;
const MARGIN = 28;
const HEAD_ROOM = 110;

/** `need` gives the width of a line's level stretch. The whole is spread to fill `width`. */
export function layOut(graph, need, width) {
  const lines = graph.lines.map((line) => ({ line, length: need(line) + BEND }));
  const stops = stopsOf(graph, lines);

  let [x, last] = [0, null];
  for (const stop of stops) {
    // A fork's curve needs more room than a dot.
    x += last && !last.dot ? GAP : STEP;
    last = stop;
    // A line that lands here must have had room for its observations since it forked.
    for (const { from, length } of stop.landing ?? [])
      x = Math.max(x, (from?.x ?? 0) + length + GAP);
    stop.x = x;
  }

  const reach = (scale) => Math.max(x * scale, ...span(lines, scale).map((each) => each.x2));
  let scale = 1;
  while (scale < 4 && reach(scale + 0.02) + HEAD_ROOM < width) scale += 0.02;
  const whole = Math.max(width, reach(scale) + HEAD_ROOM);
  for (const stop of stops) stop.at = stop.x * scale;

  const above = stack(lines.filter((each) => each.to));
  const below = stack(
    lines.filter((each) => !each.to),
    HEAD_ROOM,
  );
  const trunkY = graph.trunk ? MARGIN + 14 + above * ROW : -4;
  for (const each of lines) each.y = trunkY + (each.to ? -each.row : each.row + 0.15) * ROW;
  const height = trunkY + (below ? below + 0.15 : 0.4) * ROW + MARGIN - 8;
  return { lines, stops, trunkY, width: whole, height };
}

/** What happens along the trunk, oldest first. At one commit: landing, observations, fork. */
function stopsOf(graph, lines) {
  const stops = new Map();
  const stop = (depth, order) => {
    const key = `${depth} ${order}`;
    return stops.get(key) ?? stops.set(key, { depth, order }).get(key);
  };
  for (const each of lines) {
    const { fork, landing } = each.line;
    if (fork !== null) each.from = stop(fork, 1e6);
    if (landing?.depth != null) {
      each.to = stop(landing.depth, -1);
      (each.to.landing ??= []).push(each);
    }
  }
  let depth = Math.max(0, ...[...stops.values(), ...(graph.trunk?.dots ?? [])].map((s) => s.depth));
  graph.trunk?.dots.forEach((dot, index) => {
    depth = dot.depth ?? depth;
    stop(depth, index).dot = dot;
  });
  const pinned = graph.trunk && !graph.lines.some((line) => line.here);
  if (pinned) stop(graph.head_depth ?? 0, 2e6).head = true;
  return [...stops.values()].sort((a, b) => b.depth - a.depth || a.order - b.order);
}

function span(lines, scale) {
  for (const each of lines) {
    each.x1 = each.from ? each.from.x * scale : -STEP;
    each.x2 = each.to ? each.to.x * scale : each.x1 + each.length;
  }
  // What reached only the chosen branch ends before that does, and joins it.
  const here = lines.find((each) => each.line.here);
  let joint = here?.x1 + BEND;
  for (const each of lines.toReversed()) {
    const joins = here && !here.to && !each.to && each.line.landing?.branch === here.line.name;
    if (joins && each !== here) {
      each.into = here;
      each.x2 = joint = Math.max(each.x2, joint) + BEND;
      here.x2 = Math.max(here.x2, each.x2 + STEP);
    }
  }
  return lines;
}

/** Puts lines in rows, those that fork last nearest the trunk, so that few cross. */
function stack(lines, room = 0) {
  const rows = [];
  const end = (each) => each.x2 + (each.line.here ? room : room / 4);
  const size = (each) => (each.to ? each.x2 - each.x1 : -each.x1);
  for (const each of [...lines].sort((a, b) => size(a) - size(b))) {
    const clashes = (other) => each.x1 < end(other) && other.x1 < end(each);
    let row = rows.findIndex((others) => !others.some(clashes));
    if (row < 0) row = rows.push([]) - 1;
    rows[row].push(each);
    each.row = row + 1;
  }
  return rows.length;
}
