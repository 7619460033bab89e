// Draws the lines of work, with their observations lit where the chosen branch recalls them.

import { $, svg, update } from "./dom.js";
import { BEND, STEP, layOut } from "./layout.js";
import { clipped, counted, hue, number, short } from "./words.js";

const LANDED = {
  amend: "amended",
  "cherry-pick": "cherry-picked",
  "fast-forward": "fast-forwarded",
  merge: "merged",
  promotion: "promoted",
  rebase: "rebased",
  squash: "squashed",
};
const STATES = { open: "not merged", gone: "deleted, not merged" };
const ruler = new OffscreenCanvas(1, 1).getContext("2d");

/** `actions` has `pickLine(line)` and `open(id)`. */
export function drawMap(graph, actions) {
  const box = $("map");
  if (!graph) return update(box);
  const fromRight = box.scrollWidth - box.clientWidth - box.scrollLeft;
  const { trunk } = graph;
  const gutter = trunk ? Math.ceil(20 + measure(nameOf(trunk), 600) + measure(earlier(trunk))) : 0;
  const plan = layOut(graph, need, box.clientWidth - gutter);
  const { width, height } = plan;

  const lines = plan.lines.map((placed) => drawLine(placed, plan, trunk?.name, actions));
  const picture = svg(
    "svg",
    { width, height },
    lines.map((line) => line.track),
    trunk && drawTrunk(graph, plan, actions),
    lines.map((line) => line.marks),
  );
  // The trunk's name stays in sight while the rest scrolls.
  const name = trunk && label(trunk, 16, plan.trunkY + 4, earlier(trunk), actions);
  const parts = [svg("svg", { class: "gutter hue-trunk", width: gutter, height }, name), picture];
  update(box, trunk || lines.length ? parts : []);
  box.scrollLeft = box.scrollWidth - box.clientWidth - fromRight;
}

/** Scrolls to the newest end, or as far towards it as keeps the agent's line in sight. */
export function scrollMap() {
  const box = $("map");
  box.scrollLeft = box.scrollWidth;
  const pin = box.querySelector(".pin");
  if (!pin) return;
  const own = pin.closest(".trunk") ? pin : pin.parentNode;
  const edge = box.querySelector(".gutter").getBoundingClientRect().right + 2 * BEND;
  box.scrollLeft -= Math.max(0, edge - own.getBoundingClientRect().left);
}

function drawTrunk({ trunk, head_depth: depth }, { stops, trunkY: y, width }, actions) {
  const head = stops.find((stop) => stop.head);
  const dots = stops.filter((stop) => stop.dot);
  const last = head && head === stops.at(-1);
  // Past the last thing that the agent has of it, the trunk is another line of work.
  const shared = stops.findLast((stop) => depth !== null && stop.depth >= depth);
  const reach = shared?.at ?? 2;
  return svg(
    "g",
    { class: "line hue-trunk trunk", "data-line": trunk.name, "data-key": "trunk" },
    !last && svg("path", { class: "rail beyond", d: `M${reach} ${y}H${width - 18}` }),
    svg("path", { class: "rail", d: `M2 ${y}H${reach}` }),
    dots.map((stop) => drawDot(stop.dot, stop.at, y, actions)),
    head && pin(head.at, y, last),
  );
}

function drawLine({ line, x1, x2, y, from, to, into }, { trunkY }, trunkName, actions) {
  const landsAt = to ? trunkY : into?.y;
  const [left, right] = [x1 + BEND, landsAt === undefined ? x2 : x2 - BEND];
  const curve = (xa, ya, xb, yb) => `C${xb - 4} ${ya} ${xa + 4} ${yb} ${xb} ${yb}`;
  const d = [
    from ? `M${x1} ${trunkY}${curve(x1, trunkY, left, y)}` : `M${left} ${y}`,
    `H${right}`,
    landsAt === undefined ? "" : curve(right, y, x2, landsAt),
  ].join("");

  const first = left + 12 + measure(earlier(line));
  const step = (right - first - 10) / Math.max(2, line.dots.length - 0.7);
  const dim = line.visible || line.here ? "" : "dim";
  const kind = `line ${hue(line.name, trunkName)} ${line.state} ${dim}`;
  const marks = svg(
    "g",
    { class: kind, "data-line": line.name, "data-key": `line ${line.name}` },
    label(line, left + 4, y - 13, caption(line), actions),
    earlier(line) && svg("text", { class: "note", x: left + 4, y: y + 4 }, earlier(line)),
    line.dots.map((dot, index) => drawDot(dot, first + index * step, y, actions)),
    landsAt !== undefined && diamond(x2, landsAt),
    line.here && (to ? pin(right - 10, y, false) : pin(x2, y, true)),
  );
  return { track: svg("g", { class: kind }, svg("path", { class: "rail", d })), marks };
}

function label(line, x, y, note, { pickLine }) {
  const all = counted(line.observations, "observation");
  const said = `${nameOf(line)}: ${number(line.visible)} of ${all}`;
  const attributes = {
    class: "label",
    x,
    y,
    role: "button",
    tabindex: 0,
    "aria-label": `${said} shown. ${caption(line)}`,
    onclick: () => pickLine(line),
    onkeydown: (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      pickLine(line);
    },
  };
  const parts = [svg("tspan", {}, nameOf(line)), svg("tspan", { class: "note", dx: 7 }, note)];
  return svg("text", attributes, svg("title", {}, `${said} shown`), parts);
}

function drawDot(dot, cx, cy, { open }) {
  const attributes = {
    class: `dot ${dot.visible ? "" : "hidden"}`,
    cx,
    cy,
    r: 6.5,
    "data-id": dot.id,
  };
  const title = svg("title", {}, `#${dot.id} ${dot.headline}`);
  return svg("circle", { ...attributes, onclick: () => open(dot.id) }, title);
}

const diamond = (x, y) => svg("path", { class: "landing", d: `M${x} ${y - 9}l9 9l-9 9l-9 -9z` });

/** At a line's end where there is room, and else just under it. */
function pin(x, y, atEnd) {
  return svg(
    "g",
    { class: "pin", transform: atEnd ? `translate(${x + 44} ${y})` : `translate(${x} ${y + 17})` },
    !atEnd && svg("path", { d: "M0 -16l6 7h-12z" }),
    svg("rect", { x: -46, y: -10, width: 92, height: 20, rx: 10 }),
    svg("text", { y: 4 }, "agent is here"),
  );
}

function caption({ state, landing, here, observations, renamed_from: former }) {
  const standing = here && !observations ? "nothing of its own yet" : STATES[state];
  const said = landing ? [landed(landing), state !== "landed" && "went on"] : [standing];
  return [...said, former?.length && `was ${clipped(former[0], 24)}`].filter(Boolean).join(", ");
}

function landed({ how, commit, depth, branch }) {
  if (!commit) return "shown everywhere";
  const verb = LANDED[how] ?? "landed";
  return depth === null ? `${verb} → ${clipped(branch, 24)}` : `${verb} → ${short(commit)}`;
}

const nameOf = (line) => clipped(line.name ?? (line.state === "trunk" ? "HEAD" : "no branch"), 32);

const earlier = ({ observations, dots }) =>
  observations > dots.length ? `+${number(observations - dots.length)}` : "";

function need(line) {
  const dots = measure(earlier(line)) + line.dots.length * STEP;
  return Math.max(24 + dots, measure(nameOf(line), 600) + measure(caption(line)));
}

function measure(text, weight = 400) {
  ruler.font = `${weight} 13px ${getComputedStyle(document.body).fontFamily}`;
  return text ? ruler.measureText(text).width + 6 : 0;
}
