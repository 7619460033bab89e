"""Scores matches by their words, and by how likely their kind is to be needed.

This runs in Python, on the terms that the index holds, so both databases rank alike.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterable, Mapping, Sequence

from branchmem.core.parts import DECISION, RULE
from branchmem.recall.search.task import Task
from branchmem.store.briefing import Candidate
from branchmem.store.search import Match
from branchmem.store.search_patterns import Pattern
from branchmem.store.selection import Selection

Weights = Mapping[Pattern, float]

_SATURATION = 1.2  # BM25's k1
_LENGTH_BIAS = 0.85  # and its b
_TITLE_WEIGHT = 3
_PASSAGE = 120  # characters of terms
_PASSAGE_WEIGHT = 0.4
_PAIR_WEIGHT = 0.2
_MAX_POSITIONS = 200  # of one phrase in one observation
_SHORTLIST = 30

# A turn that wrote the usual number of lines in one file is worth 1.
_USUAL_LINES = 20
_ANSWER = 0.5  # a turn that changed none
_FINDING = 1.2  # what was stored on purpose
_DECISION = 1.6
_PER_FILES = 0.9  # for each e-fold in the number of files changed
_MOST_FILES, _MOST_LINES = 20, 1_000  # beyond which a change is mechanical
_OWN = 2.0  # this branch's work
_PER_FILE_IN_TASK = 0.5
_RECENCY = 0.9  # what the very last change gains
_RECENT = 20  # observations, after which half of that is left
# Worth counts fully up to this share of a query's weight in the best match, and then ever less.
_VAGUE, _YIELDING, _LEAST_STRENGTH = 0.35, 3, 0.15


def rarity(frequency: float, size: int) -> float:
    """The weight of a word that `frequency` of a project's `size` observations hold."""
    return math.log(1 + (max(size - frequency, 0) + 0.5) / (frequency + 0.5))


def relevance(matches: Sequence[Match], weights: Weights) -> list[float]:
    """Each match's BM25 score, which approaches the sum of the weights."""
    titles, bodies = [match.title for match in matches], [match.body for match in matches]
    typical_length = sum(map(len, titles + bodies)) / max(len(matches), 1)
    damping = [
        _SATURATION * (1 - _LENGTH_BIAS + _LENGTH_BIAS * len(body) / typical_length)
        for body in bodies
    ]
    scores = [0.0] * len(matches)
    for pattern, weight in weights.items():
        counts = zip(pattern.counts(titles), pattern.counts(bodies), strict=True)
        for row, (in_title, in_body) in enumerate(counts):
            if in_title or in_body:
                # A title says what an observation is about, however long the rest is.
                count = _TITLE_WEIGHT * in_title / _SATURATION + in_body / damping[row]
                scores[row] += weight * count / (count + 1)
    return scores


def worth(found: Match | Candidate) -> float:
    """How likely an observation is to be needed, whatever the task."""
    if files := min(len(found.files_modified), _MOST_FILES):
        lines = min(found.lines_written or files * _USUAL_LINES, _MOST_LINES)
        value = (1 + _PER_FILES * math.log(files)) * math.log(3 + lines / 2, 3 + _USUAL_LINES / 2)
    else:
        value = _ANSWER if found.is_turn else _FINDING
    return max(value, _DECISION) if found.type in (DECISION, RULE) else value


def worth_for(task: Task, match: Match, selection: Selection, newer: float) -> float:
    """The worth of a match for a task, when `newer` observations have come after it."""
    value = worth(match) * (_OWN if selection.is_own(match.anchor_id) else 1)
    if not match.files_modified:
        return value  # work is carried on soon or not at all, but a finding does not age
    if task.named or task.touched:
        named = sum(path.rpartition("/")[2] in task.named for path in match.files_modified)
        touched = sum(path in task.touched for path in match.files_modified)
        value *= 1 + _PER_FILE_IN_TASK * (min(named, 2) + min(touched, 2))
    return value * (1 + _RECENCY / (1 + newer / _RECENT))


def rank(
    matches: Sequence[Match], worths: Sequence[float], weights: Weights, pairs: Weights, limit: int
) -> dict[int, float]:
    """The scores of at least the best `limit`, by id, best first. The newer wins a tie."""
    scores = relevance(matches, weights)
    # The more of the query that one match answers, the less it matters what is usually needed.
    answered = max(scores, default=0) / sum(weights.values())
    strength = max(_LEAST_STRENGTH, min(1, 1 - _YIELDING * (answered - _VAGUE)))
    scored = zip(scores, (value**strength for value in worths), matches, strict=True)
    best = heapq.nlargest(max(limit, _SHORTLIST), scored, key=lambda s: (s[0] * s[1], s[2].id))
    rescored = [
        ((score + _closeness(match.title + match.body, weights, pairs)) * factor, match.id)
        for score, factor, match in best
    ]
    return {id_: score for score, id_ in sorted(rescored, reverse=True)}


def best_passage(terms: str, weights: Weights, width: int) -> tuple[float, int]:
    """The greatest weight of different words within `width` characters, and where they start."""
    hits = sorted(
        (at, number)
        for number, pattern in enumerate(weights)
        for phrase in pattern.phrases()
        for at in _positions(terms, phrase.needle)
    )
    values, inside = list(weights.values()), [0] * len(weights)
    best, start, weight, first = 0.0, 0, 0.0, 0
    for at, number in hits:
        inside[number] += 1
        if inside[number] == 1:
            weight += values[number]
        while hits[first][0] < at - width:
            leaving = hits[first][1]
            inside[leaving] -= 1
            if not inside[leaving]:
                weight -= values[leaving]
            first += 1
        if weight > best + 1e-9:
            best, start = weight, hits[first][0]
    return best, start


def _closeness(terms: str, weights: Weights, pairs: Weights) -> float:
    """What a match gains where the query's words stand near each other."""
    if len(weights) == 1:
        return 0.0
    together = sum(weight for pair, weight in pairs.items() if pair.counts([terms])[0])
    passage, _ = best_passage(terms, weights, _PASSAGE)
    return (_PASSAGE_WEIGHT * passage + _PAIR_WEIGHT * together) / (_SATURATION + 1)


def _positions(terms: str, needle: str) -> Iterable[int]:
    at = -1
    for _ in range(_MAX_POSITIONS):
        if (at := terms.find(needle, at + 1)) < 0:
            return
        yield at
