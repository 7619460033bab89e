"""Settles what a query means in one project, and how much each of its words weighs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from sqlalchemy import Connection

from branchmem.recall.query import MAX_WORDS, Query
from branchmem.recall.ranking import Weights, rarity
from branchmem.store.frequencies import Frequencies
from branchmem.store.search_patterns import Pattern, Phrase, all_of, any_of

_PART_WEIGHT = 0.5


class Meaning(NamedTuple):
    """A query's words, each in the strictest form that the project holds."""

    # A match has every required pattern or, if there are none, any of the optional ones.
    required: list[Pattern]
    optional: list[Pattern]

    @property
    def pattern(self) -> Pattern:
        return all_of(self.required) if self.required else any_of(self.optional)


class Plan(NamedTuple):
    meaning: Meaning
    frequencies: Mapping[Pattern, int]
    weights: Weights
    pairs: Weights


def meaning_of(query: Query, occurs: Callable[[Pattern], object]) -> Meaning | None:
    """None if the project holds nothing that the query asks for."""
    quoted = [word.forms[0] for word in query.words if word.quoted]
    required = quoted if quoted and occurs(all_of(quoted)) else []
    # A pasted error message quotes values that no note has, and its other words still count.
    if not required and len(quoted) == len(query.words):
        return None
    forms = (next(filter(occurs, word.forms), None) for word in query.words)
    optional = [form for form in dict.fromkeys(forms) if form and form not in required]
    return Meaning(required, optional) if required or optional else None


def guess(query: Query) -> Plan | None:
    """A lone word needs no weighing against others. Its plan holds if anything matches it."""
    if len(query.words) != 1:
        return None
    strictest = query.words[0].forms[0]
    return Plan(Meaning([strictest], []), {}, {strictest: 1.0}, {})


def settle(connection: Connection, project_id: int, query: Query) -> Plan | None:
    """The query's meaning, with each word weighed by how rare it is in the project."""
    frequencies = Frequencies(connection, project_id)
    meaning = meaning_of(query, frequencies.__getitem__)
    if meaning is None:
        return None
    parts = [part for word in query.words for part in word.parts][:MAX_WORDS]
    shares: dict[Pattern, float] = dict.fromkeys(parts, _PART_WEIGHT)
    shares |= dict.fromkeys(meaning.required + meaning.optional, 1.0)
    weights = {p: share * rarity(frequencies[p], frequencies.size) for p, share in shares.items()}
    pairs: Weights = {
        pair: sum(weights.get(Phrase((term,)), 0.0) for term in pair.terms) for pair in query.pairs
    }
    return Plan(meaning, frequencies, weights, pairs)
