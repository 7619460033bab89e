"""Scores matches: BM25 over the whole note, and then its best passage.

This runs in Python, on the terms that the index holds, so both databases rank alike.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from branchmem.store.search import Entries
from branchmem.store.search_patterns import Pattern

Weights = Mapping[Pattern, float]

_SATURATION = 1.5  # BM25's k1
_LENGTH_BIAS = 0.85  # and its b
_TITLE_WEIGHT = 3
_PASSAGE = 120  # characters of terms
_PASSAGE_WEIGHT = 0.5
_PAIR_WEIGHT = 0.3
_MAX_PLACES = 200  # of one phrase in one note
_SHORTLIST = 50


class _Match(NamedTuple):
    score: float
    id: int
    text: str


def rarity(frequency: int, size: int) -> float:
    """The weight of a word that `frequency` of a project's `size` observations hold."""
    return math.log(1 + (max(size - frequency, 0) + 0.5) / (frequency + 0.5))


def rank(
    batches: Iterable[Entries], weights: Weights, pairs: Weights, limit: int
) -> dict[int, float]:
    """The scores of at least the best `limit`, by id, best first. The newer wins a tie."""
    shortlist: list[_Match] = []
    keep, typical_length = max(limit, _SHORTLIST), 0.0
    for entries in batches:
        if not typical_length:
            typical_length = sum(map(len, entries.titles + entries.bodies)) / len(entries.ids)
        scores = _bm25(entries, weights, typical_length)
        best = heapq.nlargest(keep, zip(scores, *entries, strict=True))
        shortlist += [_Match(score, id_, title + body) for score, id_, title, body in best]
        if len(shortlist) > 2 * keep:
            shortlist = heapq.nlargest(keep, shortlist)
    rescored = [
        (score + _closeness(text, weights, pairs), id_)
        for score, id_, text in heapq.nlargest(keep, shortlist)
    ]
    return {id_: score for score, id_ in sorted(rescored, reverse=True)}


def best_passage(terms: str, weights: Weights, width: int) -> tuple[float, int]:
    """The greatest weight of different words within `width` characters, and where they start."""
    places = sorted(
        (place, number)
        for number, pattern in enumerate(weights)
        for phrase in pattern.phrases()
        for place in _places(terms, phrase.needle)
    )
    values, inside = list(weights.values()), [0] * len(weights)
    best, start, weight, first = 0.0, 0, 0.0, 0
    for place, number in places:
        inside[number] += 1
        if inside[number] == 1:
            weight += values[number]
        while places[first][0] < place - width:
            leaving = places[first][1]
            inside[leaving] -= 1
            if not inside[leaving]:
                weight -= values[leaving]
            first += 1
        if weight > best + 1e-9:
            best, start = weight, places[first][0]
    return best, start


def _bm25(entries: Entries, weights: Weights, typical_length: float) -> list[float]:
    base, slope = _SATURATION * (1 - _LENGTH_BIAS), _SATURATION * _LENGTH_BIAS / typical_length
    damping = [base + slope * len(body) for body in entries.bodies]
    scores = [0.0] * len(damping)
    for pattern, weight in weights.items():
        top = weight * (_SATURATION + 1)
        counts = zip(pattern.counts(entries.titles), pattern.counts(entries.bodies), strict=True)
        for row, (in_title, in_body) in enumerate(counts):
            if in_title or in_body:
                # A title says what a note is about, however long the rest is.
                count = _TITLE_WEIGHT * in_title / _SATURATION + in_body / damping[row]
                scores[row] += top * count / (count + 1)
    return scores


def _closeness(terms: str, weights: Weights, pairs: Weights) -> float:
    if len(weights) == 1:
        return 0.0
    together = sum(weight for pair, weight in pairs.items() if pair.counts([terms])[0])
    return _PASSAGE_WEIGHT * best_passage(terms, weights, _PASSAGE)[0] + _PAIR_WEIGHT * together


def _places(terms: str, needle: str) -> Iterable[int]:
    place = -1
    for _ in range(_MAX_PLACES):
        if (place := terms.find(needle, place + 1)) < 0:
            return
        yield place
