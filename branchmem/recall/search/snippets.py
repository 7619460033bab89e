"""Picks the passage of an observation that shows why a search found it."""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import accumulate, islice, product

from branchmem.core.records import Observation
from branchmem.core.text import one_line
from branchmem.recall.search.rank import Weights, best_passage
from branchmem.store.search_terms import details_of, terms_by_chunk

WIDTH = 200  # characters
_LEAD = 40  # of them, before the first word that matched
_TRIES = 5  # places that begin as a word does

# A word, or a stretch of a text that has no spaces.
_CHUNK = re.compile(r"[!-~]{1,120}|\S{1,12}")


def snippet(observation: Observation, weights: Weights) -> str:
    """The best passage of the details, or the title if nothing else matches."""
    details, title = " · ".join(details_of(observation)), observation.title or ""
    # Stemming a whole text takes longer than the search, and one word mostly shows by its stem.
    tries = product([_by_stem, _best] if len(weights) == 1 else [_best], (details, title))
    found = ((text, at) for find, text in tries if (at := find(text, weights)) is not None)
    text, start = next(found, (details or title, 0))
    start = min(start - _LEAD, len(text) - WIDTH + 1)
    if start <= 0:
        return one_line(text[: 4 * WIDTH], WIDTH)
    if space := re.search(r"\s", text[start : start + _LEAD]):
        start += space.end()
    return one_line("…" + text[start : start + 4 * WIDTH].lstrip(), WIDTH)


def _by_stem(text: str, weights: Weights) -> int | None:
    """Where the one word of a query starts in `text`, if it is written much as its stem is."""
    phrase, lower = next(next(iter(weights)).phrases()), text.lower()
    start, at = phrase.terms[0][: max(len(phrase.terms[0]) - 1, 3)], -1
    for _ in range(_TRIES):
        if (at := lower.find(start, at + 1)) < 0:
            break
        first = max(text.rfind(" ", 0, at), text.rfind("\n", 0, at)) + 1
        words = text[first : first + WIDTH].split()[: len(phrase.terms)]
        if phrase.needle in " " + "".join(terms_by_chunk(words)):
            return first
    return None


def _best(text: str, weights: Weights) -> int | None:
    """Where in `text` the best passage starts. None if no word of the query is there."""
    terms = terms_by_chunk(_CHUNK.findall(text))
    weight, start = best_passage(" " + "".join(terms), weights, WIDTH // 2)
    if not weight:
        return None
    number = bisect_right(list(accumulate(map(len, terms))), start)
    return next(islice(_CHUNK.finditer(text), number, None)).start()
