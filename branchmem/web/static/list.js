// Shows observations: one row each, which opens to all that is stored and what can be done.

import { $, html, update } from "./dom.js";
import { showMessage } from "./frame.js";
import { ago, headline, hue, short } from "./words.js";

const EMPTY = {
  rules:
    "No rules yet. Tell your agent what you want always, or edit an observation's type to “rule”.",
  dropped: "No edit was dropped here.",
};

/** The ids of the rows that are open. */
export const opened = new Set();
// The keys of the buttons whose request is under way.
const busy = new Set();
// The id of the row that the reader is at, from which j and k go on.
let current = null;
let redraw = () => {};

const rowOf = (id) => $("list").querySelector(`li[data-id="${id}"]`);

/** Rows that the store has gained since the snapshot `before` are marked as they arrive. */
export function drawList(shown, before, actions) {
  const observations = shown?.observations ?? [];
  const rows = () => observations.map((o) => row(o, shown.graph, actions));
  const ids = [...$("list").children].map((li) => Number(li.dataset.id));
  const hadFocus = $("list").contains(document.activeElement);
  redraw = () => update($("list"), rows());
  redraw();

  if (shown && before && shown.graph.observations > before.graph.observations) {
    for (const { id } of observations) if (!ids.includes(id)) markArrival(rowOf(id));
  }
  if (current && !rowOf(current)) {
    const at = ids.indexOf(current);
    current = [...ids.slice(at), ...ids.slice(0, at).reverse()].find(rowOf);
  }
  if (hadFocus && !$("list").contains(document.activeElement)) regainFocus();
  $("more").hidden = !shown?.list.more;
  update($("remark"), shown && (shown.remark ?? (!observations.length && whyEmpty(shown))));
}

function markArrival(li) {
  if (matchMedia("(prefers-reduced-motion)").matches) return;
  const colour = getComputedStyle(li.querySelector("i")).color;
  li.animate({ background: [`color-mix(in srgb, ${colour} 22%, transparent)`, "none"] }, 3000);
}

const whyEmpty = ({ graph, choice }) =>
  EMPTY[choice.only] ??
  (graph.observations
    ? "Nothing is recalled here. “All branches” shows the rest."
    : "Nothing is stored yet. Run `branchmem install`, or `branchmem store TITLE`.");

/** The element that the reader is looking at, which an update should not move. */
export function readingAt() {
  if (!opened.has(current)) return null;
  const row = rowOf(current);
  return row?.querySelector(".actions :focus") ?? row;
}

/** Opens an observation's row and moves to it. False if it is not listed. */
export function reveal(id) {
  if (!rowOf(id)) return false;
  opened.add(id);
  redraw();
  rowOf(id).querySelector("summary").focus();
  return true;
}

/** Goes `step` rows on from the reader's, or without a step to the first. */
export function move(step) {
  const rows = [...$("list").children];
  const at = step && current ? rows.indexOf(rowOf(current)) + step : 0;
  rows[Math.min(Math.max(0, at), rows.length - 1)]?.querySelector("summary").focus();
}

function regainFocus() {
  (rowOf(current)?.querySelector("summary") ?? $("list")).focus({ preventScroll: true });
}

for (const event of ["focusin", "pointerdown"]) {
  $("list").addEventListener(event, ({ target }) => {
    current = Number(target.closest("li[data-id]")?.dataset.id) || current;
  });
}
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.onclose = () => $("list").contains(document.activeElement) || regainFocus();
}

function row(o, graph, actions) {
  const open = opened.has(o.id);
  const toggle = (event) => {
    event.preventDefault();
    if (!opened.delete(o.id)) opened.add(o.id);
    redraw();
  };
  const everywhere = o.type === "rule" || !(o.branch || o.commit_sha);
  const summary = html(
    "summary",
    { onclick: toggle },
    html("i", {}),
    html("span", { class: "title", dir: "auto" }, headline(o)),
    html(
      "span",
      { class: "badges" },
      !o.visible && badge("hidden-mark", o.dropped ? "dropped" : "hidden"),
      o.stale && badge("stale", "stale", o.stale),
      badge("branch", everywhere ? "everywhere" : (o.branch ?? "detached")),
      !everywhere && o.commit_sha && badge("commit", short(o.commit_sha)),
    ),
    o.snippet && o.snippet !== o.title && paragraph("snippet", o.snippet, "span"),
    html(
      "span",
      { class: "about", "data-key": "about" },
      html("b", {}, o.type),
      ` · #${o.id} · `,
      html("time", { datetime: o.created_at }, ago(o.created_at)),
      o.author && [" · ", html("bdi", { class: "author" }, o.author.replace(/ <.*/, ""))],
      graph.clone && ` · ${o.stale ?? o.reason}`,
    ),
  );
  const marks = [hue(everywhere ? null : o.branch, graph.trunk?.name), !o.visible && "hidden"];
  return html(
    "li",
    { class: marks.filter(Boolean).join(" "), "data-id": o.id, "data-key": o.id },
    html("details", { open: open ? "" : null }, summary, open && body(o, graph, actions)),
  );
}

const badge = (kind, text, title = text) => html("bdi", { class: `badge ${kind}`, title }, text);

const paragraph = (kind, text, tag = "p") =>
  html(tag, { class: kind, "data-key": kind, dir: "auto" }, text);

function body(o, graph, actions) {
  const fields = {
    [o.visible ? "Recalled" : "Hidden"]: graph.clone && o.reason,
    Stale: o.stale,
    Modified: o.files_modified.join(", "),
    Read: o.files_read.join(", "),
    Concepts: o.concepts.join(", "),
    Commit: o.commit_sha,
    Stored: new Date(o.created_at).toLocaleString(undefined, { timeZoneName: "short" }),
    By: [o.author, o.agent].filter(Boolean).join(", with "),
    Session: o.session,
  };
  const field = ([name, value]) =>
    value && [html("dt", { "data-key": name }, name), html("dd", { "data-key": name }, value)];
  return html(
    "div",
    { class: "body" },
    o.subtitle && paragraph("subtitle", o.subtitle),
    o.narrative && paragraph("narrative", o.narrative),
    o.facts.length > 0 &&
      html(
        "ul",
        {},
        o.facts.map((fact) => html("li", { dir: "auto" }, fact)),
      ),
    html("dl", {}, Object.entries(fields).flatMap(field)),
    buttons(o, graph, actions),
  );
}

/** A button that does not apply is dimmed and keeps its place, so that none slides under a click. */
function buttons(o, { head }, { promote, undoPromotion, edit, forget }) {
  const button = (name, applies, work) => {
    const key = `${name} ${o.id}`;
    const onclick = async () => {
      if (!applies || busy.has(key)) return;
      busy.add(key);
      redraw();
      await work()?.catch((failure) => showMessage(failure.message));
      busy.delete(key);
      redraw();
    };
    const state = { "aria-disabled": !applies, "aria-busy": busy.has(key) };
    const kind = name === "Forget" ? "danger" : null;
    return html("button", { type: "button", class: kind, "data-key": key, onclick, ...state }, name);
  };
  const anchored = o.commit_sha && o.type !== "rule";
  return html(
    "div",
    { class: "actions" },
    anchored && [
      button("Promote here", Boolean(head) && !o.visible, () => promote(o, { commit: head })),
      button("Promote everywhere", true, () => promote(o, { everywhere: true })),
      button("Undo promotion", o.promoted, () => undoPromotion(o)),
    ],
    button("Edit", true, () => edit(o)),
    button("Forget", true, () => forget(o)),
  );
}
