"""Gathers the matches that are worth ranking: all of a few, and the most promising of many."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from sqlalchemy import Connection

from branchmem.recall.search.query import Plan
from branchmem.recall.search.rank import Weights
from branchmem.store import search
from branchmem.store.search import Entries, Pattern, all_of, any_of
from branchmem.store.selection import Selection

WINDOW = 400  # the newest matches that one pass over the index brings
_COMBINED = 6  # common words, of which a match should have as many as can be
_TIERS = (0.85, 0.65, 0.5, 0.35, 0.2)  # shares of their weight


def candidates(
    connection: Connection, plan: Plan, selection: Selection, limit: int
) -> Iterator[Entries]:
    """Batches of matches, each match once. The first tells how long notes usually are."""
    (required, optional), window = plan.meaning, max(WINDOW, limit)
    seen: set[int] = set()

    def newest(pattern: Pattern, most: int, *, in_title: bool = False) -> Iterator[Entries]:
        for entries in search.newest(connection, selection, pattern, most, in_title=in_title):
            yield entries.without(seen)
            seen.update(entries.ids)

    rare, common = _by_rarity(optional, plan, window)
    matches = 0 if required else sum(plan.frequencies[word] for word in optional)
    if are_many := len(optional) > 1 and matches > 2 * window:
        yield from newest(common[-1], window // 4)
    else:
        yield from newest(plan.meaning.pattern, window)
        if len(seen) < window:
            return

    yield from newest(all_of(required + optional), window, in_title=True)
    if rare:
        yield from newest(all_of([*required, any_of(rare)]), window)
    enough = len(seen) + window // 4
    for tier in dict.fromkeys(_tiers(common[:_COMBINED], plan.weights)):
        if len(seen) < enough and (are_many or tier != plan.meaning.pattern):
            yield from newest(all_of([*required, tier]), window)
    if are_many and len(seen) < enough:
        yield from newest(plan.meaning.pattern, window)


def _by_rarity(words: list[Pattern], plan: Plan, few: int) -> tuple[list[Pattern], list[Pattern]]:
    """The rarest words, which have `few` matches between them, and the others."""
    words = sorted(words, key=plan.frequencies.__getitem__)
    rare = bisect_right(list(accumulate(map(plan.frequencies.__getitem__, words))), few)
    return words[:rare], words[rare:]


def _tiers(words: Sequence[Pattern], weights: Weights) -> Iterator[Pattern]:
    """Patterns that ask for ever less of these words, and at last for any one."""
    if words:
        whole = sum(weights[word] for word in words)
        yield from filter(None, (_at_least(share * whole, words, weights) for share in _TIERS))
        yield any_of(words)


def _at_least(weight: float, words: Sequence[Pattern], weights: Weights) -> Pattern | None:
    """Some of `words` that weigh this much together. None if all of them do not."""
    ways = []
    for at, word in enumerate(words, 1):
        if weights[word] >= weight:
            ways.append(word)
        elif rest := _at_least(weight - weights[word], words[at:], weights):
            ways.append(all_of([word, rest]))
    return any_of(ways) if ways else None
