"""Scores matches: BM25 over the whole note, and then its best passage.

This runs in Python, on the terms that the index holds, so both databases rank alike.
"""

from __future__ import annotations

import heapq
import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from itertools import accumulate, islice
from typing import NamedTuple

from branchmem.core.records import Observation
from branchmem.core.text import one_line
from branchmem.store.search import Entries, Pattern
from branchmem.store.search_terms import details_of, terms_by_chunk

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


WIDTH = 200  # characters
_LEAD = 40  # of them, before the first word that matched

# A word, or a stretch of a text that has no spaces.
_CHUNK = re.compile(r"[!-~]{1,120}|\S{1,12}")


def snippet(observation: Observation, weights: Weights) -> str:
    """From the details, which add to the title, unless only the title matches."""
    details, title = " · ".join(details_of(observation)), observation.title or ""
    found = ((text, at) for text in (details, title) if (at := _best(text, weights)) is not None)
    text, start = next(found, (details or title, 0))
    start = min(start - _LEAD, len(text) - WIDTH + 1)
    if start <= 0:
        return one_line(text[: 4 * WIDTH], WIDTH)
    if space := re.search(r"\s", text[start : start + _LEAD]):
        start += space.end()
    return one_line("…" + text[start : start + 4 * WIDTH].lstrip(), WIDTH)


def _best(text: str, weights: Weights) -> int | None:
    """Where in `text` the best passage starts. None if no word of the query is there."""
    terms = terms_by_chunk(_CHUNK.findall(text))
    weight, place = best_passage(" " + "".join(terms), weights, WIDTH // 2)
    if not weight:
        return None
    number = bisect_right(list(accumulate(map(len, terms))), place)
    return next(islice(_CHUNK.finditer(text), number, None)).start()
