"""Weighs what a query or a task asks for, and gathers the matches that are worth ranking."""

from __future__ import annotations

import heapq
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate, compress
from typing import NamedTuple

from sqlalchemy import Connection

from branchmem.recall.search.query import Meaning, Query, Word, meaning_of
from branchmem.recall.search.rank import Weights, rarity
from branchmem.recall.search.task import Task
from branchmem.store import search
from branchmem.store.search import Match, Occurrences
from branchmem.store.search_patterns import Pattern, Phrase, all_of, any_of
from branchmem.store.selection import Selection

WINDOW = 100  # matches that one pass over the index brings
TASK_WORDS = 24
_PART_WEIGHT, _WHOLE_WEIGHT = 0.7, 0.3  # of an identifier or a path
_MOST_PARTS = 48
_IN_A_TITLE = 12  # words
_COMBINED = 6  # common words, of which a match should have as many as can be
# They are first asked for so that chance would give this many matches, and then so many times more.
_FIRST_TRY, _NEXT_TRY, _TRIES = 10, 5, 4


class Plan(NamedTuple):
    """What to look for, and what each piece of it is worth in a match."""

    meaning: Meaning
    weights: Weights
    # Neighbours in the query, which count for more where they are neighbours in a match too.
    pairs: Weights


def plan_for_word(query: Query) -> Plan | None:
    """For a query of one plain word, which needs no weighing: its strictest form. Else None."""
    match query.words:
        case [Word(forms=[form, *_], parts=())]:
            return Plan(Meaning([form], []), {form: 1.0}, {})
    return None


def plan_for_query(query: Query, found: Occurrences) -> Plan | None:
    """Each word weighed by its rarity. None if the project holds none of them."""
    parts = [part for word in query.words for part in word.parts][:_MOST_PARTS]
    found.load([*(word.forms[0] for word in query.words), *parts])
    meaning = meaning_of(query, found.__getitem__) or Meaning([], [])
    shares: dict[Pattern, float] = dict.fromkeys(parts, _PART_WEIGHT)
    shares |= dict.fromkeys(meaning.required + meaning.optional, 1.0)
    if query.is_sentence:
        # There a path or a name is mostly its parts, which a note may have in any spelling.
        wholes = {form for word in query.words if word.parts for form in word.forms}
        shares |= dict.fromkeys(wholes.intersection(meaning.optional), _WHOLE_WEIGHT)
        optional = dict.fromkeys([*meaning.optional, *(part for part in parts if found[part])])
        meaning = meaning._replace(optional=list(optional))
    if not any(meaning):
        return None
    weights = _weighed(shares, found) if len(shares) > 1 else shares
    pairs: Weights = {
        pair: sum(weights.get(Phrase((term,)), 0.0) for term in pair.terms) for pair in query.pairs
    }
    return Plan(meaning, weights, pairs)


def plan_for_task(task: Task, found: Occurrences) -> Plan | None:
    """The task's most telling words, weighed. None if the project holds none of them."""
    found.load(task.words)
    weights = _weighed(dict(task.words.items()), found)
    best = heapq.nlargest(TASK_WORDS, weights, key=weights.__getitem__)
    return Plan(Meaning([], best), {word: weights[word] for word in best}, {}) if best else None


def _weighed(shares: Weights, found: Occurrences) -> Weights:
    held = (word for word in shares if found[word])
    return {word: shares[word] * rarity(found.count(word), found.size) for word in held}


def candidates(
    connection: Connection, selection: Selection, plan: Plan, found: Occurrences, wanted: int
) -> list[Match]:
    """All the selected matches if they are few, and else those likeliest to be the `wanted` best.

    Each pass over the index brings at most as many as are listed of one word.
    """
    (required, optional), window = plan.meaning, found.depth
    exactly = all_of(required) if required else None
    matches: dict[int, Match] = {}

    def add(*patterns: Pattern, share: float = 0, in_title: bool = False) -> int:
        new = search.newest(
            connection,
            selection,
            all_of([*required, *patterns]),
            window,
            share=lambda: share * (found.share(exactly) if exactly else 1),
            in_title=in_title,
            exactly=exactly,
        )
        matches.update((match.id, match) for match in new)
        return len(new)

    rare = [word for word in optional if found.is_rare(word)]
    common = [word for word in optional if not found.is_rare(word)]
    if required and add(share=1) < window:
        return list(matches.values())
    if required and rare:
        add(any_of(rare))
    elif rare:
        matches = {m.id: m for m in _holding_most(connection, selection, plan, found)}
        if not common and len(matches) < window:
            return list(matches.values())

    if len(optional) <= _IN_A_TITLE:
        add(*optional, in_title=True)
    if combined := heapq.nlargest(_COMBINED, common, key=plan.weights.__getitem__):
        _narrow_down(combined, plan.weights, found, wanted, add)
    if common[1:] and len(matches) < wanted:
        add(any_of(common), share=max(map(found.share, common)))
    # PostgreSQL has also brought those with a phrase's terms in another order.
    if not required and any(phrase.terms[1:] for phrase in plan.meaning.pattern.phrases()):
        counts = plan.meaning.pattern.counts([f"{m.title}|{m.body}" for m in matches.values()])
        return list(compress(matches.values(), counts))
    return list(matches.values())


def _holding_most(
    connection: Connection, selection: Selection, plan: Plan, found: Occurrences
) -> list[Match]:
    """A window of selected observations with a rare word, by the weight of those they hold."""
    rare = filter(found.is_rare, plan.meaning.optional)
    held = {id_: 0.0 for word in rare for id_ in found[word]}
    for word in filter(found.is_rare, plan.weights):
        for id_ in found[word]:
            if id_ in held:
                held[id_] += plan.weights[word]
    ids = sorted(held, reverse=True)
    ids.sort(key=held.__getitem__, reverse=True)
    matches: list[Match] = []
    while ids and len(matches) < found.depth:
        size = max(found.depth - len(matches), found.depth // 2)
        matches += search.by_ids(connection, selection, ids[:size])
        del ids[:size]
    return matches


def _narrow_down(
    words: Sequence[Pattern],
    weights: Weights,
    found: Occurrences,
    wanted: int,
    add: Callable[..., int],
) -> None:
    """Ask for more of the words, or for fewer, until the matches are enough and fit a window.

    `add` gathers the matches of a pattern, and returns their number.
    """
    subsets = [(0.0, 1.0)]  # the weight of each, and the chance to hold just those words
    for word in words:
        weight, share = weights[word], found.share(word)
        without = [(held, chance * (1 - share)) for held, chance in subsets]
        subsets = without + [(held + weight, chance * share) for held, chance in subsets]
    least, chances = zip(*sorted(subsets, reverse=True)[:-1], strict=True)
    shares = list(accumulate(chances))

    too_few, too_many = -1, len(least)
    at = max(0, bisect_right(shares, _FIRST_TRY / found.size) - 1)
    for _ in range(_TRIES):
        count = add(_at_least(least[at] - 1e-9, words, weights), share=shares[at])
        too_few, too_many = (at, too_many) if count < wanted else (too_few, at)
        if wanted <= count < found.depth or too_many - too_few == 1:
            return
        if too_many < len(least):
            at = (too_few + too_many) // 2
        else:
            at = max(at + 1, bisect_right(shares, _NEXT_TRY * shares[at]) - 1)


def _at_least(weight: float, words: Sequence[Pattern], weights: Weights) -> Pattern | None:
    """A pattern for some of `words` that weigh this much together. None if all of them do not."""
    ways = []
    for at, word in enumerate(words, 1):
        if weights[word] >= weight:
            ways.append(word)
        elif rest := _at_least(weight - weights[word], words[at:], weights):
            ways.append(all_of([word, rest]))
    return any_of(ways) if ways else None
