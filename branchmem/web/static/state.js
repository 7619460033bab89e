// What the page asks for, which its address holds, and the reading of what answers that.

import { get, queryOf } from "./api.js";
import { counted, number } from "./words.js";

export const LINES = 8;
const PAGE = 50;
const MOST_AT_ONCE = 1000;

/**
 * A choice: where to stand (`project`, `cwd`, `revision`), which lines of work to draw (`find`,
 * `offset`) and which observations to list (`all`, `only`, `branch`, `query`).
 */
export const NOTHING_CHOSEN = {
  project: "",
  cwd: "",
  revision: "",
  find: "",
  offset: 0,
  all: "",
  only: "",
  branch: "",
  query: "",
};

export function choiceInAddress() {
  const given = new URLSearchParams(location.search);
  const names = Object.keys(NOTHING_CHOSEN);
  const choice = Object.fromEntries(names.map((name) => [name, given.get(name) ?? ""]));
  const offset = Math.max(0, parseInt(choice.offset) || 0);
  return { ...choice, offset, query: idIn(location.hash) ? location.hash : choice.query };
}

export const addressOf = (choice) => `/?${queryOf(choice)}`;

/** The id that a query such as "#75" names. */
export const idIn = (query) => Number(query.trim().match(/^#(\d{1,15})$/)?.[1]);

/** The parameters that make a request read where the page stands. */
export const where = ({ checkout }) => ({
  project: checkout.project ?? "",
  cwd: checkout.cwd ?? "",
  revision: checkout.revision ?? "",
});

/**
 * A snapshot: all that the page draws, read for one choice. Where the choice names something that
 * is gone, the server gives the nearest checkout, and `notice` says so. Parts of `before` that
 * still hold are used again. The observations with the `open` ids stay listed wherever they belong.
 */
export async function read(asked, before, options) {
  const { project, cwd, revision } = asked;
  const known = project === before?.checkout.project ? before.checkout.project_id : null;
  const nearest = () => get("checkout", { project, cwd, revision, project_id: known });
  const checkout = await nearest();
  try {
    return await readAt(checkout, asked, before, options);
  } catch (failure) {
    // The checkout may have gone in the meantime.
    if (failure.status && (await nearest()).version !== checkout.version) {
      return read(asked, before, options);
    }
    // One repository that git cannot read must not bar the way to the other projects.
    throw Object.assign(failure, { checkout });
  }
}

async function readAt(checkout, asked, before, { open = [], more = false }) {
  const choice = {
    ...asked,
    project: checkout.project ?? "",
    cwd: checkout.clones.length > 1 ? checkout.cwd : "",
    revision: checkout.revision ?? "",
  };
  const at = where({ checkout });
  const same = (...names) => before && names.every((name) => before.choice[name] === choice[name]);
  const current = before?.checkout.version === checkout.version;
  const sameList = same("project", "all", "only", "branch", "query");
  const listed = sameList ? before.list.length : 0;

  const [graph, { briefing }, list] = await Promise.all([
    current && same("find", "offset")
      ? before.graph
      : get("graph", { ...at, find: choice.find, offset: choice.offset, limit: LINES }),
    // It also follows the files that are being edited, of which the version knows nothing.
    get("context", at).catch((failure) => ({ briefing: failure.message })),
    current && sameList && !more
      ? before.list
      : readList(at, choice, more ? listed + PAGE : Math.max(PAGE, listed)),
  ]);
  const observations = await withOpened(list.observations, open, at, current && before, choice);
  return {
    choice: { ...choice, offset: graph.offset },
    notice: noticeOf(asked, checkout, before),
    checkout,
    graph,
    briefing,
    list,
    observations,
    remark: choice.query.trim() ? remarkOn(list, observations, idIn(choice.query)) : null,
  };
}

async function readList(at, { all, only, branch, query }, length) {
  const filters = { ...at, all, branch };
  const found = query.trim() ? await search(filters, query) : await feed(filters, only, length);
  return { ...found, length };
}

async function feed(filters, only, length) {
  const observations = [];
  let next;
  do {
    const limit = Math.min(length - observations.length, MOST_AT_ONCE);
    const page = await get("feed", { ...filters, only, limit, after: next });
    observations.push(...page.observations);
    next = page.next;
  } while (next && observations.length < length);
  return { observations, more: Boolean(next) };
}

async function search(filters, query) {
  const [observations, { hidden, where }] = await Promise.all([
    get("search", { ...filters, query, limit: PAGE }),
    filters.all ? { hidden: 0 } : get("hidden", { ...filters, query }),
  ]);
  return { observations, elsewhere: hidden ? ` ${number(hidden)} more ${where}.` : "" };
}

/** The observation whose id was asked for is a result, though no search finds it. */
function remarkOn({ observations: found, elsewhere }, shown, id) {
  const results = shown.filter((o) => o.id === id || found.includes(o)).length;
  return `${found.length === PAGE ? "The best " : ""}${counted(results, "result")}.${elsewhere}`;
}

async function withOpened(listed, open, at, before, { query }) {
  const missing = open.filter((id) => !listed.some((o) => o.id === id));
  const fetched = missing.map(
    (id) =>
      (before && before.observations.find((o) => o.id === id)) ||
      get(`observations/${id}`, at).catch((failure) => {
        if (failure.status !== 404) throw failure;
      }),
  );
  const all = [...(await Promise.all(fetched)).filter(Boolean), ...listed];
  if (query.trim()) return all;
  return all.sort((a, b) => new Date(b.created_at) - new Date(a.created_at) || b.id - a.id);
}

function noticeOf({ project, cwd, revision }, checkout, before) {
  if (project && project !== checkout.project) {
    const instead = checkout.project ?? "what is left";
    return `There is no project “${project}” any more. This is ${instead}.`;
  }
  const clone = cwd || (before?.checkout.project === checkout.project && before.checkout.cwd);
  if (clone && !checkout.clones.includes(clone)) {
    return `The clone at ${clone} is gone. ${checkout.cwd ? `This is ${checkout.cwd}.` : ""}`;
  }
  if (revision && revision !== checkout.revision) {
    return `The branch “${revision}” is gone. This is the clone's own HEAD.`;
  }
}
