"""Finds the visible observations that best answer a query."""

from __future__ import annotations

from functools import partial

from sqlalchemy import Connection

from branchmem.checkout import Checkout
from branchmem.core import settings
from branchmem.core.errors import InputError
from branchmem.core.records import Filters, Hit
from branchmem.recall.listing import present
from branchmem.recall.search import query as matching
from branchmem.recall.search.candidates import candidates
from branchmem.recall.search.query import Query, parse
from branchmem.recall.search.rank import Weights, rank, snippet
from branchmem.store import read
from branchmem.store import search as index
from branchmem.store.dialect import MAX_ID
from branchmem.store.selection import Selection

_STALE_SHARE = 0.6  # of its score, that a stale observation keeps
_RESERVE = 10  # runners-up that are judged too, in case stale ones fall behind them
_EMBEDDING_TIME = 2.0  # seconds that a semantic search spends on observations without vectors
_ON, _OFF = ("1", "true", "yes", "on"), ("0", "false", "no", "off")


def search(checkout: Checkout, query: str, filters: Filters, limit: int) -> list[Hit]:
    parsed, view = parse(query), checkout.view()
    if not (parsed.words and limit):
        return []
    selection = checkout.selection(filters, view)
    wanted = min(limit + _RESERVE, MAX_ID)
    index.ensure_complete(checkout.database)
    if by_meaning := _is_semantic():
        from branchmem.recall.search import semantic

        semantic.embed_missing(checkout, _EMBEDDING_TIME)
    with checkout.database.reading() as connection:
        scores, weights = _by_text(connection, parsed, selection, wanted)
        if by_meaning:
            exact = any(word.quoted for word in parsed.words)
            scores = semantic.blend(connection, selection, query, scores, widen=not exact)
        found = read.by_ids(connection, _contenders(scores, limit))

    page = present(checkout, view, found, filtered=filters.by_rule)
    page.sort(key=lambda o: scores[o.id] * (_STALE_SHARE if o.stale else 1), reverse=True)
    return [Hit(**vars(o), snippet=snippet(o, weights)) for o in page[:limit]]


def count_hidden(checkout: Checkout, query: str, filters: Filters) -> int:
    """How many observations on other branches match."""
    selection = checkout.selection(filters, checkout.view())
    index.ensure_complete(checkout.database)
    with checkout.database.reading() as connection:
        occurs = partial(index.occurs, connection, selection.project_id)
        meaning = matching.meaning_of(parse(query), occurs)
        return index.count_hidden(connection, selection, meaning.pattern) if meaning else 0


def embed_all(checkout: Checkout) -> int:
    """Make every vector that the project lacks, and not only what a search has time for."""
    if not _is_semantic():
        raise InputError("semantic search is off; set BRANCHMEM_SEMANTIC=1 to switch it on")

    from branchmem.recall.search.semantic import embed_missing

    return embed_missing(checkout)


def _contenders(scores: dict[int, float], limit: int) -> list[int]:
    """The best `limit`, and the runners-up that would pass one of them if it were stale."""
    best = list(scores)[: limit + _RESERVE]
    return best[:limit] + [
        id_ for id_ in best[limit:] if scores[id_] > _STALE_SHARE * scores[best[limit - 1]]
    ]


def _is_semantic() -> bool:
    value = (settings.setting("SEMANTIC") or "0").lower()
    if value not in _ON + _OFF:
        raise InputError(f"BRANCHMEM_SEMANTIC is {value!r}; set it to 1 or 0")
    return value in _ON


def _by_text(
    connection: Connection, query: Query, selection: Selection, limit: int
) -> tuple[dict[int, float], Weights]:
    """Scores by id, best first, and the weights of the words behind them."""

    def scored(plan: matching.Plan) -> dict[int, float]:
        batches = candidates(connection, plan, selection, limit)
        return rank(batches, plan.weights, plan.pairs, limit)

    if (plan := matching.guess(query)) and (scores := scored(plan)):
        return scores, plan.weights
    if plan := matching.settle(connection, selection.project_id, query):
        return scored(plan), plan.weights
    return {}, {}
