"""Ranks observations for the task that an agent has in hand: all of them, or those on one file."""

from __future__ import annotations

import heapq
from collections import Counter
from pathlib import PurePosixPath
from typing import NamedTuple

from sqlalchemy import Connection

from branchmem.recall.search.candidates import TASK_WORDS, candidates, plan_for_task
from branchmem.recall.search.rank import rarity, relevance, worth, worth_for
from branchmem.recall.search.task import Task
from branchmem.store import search
from branchmem.store.search import Occurrences
from branchmem.store.search_patterns import Pattern, Phrase, any_of
from branchmem.store.search_terms import file_label
from branchmem.store.selection import Selection

_RANKED = 32  # observations for a task
_ON_A_FILE = 24
_HALF_WORTH_AFTER = 15  # newer observations on the file
_WITHOUT_A_WORD = 0.5  # what an observation on the file scores, beside 1 more for the best words

# A match is clear if it holds this share of the task's weight, as much as so many words that occur
# nowhere else would give, and more of one where it has little of the other.
_LEAST_SHARE, _LEAST_WORDS, _LEAST_PRODUCT = 0.2, 1.2, 0.55
_ECHO = 0.4


class Relevant(NamedTuple):
    """An observation, and how well it suits a task."""

    id: int
    score: float
    # True if it is beyond doubt on the task's subject.
    is_clear: bool = False


def for_task(connection: Connection, selection: Selection, task: Task) -> list[Relevant]:
    """The observations that share most with the task, the best first."""
    found = Occurrences(connection, selection.project_id, _RANKED)
    if not task.words or (plan := plan_for_task(task, found)) is None:
        return []
    matches = candidates(connection, selection, plan, found, 1)
    # A word that no observation has counts against them all.
    unique = rarity(1, found.size)
    absent = [weight * unique for word, weight in task.words.items() if not found[word]]
    whole = sum(heapq.nlargest(TASK_WORDS, [*plan.weights.values(), *absent]))
    ranked = []
    for match, score in zip(matches, relevance(matches, plan.weights), strict=True):
        # A passing answer or a small edit mostly echoes its prompt, and must match better.
        sure = score * min(worth(match), 1) ** _ECHO
        share, words = sure / whole, sure / unique
        clear = share >= _LEAST_SHARE and words >= _LEAST_WORDS and share * words >= _LEAST_PRODUCT
        value = worth_for(task, match, selection, found.last_id - match.id)
        ranked.append(Relevant(match.id, score * value, clear))
    return sorted(ranked, key=lambda each: (each.score, each.id), reverse=True)


def on_file(connection: Connection, selection: Selection, task: Task, path: str) -> list[Relevant]:
    """The newest observations that are about a file or one of its folders, the best first."""
    names = [path, *map(str, PurePosixPath(path).parents[:-1])]
    labels = any_of(Phrase((file_label(name),)) for name in names)
    matches = search.newest(connection, selection, labels, _ON_A_FILE)
    # A word is weighed by how well it tells these few apart, which takes no query.
    terms = {word.terms[0]: word for word in task.words if len(word.terms) == 1}
    holders = Counter(
        term for match in matches for term in terms.keys() & (match.title + match.body).split()
    )
    weights: dict[Pattern, float] = {
        terms[term]: task.words[terms[term]] * rarity(count, len(matches) + 1)
        for term, count in holders.items()
    }
    scores = relevance(matches, weights)
    best, ranked = max(scores, default=0) or 1, []
    for newer, (match, score) in enumerate(zip(matches, scores, strict=True)):
        value = worth(match) / (1 + newer / _HALF_WORTH_AFTER)
        ranked.append(Relevant(match.id, (_WITHOUT_A_WORD + score / best) * value))
    return sorted(ranked, key=lambda each: (each.score, each.id), reverse=True)
