// Fills in what surrounds the map and the list: pickers, counts, the briefing and messages.

import { $, html } from "./dom.js";
import { counted, hue, number, short } from "./words.js";

export const LINES = 8;

export function drawFrame(graph, projects, state) {
  const here = graph.branch ?? (state.revision || (graph.head ? short(graph.head) : "HEAD"));
  document.title = `${graph.project}${graph.clone ? ` on ${here}` : ""} · branchmem`;
  offer($("project"), [...projects, graph.project], graph.project);
  offer($("revision"), graph.clone ? [...graph.branches, here] : ["no clone here"], here);
  $("revision").disabled = !graph.clone;

  const all = counted(graph.observations, "observation");
  const place = html("bdi", { class: `place ${hue(here, graph.trunk?.name)}` }, here);
  const summary = graph.clone
    ? ["An agent on ", place, " recalls ", html("b", {}, number(graph.visible)), ` of ${all}`]
    : [`${all}, unfiltered`];
  $("summary").replaceChildren(...summary);
  $("unfiltered").hidden = Boolean(graph.clone);
  $("legend").hidden = $("recalled").hidden = !graph.clone;
  $("briefing-hint").textContent = graph.clone ? "what that agent is told first" : "unfiltered";

  $("recalled").lastChild.textContent = number(graph.visible);
  $("all").lastChild.textContent = number(graph.observations);
  $("recalled").ariaPressed = !state.all;
  $("all").ariaPressed = Boolean(state.all) || !graph.clone;
  $("narrowed").hidden = !state.branch;
  $("narrowed").textContent = `Only ${state.branch} ×`;

  const last = Math.min(state.offset + LINES, graph.total_lines);
  $("pager").hidden = graph.total_lines <= LINES && !state.offset;
  $("range").textContent =
    `${state.offset + 1}–${last} of ${number(graph.total_lines)} lines of work`;
  $("newer").disabled = !state.offset;
  $("older").disabled = last >= graph.total_lines;
}

/** An open menu would close if its options were replaced, so equal ones are left alone. */
export function offer(select, names, chosen) {
  const distinct = [...new Set(names)];
  if (distinct.join("\n") !== [...select.options].map((option) => option.value).join("\n")) {
    select.replaceChildren(...distinct.map((name) => new Option(name, name)));
  }
  select.selectedIndex = Math.max(0, distinct.indexOf(chosen));
}

export function showProblem(error) {
  $("problem").hidden = !error;
  $("problem").textContent = error?.message ?? "";
}

export function showLive(live) {
  const word = live ? "Live" : "Offline";
  if ($("live").textContent !== word) $("live").textContent = word;
  $("live").classList.toggle("on", live);
}

export function confirmForgetting(title) {
  const dialog = $("confirm");
  dialog.querySelector("blockquote").textContent = title;
  dialog.returnValue = "";
  dialog.onclick = ({ target }) => target.matches("button") && dialog.close(target.value);
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
