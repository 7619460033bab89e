"""Settles what a query means in one project, and gathers the matches that are worth ranking."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, combinations
from typing import NamedTuple

from sqlalchemy.orm import Session

from branchmem.recall.query import MAX_WORDS, Query
from branchmem.recall.ranking import Weights, rarity
from branchmem.store import search
from branchmem.store.search import Entries
from branchmem.store.search_patterns import Pattern, Phrase, all_of, any_of
from branchmem.store.selection import Condition

WINDOW = 1_000  # the newest matches that one pass over the index brings
_PART_WEIGHT = 0.3
_PAIRED = 6


class Plan(NamedTuple):
    """A query whose words all occur in the project."""

    # A match has every required pattern or, if there are none, any of the optional ones.
    required: list[Pattern]
    optional: dict[Pattern, int]  # with how many observations hold each, rarest first
    weights: Weights
    pairs: Weights

    @property
    def pattern(self) -> Pattern:
        return all_of(self.required) if self.required else any_of(self.optional)


def guess(query: Query) -> Plan | None:
    """A lone word needs no weighing against others. Its plan holds if anything matches it."""
    if len(query.words) != 1:
        return None
    strictest = query.words[0].forms[0]
    return Plan([strictest], {}, {strictest: 1.0}, {})


def settle(session: Session, project_id: int, query: Query) -> Plan | None:
    """None if the project holds nothing that the query asks for."""
    known: dict[Pattern, int] = {}

    def frequency(pattern: Pattern) -> int:
        if pattern not in known:
            known[pattern] = search.frequency(session, project_id, pattern)
        return known[pattern]

    found = {form: word for word in query.words if (form := _first(word.forms, frequency))}
    quoted = [word.forms[0] for word in query.words if word.quoted]
    # A pasted error message quotes values that no note has, and its other words still count.
    required = quoted if quoted and frequency(all_of(quoted)) else []
    if not found or (not required and len(quoted) == len(query.words)):
        return None

    size = search.project_size(session, project_id) if len(found) > 1 else sum(known.values())
    parts = [part for word in query.words for part in word.parts][:MAX_WORDS]
    weights: dict[Pattern, float] = {p: _PART_WEIGHT * rarity(frequency(p), size) for p in parts}
    weights |= {form: rarity(frequency(form), size) for form in found}
    pairs: Weights = {
        pair: sum(weights.get(Phrase((term,)), 0.0) for term in pair.terms) for pair in query.pairs
    }
    optional = sorted((form for form in found if form not in required), key=frequency)
    return Plan(required, {form: frequency(form) for form in optional}, weights, pairs)


def candidates(
    session: Session, plan: Plan, conditions: Sequence[Condition], limit: int
) -> Iterator[Entries]:
    """Every match or, where there are too many, the newest and the most promising older ones."""
    window, brought = max(WINDOW, limit), 0
    for entries in search.newest(session, plan.pattern, conditions, window):
        brought += len(entries.ids)
        yield entries
    if brought < window:
        return
    for pattern in _narrower(plan):
        yield from search.newest(session, all_of([*plan.required, pattern]), conditions, window)
    everything = all_of([*plan.required, *plan.optional])
    yield from search.newest(session, everything, conditions, window, in_title=True)


def _narrower(plan: Plan) -> Iterator[Pattern]:
    """The rare words, any two or three of the next rarest, and all of those."""
    rare = [
        form
        for form, total in zip(plan.optional, accumulate(plan.optional.values()), strict=True)
        if total <= WINDOW
    ]
    common = list(plan.optional)[len(rare) :][:_PAIRED]
    if rare:
        yield any_of(rare)
    if len(common) == 1 and (rare or plan.required):
        yield common[0]
    for size in sorted({2, 3, len(common)}):
        if 2 <= size <= len(common):
            yield any_of(map(all_of, combinations(common, size)))


def _first(forms: Sequence[Pattern], frequency: Callable[[Pattern], int]) -> Pattern | None:
    return next(filter(frequency, forms), None)
