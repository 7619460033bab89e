// Keeps the page in step with what was chosen, and with the store.
//
// The page always draws one whole snapshot, `shown`. A new choice and the passing of time both lead
// to `refresh`, which replaces the snapshot or, if it fails, leaves all of it as it was.

import { post } from "./api.js";
import { confirmForgetting, offerEditing } from "./dialogs.js";
import { $, holdingStill } from "./dom.js";
import { drawFrame, showConnection, showMessage } from "./frame.js";
import { drawList, move, opened, readingAt, reveal } from "./list.js";
import { drawMap, scrollMap } from "./map.js";
import { LINES, NOTHING_CHOSEN, addressOf, choiceInAddress, idIn, read, where } from "./state.js";

// In milliseconds.
const POLL = 1000;
const LONGEST_REST = 3000;
const SILENCE = 2000;
const TYPING = 150;

let wanted = choiceInAddress();
let shown = null;
// The newest refresh. The answers to any other are dropped.
let latest = null;

/** Reads and draws what is wanted. It never throws. */
async function refresh(options) {
  const mine = (latest = { over: false });
  const asked = wanted;
  const silence = setTimeout(() => mine === latest && showConnection("waiting"), SILENCE);
  try {
    const snapshot = await read(asked, shown, { open: [...opened], ...options });
    if (mine === latest) show(snapshot);
  } catch (failure) {
    if (mine === latest) fail(failure, asked);
  } finally {
    clearTimeout(silence);
    mine.over = true;
    if (mine === latest) document.body.classList.remove("loading");
  }
}

function show(snapshot) {
  const before = shown;
  const moved = ["project", "cwd", "revision", "find"].some(
    (name) => before?.choice[name] !== snapshot.choice[name],
  );
  shown = snapshot;
  wanted = snapshot.choice;
  if (!location.href.endsWith(addressOf(wanted))) history.replaceState(null, "", addressOf(wanted));
  showConnection("live");
  if (snapshot.notice) showMessage(snapshot.notice, "notice");
  draw(before);
  if (moved) scrollMap();
}

function fail(failure, asked) {
  if (failure.status === 401) {
    // Whoever replaced the token meant to shut this browser out.
    shown = null;
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    draw();
  } else if (shown && asked !== shown.choice) {
    wanted = shown.choice;
    history.replaceState(null, "", addressOf(wanted));
    draw(shown);
    if (failure.status) return showMessage(failure.message);
  }
  if (!shown && failure.checkout) drawFrame(null, failure.checkout);
  showConnection({ 0: "offline", 401: "signed-out" }[failure.status] ?? "failing", failure.message);
}

function draw(before) {
  holdingStill(readingAt(), () => {
    drawFrame(shown, shown?.checkout);
    if (!shown || shown.graph !== before?.graph || !shown.choice.query !== !before.choice.query) {
      drawMap(shown?.graph, actions);
    }
    drawList(shown, before, actions);
  });
}

/** Goes to another choice, which the back button undoes unless it was `typed`. */
function choose(changes, { typed = false } = {}) {
  const choice = { ...wanted, ...changes };
  if (addressOf(choice) !== addressOf(wanted)) {
    history[typed ? "replaceState" : "pushState"](null, "", addressOf(choice));
  }
  return goTo(choice, { typed });
}

function goTo(choice, { typed = false } = {}) {
  const list = ["project", "all", "only", "branch", "query"];
  if (list.some((name) => choice[name] !== wanted[name])) opened.clear();
  if (idIn(choice.query)) opened.add(idIn(choice.query));
  wanted = choice;
  if (!typed) [$("search").value, $("find").value] = [choice.query, choice.find];
  showMessage("");
  document.body.classList.add("loading");
  return refresh();
}

/** Changes an observation in the store, and shows the result. A failure is thrown. */
async function correct(route, body) {
  showMessage("");
  const { retained } = await post(route, { ...where(shown), ...body });
  await refresh();
  if (retained) showMessage(`Forgotten. ${retained}`, "notice");
}

const actions = {
  pickLine({ name, here }) {
    const { branches, branch } = shown.graph;
    if (branches.includes(name) && !here && name !== branch) choose({ revision: name, branch: "" });
    else choose({ branch: name ?? "", all: "1", only: "" });
  },
  async open(id) {
    opened.add(id);
    if (!reveal(id)) await refresh().then(() => reveal(id));
  },
  promote: ({ id }, target) => correct("promote", { ids: [id], ...target }),
  undoPromotion: ({ id }) => correct("undo-promotion", { ids: [id] }),
  edit: (o) => offerEditing(o, (changes) => correct("edit", { id: o.id, ...changes })),
  forget: (o) => confirmForgetting(o, () => correct("forget", { ids: [o.id] })),
};

/** A slow store is asked less often, so that an open page never takes most of the machine. */
async function watch() {
  const began = performance.now();
  if (!document.hidden && latest.over) await refresh();
  setTimeout(watch, Math.min(LONGEST_REST, Math.max(POLL, 3 * (performance.now() - began))));
}

/** Follows what is typed into `input`. Returns a function that does so at once. */
function follow(input, changes) {
  let timer;
  const now = () => {
    clearTimeout(timer);
    return choose(changes(input.value), { typed: true });
  };
  input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(now, TYPING);
  };
  return now;
}

const searchNow = follow($("search"), (query) => ({ query, only: "" }));
follow($("find"), (find) => ({ find, offset: 0 }));

function onKey(event) {
  const { target, key } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target === $("search") && ["ArrowDown", "Enter"].includes(key)) {
    if (shown?.choice.query === target.value && wanted === shown.choice) move();
    else searchNow().then(() => document.activeElement === target && move());
  } else if (target.closest("input, select, dialog")) return;
  else if (key === "/") $("search").select();
  else if (key === "j" || key === "k") move(key === "j" ? 1 : -1);
  else return;
  event.preventDefault();
}

// A page is counted from the one that is shown, so that two quick clicks cannot pass the end.
const turnPage = (step) => choose({ offset: Math.max(0, shown.graph.offset + step * LINES) });

$("project").onchange = ({ target }) => choose({ ...NOTHING_CHOSEN, project: target.value });
$("clone").onchange = ({ target }) => choose({ cwd: target.value, revision: "" });
$("revision").onchange = ({ target }) => choose({ revision: target.value, branch: "" });
$("recalled").onclick = () => choose({ all: "", only: "" });
$("all").onclick = () => choose({ all: "1", only: "" });
for (const only of ["rules", "dropped"]) {
  $(only).onclick = () => choose({ all: "", only, branch: "", query: "" });
}
$("narrowed").onclick = () => choose({ branch: "" });
$("older").onclick = () => turnPage(1);
$("newer").onclick = () => turnPage(-1);
$("more").onclick = () => refresh({ more: true });
$("dismiss").onclick = () => showMessage("");
document.querySelector(".skip").onclick = (event) => {
  event.preventDefault();
  move();
};
addEventListener("keydown", onKey);
addEventListener("popstate", () => goTo(choiceInAddress()));
addEventListener("resize", () => drawMap(shown?.graph, actions));

await goTo(wanted);
if (idIn(wanted.query)) reveal(idIn(wanted.query));
watch();
