// Shows observations: one row each, which opens to all that is stored and what can be done.

import { $, html, keepingFocus } from "./dom.js";
import { ago, headline, hue, short } from "./words.js";

const opened = new Set();

/** `fresh` holds the ids that have just arrived. */
export function drawList(observations, graph, fresh, actions) {
  const rows = observations.map((o) => row(o, graph, fresh.has(o.id), actions));
  keepingFocus(() => $("list").replaceChildren(...rows));
}

/** Opens an observation's row and moves to it. False if it is not listed. */
export function reveal(id) {
  const details = $("list").querySelector(`[data-id="${id}"] details`);
  if (!details) return false;
  details.open = true;
  details.firstChild.focus();
  return true;
}

export function move(step) {
  const rows = [...$("list").querySelectorAll("summary")];
  const at = rows.findIndex((summary) => summary.parentNode.contains(document.activeElement));
  rows[Math.max(0, at + step)]?.focus();
}

function row(o, graph, fresh, actions) {
  const summary = html(
    "summary",
    { "data-key": `row ${o.id}` },
    html("i", {}),
    html("span", { class: "title", dir: "auto" }, headline(o)),
    html(
      "span",
      { class: "badges" },
      !o.visible && badge("hidden-mark", "hidden"),
      o.stale && badge("stale", "stale"),
      badge("branch", o.branch ?? (o.commit_sha ? "detached" : "everywhere")),
      o.commit_sha && badge("commit", short(o.commit_sha)),
    ),
    html(
      "span",
      { class: "about" },
      o.snippet && o.snippet !== o.title && html("span", { class: "snippet" }, o.snippet),
      html("b", {}, o.type),
      ` · #${o.id} · `,
      html("time", { datetime: o.created_at }, ago(o.created_at)),
      graph.clone && ` · ${o.reason}`,
    ),
  );
  const details = html("details", {}, summary);
  const fill = () => details.children.length < 2 && details.append(body(o, graph, actions));
  details.addEventListener("toggle", () => {
    opened[details.open ? "add" : "delete"](o.id);
    fill();
  });
  details.open = opened.has(o.id);
  if (details.open) fill();
  const marks = [hue(o.branch, graph.trunk?.name), !o.visible && "hidden", fresh && "fresh"];
  return html("li", { class: marks.filter(Boolean).join(" "), "data-id": o.id }, details);
}

const badge = (kind, text) => html("span", { class: `badge ${kind}`, title: text }, text);

function body(o, graph, { promote, undoPromotion, forget }) {
  const fields = {
    [o.visible ? "Recalled" : "Hidden"]: graph.clone && o.reason,
    Stale: o.stale,
    Modified: o.files_modified.join(", "),
    Read: o.files_read.join(", "),
    Concepts: o.concepts.join(", "),
    Commit: o.commit_sha,
    Stored: new Date(o.created_at).toLocaleString(),
    By: [o.agent, o.author].filter(Boolean).join(", "),
    Session: o.session,
  };
  const button = (name, click, kind) =>
    html("button", { type: "button", class: kind, "data-key": `${name} ${o.id}`, click }, name);
  return html(
    "div",
    { class: "body" },
    o.subtitle && html("p", { class: "subtitle", dir: "auto" }, o.subtitle),
    o.narrative && html("p", { dir: "auto" }, o.narrative),
    o.facts.length > 0 &&
      html(
        "ul",
        {},
        o.facts.map((fact) => html("li", { dir: "auto" }, fact)),
      ),
    html(
      "dl",
      {},
      Object.entries(fields)
        .filter(([, value]) => value)
        .flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]),
    ),
    html(
      "div",
      { class: "actions" },
      !o.visible && graph.head && button("Promote here", () => promote(o, { commit: graph.head })),
      o.commit_sha && button("Promote everywhere", () => promote(o, { everywhere: true })),
      o.promoted && button("Undo promotion", () => undoPromotion(o)),
      button("Forget", () => forget(o), "danger"),
    ),
  );
}
