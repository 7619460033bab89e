"""Weighs what a query or a task asks for, and gathers the matches that are worth ranking."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from branchmem.recall.search.query import Meaning, Query, meaning_of
from branchmem.recall.search.rank import Weights, rarity
from branchmem.recall.search.task import Task
from branchmem.store import search
from branchmem.store.search import Match, Occurrences
from branchmem.store.search_patterns import Pattern, Phrase, all_of, any_of
from branchmem.store.selection import Selection

WINDOW = 150  # matches that one pass over the index brings
_PART_WEIGHT = 0.5
_MOST_PARTS = 48
_TASK_WORDS = 24
_COMBINED = 6  # common words, of which a match should have as many as can be
_TIERS = (0.85, 0.65, 0.5, 0.35, 0.2)  # shares of their weight


class Plan(NamedTuple):
    """What to look for, and what each piece of it is worth in a match."""

    meaning: Meaning
    weights: Weights
    # Neighbours in the query, which count for more where they are neighbours in a match too.
    pairs: Weights


def plan_for_query(query: Query, found: Occurrences) -> Plan | None:
    """Each word weighed by its rarity. None if the project holds none of them."""
    parts = [part for word in query.words for part in word.parts][:_MOST_PARTS]
    found.load([*(word.forms[0] for word in query.words), *parts])
    meaning = meaning_of(query, found.__getitem__)
    if meaning is None:
        return None
    shares: dict[Pattern, float] = dict.fromkeys(parts, _PART_WEIGHT)
    shares |= dict.fromkeys(meaning.required + meaning.optional, 1.0)
    weights = _weighed(shares, found) if len(shares) > 1 else shares
    pairs: Weights = {
        pair: sum(weights.get(Phrase((term,)), 0.0) for term in pair.terms) for pair in query.pairs
    }
    return Plan(meaning, weights, pairs)


def plan_for_task(task: Task, found: Occurrences) -> Plan | None:
    """The task's most telling words, weighed. None if the project holds none of them."""
    given: dict[Pattern, float] = dict(task.words.items())
    words = list(given)
    if len(words) > _TASK_WORDS:
        size, shares = found.last_id, found.shares(words)
        worth = {w: given[w] * rarity(share * size, size) for w, share in shares.items()}
        words = sorted(filter(shares.get, words), key=worth.__getitem__)[-_TASK_WORDS:]
    weights = _weighed({word: given[word] for word in words}, found)
    return Plan(Meaning([], list(weights)), weights, {}) if weights else None


def _weighed(shares: Weights, found: Occurrences) -> Weights:
    counts = found.frequencies(list(shares))
    return {word: shares[word] * rarity(n, found.size) for word, n in counts.items() if n}


def candidates(
    connection: Connection, selection: Selection, plan: Plan, found: Occurrences, limit: int
) -> list[Match]:
    """All the selected matches if they are few, and the most promising if they are many."""
    (required, optional), window = plan.meaning, max(WINDOW, limit)
    matches: dict[int, Match] = {}

    def add(pattern: Pattern, *, in_title: bool = False) -> None:
        newest = search.newest(connection, selection, pattern, window, in_title=in_title)
        matches.update((match.id, match) for match in newest)

    common = [word for word in optional if not found.is_rare(word)]
    if required:
        add(all_of(required))
        if len(matches) < window:
            return list(matches.values())
        if rare := [word for word in optional if found.is_rare(word)]:
            add(all_of([*required, any_of(rare)]))
    else:
        matches = {m.id: m for m in most_matched(connection, selection, plan, found, window)}
        if not common and len(matches) < window:
            return list(matches.values())

    add(all_of(required + optional), in_title=True)
    enough = max(window, len(matches) + window // 4 if len(optional) > 1 else 0)
    common.sort(key=plan.weights.__getitem__, reverse=True)
    for tier in dict.fromkeys(_tiers(common[:_COMBINED], plan.weights)):
        if len(matches) < enough:
            add(all_of([*required, tier]))
    return list(matches.values())


def most_matched(
    connection: Connection,
    selection: Selection,
    plan: Plan,
    found: Occurrences,
    limit: int,
    without: Collection[int] = (),
) -> list[Match]:
    """About `limit` selected observations, those listed under the greatest weight of words."""
    held = {id_: 0.0 for word in plan.meaning.optional for id_ in found[word]}
    for word, weight in plan.weights.items():
        for id_ in found[word]:
            if id_ in held:
                held[id_] += weight
    ids = sorted(held.keys() - without, reverse=True)
    ids.sort(key=held.__getitem__, reverse=True)
    matches: list[Match] = []
    while ids and len(matches) < limit:
        size = min(max(limit - len(matches), WINDOW // 4), WINDOW)
        matches += search.by_ids(connection, selection, ids[:size])
        del ids[:size]
    return matches


def _tiers(words: Sequence[Pattern], weights: Weights) -> Iterator[Pattern]:
    """Patterns that ask for ever less of these words, and at last for any one."""
    if words:
        whole = sum(weights[word] for word in words)
        yield from filter(None, (_at_least(share * whole, words, weights) for share in _TIERS))
        yield any_of(words)


def _at_least(weight: float, words: Sequence[Pattern], weights: Weights) -> Pattern | None:
    """A pattern for some of `words` that weigh this much together. None if all of them do not."""
    ways = []
    for at, word in enumerate(words, 1):
        if weights[word] >= weight:
            ways.append(word)
        elif rest := _at_least(weight - weights[word], words[at:], weights):
            ways.append(all_of([word, rest]))
    return any_of(ways) if ways else None
