// Fills in what surrounds the map and the list: pickers, counts, the briefing and messages.

import { $, html, update } from "./dom.js";
import { LINES } from "./state.js";
import { counted, hue, number, short } from "./words.js";

const CONNECTIONS = {
  live: "Live",
  waiting: "Waiting for the server",
  offline: "Offline",
  failing: "Cannot read",
  "signed-out": "Logged out",
};

/** Without a snapshot the page is empty, but for the projects that `checkout` may offer. */
export function drawFrame(shown, checkout) {
  document.body.classList.toggle("empty", !shown);
  offer($("project"), checkout?.projects, checkout?.project);
  offer($("clone"), ...(checkout?.clones.length > 1 ? [checkout.clones, checkout.cwd] : []));
  update($("briefing"), shown && (shown.briefing || "Nothing to tell yet."));
  if (shown) {
    drawCheckout(shown);
    drawTabs(shown);
    drawPager(shown);
  } else {
    document.title = "branchmem";
    offer($("revision"));
    for (const id of ["summary", "folder"]) update($(id));
  }
}

function drawCheckout({ graph, checkout, choice }) {
  const { clone } = graph;
  const here = graph.branch ?? (choice.revision || (graph.head ? short(graph.head) : "HEAD"));
  const names = [checkout.project && `${checkout.project}${clone ? ` on ${here}` : ""}`, "branchmem"];
  document.title = names.filter(Boolean).join(" · ");
  document.body.classList.toggle("searching", Boolean(choice.query.trim()));
  offer($("revision"), graph.branches, clone && here);

  const all = counted(graph.observations, "observation");
  const branch = html("bdi", { class: `checkout ${hue(here, graph.trunk?.name)}` }, here);
  const summary = clone
    ? ["An agent on ", branch, " recalls ", html("b", {}, number(graph.visible)), ` of ${all}`]
    : [graph.observations ? `${all}, unfiltered` : "No observations yet"];
  update($("summary"), summary);
  update($("folder"), clone);
  $("unfiltered").hidden = Boolean(clone) || !graph.observations;
  $("legend").hidden = !clone;
  update($("briefing-hint"), clone ? "what that agent is told first" : "unfiltered");
}

function drawTabs({ graph, choice }) {
  const chosen = choice.only || (choice.all || !graph.clone ? "all" : "recalled");
  const { visible: recalled, observations: all, rules, dropped } = graph;
  for (const [tab, count] of Object.entries({ recalled, all, rules, dropped })) {
    update($(tab).lastChild, number(count));
    $(tab).ariaPressed = tab === chosen;
  }
  $("recalled").hidden = !graph.clone;
  $("dropped").hidden = !dropped && chosen !== "dropped";
  $("narrowed").hidden = !choice.branch;
  update($("narrowed"), "Only ", html("bdi", {}, choice.branch), " ×");
}

function drawPager({ graph: { offset, total_lines: total }, choice }) {
  const last = Math.min(offset + LINES, total);
  $("pager").hidden = total <= LINES && !choice.find;
  update($("range"), total ? `${offset + 1}–${last} of ${number(total)}` : "No such branch");
  $("newer").disabled = !offset;
  $("older").disabled = last >= total;
}

/** Fills a picker, which shows only if it has something to offer. */
function offer(select, names = [], chosen = null) {
  const distinct = [...new Set([...names, chosen])].filter(Boolean);
  update(
    select,
    distinct.map((name) => html("option", { value: name, "data-key": name }, name)),
  );
  if (select.value !== chosen) select.value = chosen;
  select.parentNode.hidden = !distinct.length;
}

/** Says how the page stands to the server. `problem` shows until that changes. */
export function showConnection(connection, problem) {
  update($("live"), CONNECTIONS[connection]);
  $("live").className = connection;
  update($("problem"), problem);
}

/** Says what came of something, in sight wherever the page is scrolled to, until the next action. */
export function showMessage(text, kind = "failure") {
  update($("message").firstElementChild, text);
  $("message").className = kind;
  $("message").hidden = !text;
}
