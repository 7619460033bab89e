"""Finds the visible observations that best answer a query."""

from __future__ import annotations

from sqlalchemy import Connection

from branchmem.checkout import Checkout
from branchmem.core import settings
from branchmem.core.errors import InputError
from branchmem.core.records import Filters, Hit, with_fields
from branchmem.recall.listing import present
from branchmem.recall.search.candidates import (
    WINDOW,
    Plan,
    candidates,
    plan_for_query,
    plan_for_task,
    plan_for_word,
)
from branchmem.recall.search.query import MAX_QUERY, parse
from branchmem.recall.search.rank import rank, worth_for
from branchmem.recall.search.snippets import snippet
from branchmem.recall.search.task import Task, names_in, task_of
from branchmem.store import read
from branchmem.store import search as index
from branchmem.store.dialect import MAX_ID
from branchmem.store.search import Occurrences
from branchmem.store.selection import Selection

_PASTED = 20  # words, from which a query is read as a task, and its punctuation means nothing
_SENTENCE = 8  # words, below which a query is more of a look-up, where only the words count
_EMBEDDING_TIME = 2.0  # seconds that a semantic search spends on observations without vectors


def search(checkout: Checkout, query: str, filters: Filters, limit: int) -> list[Hit]:
    """The best `limit` of the observations that pass the filters, the best first."""
    view = checkout.view()
    selection = checkout.selection(filters, view)
    index.ensure_complete(checkout.database)
    if by_meaning := settings.flag("SEMANTIC"):
        from branchmem.recall.search import semantic

        semantic.embed_missing(checkout, _EMBEDDING_TIME)
    with checkout.database.reading() as connection:
        selection = selection.narrowed(connection)
        plan, scores = _by_text(connection, selection, query, min(limit, MAX_ID))
        if by_meaning and (words := parse(query).words):
            exact = not _is_pasted(query) and any(word.quoted for word in words)
            scores = semantic.blend(connection, selection, query, scores, widen=not exact)
        found = read.by_ids(connection, list(scores)[:limit])
    page = present(checkout, view, found)
    return [with_fields(Hit, o, snippet=snippet(o, plan.weights if plan else {})) for o in page]


def count_hidden(checkout: Checkout, query: str, filters: Filters) -> int:
    """The number of observations on other branches that match."""
    selection = checkout.selection(filters, checkout.view())
    index.ensure_complete(checkout.database)
    with checkout.database.reading() as connection:
        plan = _plan(query, Occurrences(connection, selection.project_id, WINDOW))
        return index.count_hidden(connection, selection, plan.meaning.pattern) if plan else 0


def embed_all(checkout: Checkout) -> int:
    """Make every vector that the project lacks, and not only what a search has time for."""
    if not settings.flag("SEMANTIC"):
        raise InputError("semantic search is off; set BRANCHMEM_SEMANTIC=1 to switch it on")

    from branchmem.recall.search.semantic import embed_missing

    return embed_missing(checkout)


def _by_text(
    connection: Connection, selection: Selection, query: str, limit: int
) -> tuple[Plan | None, dict[int, float]]:
    """What was looked for, and the scores by id, best first."""
    found = Occurrences(connection, selection.project_id, max(WINDOW, limit))
    plan = None if _is_pasted(query) else plan_for_word(parse(query))
    if not (plan and (matches := candidates(connection, selection, plan, found, limit))):
        if (plan := _plan(query, found)) is None:
            return None, {}
        matches = candidates(connection, selection, plan, found, limit)
    task, last_id = Task({}, names_in(query)), max((match.id for match in matches), default=0)
    strength = min(len(query.split()) / _SENTENCE, 1)
    worths = [worth_for(task, m, selection, last_id - m.id) ** strength for m in matches]
    return plan, rank(matches, worths, plan.weights, plan.pairs, limit)


def _plan(query: str, found: Occurrences) -> Plan | None:
    if _is_pasted(query):
        return plan_for_task(task_of([query]), found)
    return plan_for_query(parse(query), found)


def _is_pasted(query: str) -> bool:
    """True for a plan or a log. A text over the limit is left for `parse` to refuse."""
    return len(query) <= MAX_QUERY and len(query.split()) >= _PASTED
