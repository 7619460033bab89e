// Keeps the page in step with what was picked, which the address holds, and with the store.

import { get, post, queryOf } from "./api.js";
import { $ } from "./dom.js";
import { LINES, confirmForgetting, drawFrame, offer, showLive, showProblem } from "./frame.js";
import { drawList, move, reveal } from "./list.js";
import { drawMap, scrollMap } from "./map.js";
import { counted, headline, hue, number } from "./words.js";

const PAGE = 50;
const MOST_RELOADED = 1000;
const POLL = 1000;
const TYPING = 150;
const START = { project: "", revision: "", query: "", all: "", branch: "", offset: 0 };

let state;
let graph;
let version;
let listed = { observations: [] };
// Answers that a later request has overtaken are dropped.
const turns = { graph: 0, list: 0 };

const place = () => ({ project: state.project, revision: state.revision });

const actions = {
  pickLine(line) {
    if (graph.branches.includes(line.name) && !line.here && line.name !== graph.branch) {
      pick({ revision: line.name, branch: "" });
    } else pick({ branch: line.name ?? "", all: "1" });
  },
  async pickDot(line, dot) {
    if (reveal(dot.id)) return;
    await pick({ branch: line.name ?? "", all: "1", query: "" });
    if (!reveal(dot.id)) await attempt(() => addToList(dot.id));
  },
  promote: (o, target) => correct("promote", o, target),
  undoPromotion: (o) => correct("undo-promotion", o),
  forget: async (o) => (await confirmForgetting(headline(o))) && correct("forget", o),
};

function correct(route, observation, more) {
  return attempt(async () => {
    const { retained } = await post(route, { ...place(), ids: [observation.id], ...more });
    await load({ keep: true });
    $("retained").hidden = !retained;
    $("retained").textContent = `Forgotten. ${retained}`;
    if (!reveal(observation.id)) $("list").focus({ preventScroll: true });
  });
}

async function addToList(id) {
  listed.observations.unshift(await get(`observations/${id}`, place()));
  drawList(listed.observations, graph, new Set(), actions);
  reveal(id);
}

function pick(changes) {
  const whole = ["project", "revision", "offset"].some((name) => name in changes);
  const typing = Object.keys(changes).join() === "query";
  state = { ...state, ...changes };
  history[typing ? "replaceState" : "pushState"](null, "", `/?${queryOf(state)}`);
  if (!typing) $("search").value = state.query;
  return attempt(whole || !graph ? load : loadList);
}

/** Shows what went wrong, if anything did, and returns that. */
async function attempt(work) {
  const failure = await work().then(
    () => null,
    (error) => error,
  );
  showProblem(failure);
  return failure;
}

/** With `keep`, as many rows as are shown now are shown again, and new ones are marked. */
async function load({ keep = false } = {}) {
  const turn = ++turns.graph;
  document.body.classList.toggle("loading", !keep);
  try {
    const projects = (await get("projects")).map((project) => project.name);
    // Offered early, so that one repository that git cannot read does not bar the others.
    if (!graph) offer($("project"), [state.project, ...projects], state.project);
    const now = await get("version", place());
    const [found, briefing] = await Promise.all([
      get("graph", { ...place(), offset: state.offset, limit: LINES }),
      get("context", place()).catch((error) => ({ briefing: error.message })),
    ]);
    if (turn !== turns.graph) return;
    graph = { ...found, projects };
    for (const line of graph.lines) hue(line.name, graph.trunk?.name);
    drawMap(graph, actions);
    if (!keep && !state.offset) scrollMap();
    $("briefing").textContent = briefing.briefing || "Nothing to tell yet.";
    await loadList({ keep });
    version = now.version;
  } finally {
    if (turn === turns.graph) document.body.classList.remove("loading");
  }
}

async function loadList({ keep = false, more = false } = {}) {
  const turn = ++turns.list;
  const before = listed.observations;
  const limit = keep ? Math.min(Math.max(PAGE, before.length), MOST_RELOADED) : PAGE;
  const asked = { ...place(), all: state.all, branch: state.branch, limit };
  drawFrame(graph, graph.projects, state);
  const found = state.query.trim()
    ? await search({ ...asked, query: state.query })
    : await get("feed", { ...asked, after: more && listed.next });
  if (turn !== turns.list) return;

  listed = { ...found, observations: [...(more ? before : []), ...found.observations] };
  const known = new Set(before.map((o) => o.id));
  const fresh = keep ? listed.observations.map((o) => o.id).filter((id) => !known.has(id)) : [];
  drawList(listed.observations, graph, new Set(fresh), actions);
  $("more").hidden = !listed.next;
  $("remark").textContent = listed.remark ?? (listed.observations.length ? "" : whyEmpty());
}

async function search({ limit, ...asked }) {
  const [observations, { hidden }] = await Promise.all([
    get("search", { ...asked, limit }),
    state.all ? { hidden: 0 } : get("hidden", asked),
  ]);
  const elsewhere = hidden ? ` ${number(hidden)} more on other branches.` : "";
  const best = observations.length === limit ? "The best " : "";
  return { observations, remark: `${best}${counted(observations.length, "result")}.${elsewhere}` };
}

const whyEmpty = () =>
  graph.observations
    ? "Nothing is recalled here. “All branches” shows the rest."
    : "Nothing is stored yet. Run `branchmem install claude`, or `branchmem store TITLE`.";

/** A slow store is asked less often, so that an open page never takes most of the machine. */
async function watch() {
  const began = performance.now();
  if (!document.hidden && !document.body.classList.contains("loading")) {
    try {
      if ((await get("version", place())).version !== version) {
        await attempt(() => load({ keep: true }));
      }
      showLive(true);
    } catch (error) {
      version = null;
      showLive(false);
      showProblem(error);
    }
  }
  setTimeout(watch, Math.max(POLL, 3 * (performance.now() - began)));
}

function readAddress() {
  const given = new URLSearchParams(location.search);
  state = Object.fromEntries(Object.keys(START).map((name) => [name, given.get(name) ?? ""]));
  state.offset = Number(state.offset) || 0;
  $("search").value = state.query;
  return attempt(load);
}

function onKey(event) {
  const typing = event.target.matches("input, select") || $("confirm").open;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === $("search") && ["ArrowDown", "Enter"].includes(event.key)) move(1);
  else if (typing) return;
  else if (event.key === "/") $("search").select();
  else if (event.key === "j" || event.key === "k") move(event.key === "j" ? 1 : -1);
  else return;
  event.preventDefault();
}

let typed;
$("search").oninput = ({ target }) => {
  clearTimeout(typed);
  typed = setTimeout(() => pick({ query: target.value }), TYPING);
};
$("project").onchange = ({ target }) => pick({ ...START, project: target.value });
$("revision").onchange = ({ target }) => pick({ revision: target.value, branch: "" });
$("recalled").onclick = () => pick({ all: "" });
$("all").onclick = () => pick({ all: "1" });
$("narrowed").onclick = () => pick({ branch: "" });
$("older").onclick = () => pick({ offset: state.offset + LINES });
$("newer").onclick = () => pick({ offset: Math.max(0, state.offset - LINES) });
$("more").onclick = () => attempt(() => loadList({ more: true }));
document.querySelector(".skip").onclick = (event) => {
  event.preventDefault();
  move(1);
};
addEventListener("keydown", onKey);
addEventListener("popstate", readAddress);
addEventListener("resize", () => graph && drawMap(graph, actions));

const failure = await readAddress();
if (failure && !graph && (state.project || state.revision)) {
  // A bookmark may name a branch that is gone. Its message stays above the server's own project.
  history.replaceState(null, "", "/");
  await readAddress();
  showProblem(failure);
}
if (graph && !graph.clone && !graph.observations && !state.project) {
  // The server was started outside any project.
  const project = graph.projects.find((name) => name !== graph.project);
  if (project) await pick({ project });
}
watch();
