"""Picks the passage of an observation that shows why a search found it."""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import accumulate, islice

from branchmem.core.records import Observation
from branchmem.core.text import one_line
from branchmem.recall.search.rank import Weights, best_passage
from branchmem.store.search_terms import details_of, terms_by_chunk

WIDTH = 200  # characters
_LEAD = 40  # of them, before the first word that matched

# A word, or a stretch of a text that has no spaces.
_CHUNK = re.compile(r"[!-~]{1,120}|\S{1,12}")


def snippet(observation: Observation, weights: Weights) -> str:
    """The best passage of the details, or the title if nothing else matches."""
    details, title = " · ".join(details_of(observation)), observation.title or ""
    found = ((text, at) for text in (details, title) if (at := _start(text, weights)) is not None)
    text, start = next(found, (details or title, 0))
    start = min(start - _LEAD, len(text) - WIDTH + 1)
    if start <= 0:
        return one_line(text[: 4 * WIDTH], WIDTH)
    if space := re.search(r"\s", text[start : start + _LEAD]):
        start += space.end()
    return one_line("…" + text[start : start + 4 * WIDTH].lstrip(), WIDTH)


def _start(text: str, weights: Weights) -> int | None:
    """Where in `text` the best passage starts. None if no word of the query is there."""
    # Stemming a whole text takes longer than the search, and one word mostly shows by its stem.
    if len(weights) == 1:
        terms = next(next(iter(weights)).phrases()).terms
        if (at := text.lower().find(terms[0][: max(len(terms[0]) - 1, 3)])) >= 0:
            at = max(text.rfind(" ", 0, at), text.rfind("\n", 0, at)) + 1
            if _best(" ".join(text[at : at + WIDTH].split()[: len(terms)]), weights) == 0:
                return at
    return _best(text, weights)


def _best(text: str, weights: Weights) -> int | None:
    """As `_start`, from the terms of the whole text."""
    terms = terms_by_chunk(_CHUNK.findall(text))
    weight, place = best_passage(" " + "".join(terms), weights, WIDTH // 2)
    if not weight:
        return None
    number = bisect_right(list(accumulate(map(len, terms))), place)
    return next(islice(_CHUNK.finditer(text), number, None)).start()
