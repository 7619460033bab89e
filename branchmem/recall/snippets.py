"""Cuts from an observation the passage that best answers a query."""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import accumulate, islice

from branchmem.core.records import Observation
from branchmem.core.text import one_line
from branchmem.recall.ranking import Weights, best_passage
from branchmem.store.search_terms import details_of, terms_by_chunk

WIDTH = 200  # characters
_LEAD = 40  # of them, before the first word that matched

# A word, or a stretch of a text that has no spaces.
_CHUNK = re.compile(r"[!-~]{1,120}|\S{1,12}")


def snippet(observation: Observation, weights: Weights) -> str:
    """From the details, unless more of the query is in the title."""
    details = " · ".join(details_of(observation))
    found = [(*_best(text, weights), text) for text in (details, observation.title) if text]
    _, start, text = max(found, key=lambda each: each[0], default=(0.0, 0, ""))
    start = min(start - _LEAD, len(text) - WIDTH + 1)
    if start <= 0:
        return one_line(text[: 4 * WIDTH], WIDTH)
    if space := re.search(r"\s", text[start : start + _LEAD]):
        start += space.end()
    return one_line("…" + text[start : start + 4 * WIDTH].lstrip(), WIDTH)


def _best(text: str, weights: Weights) -> tuple[float, int]:
    """The weight of the best passage, and where in `text` it starts."""
    terms = terms_by_chunk(_CHUNK.findall(text))
    weight, place = best_passage(" " + "".join(terms), weights, WIDTH // 2)
    if not weight:
        return 0.0, 0
    number = bisect_right(list(accumulate(map(len, terms))), place)
    return weight, next(islice(_CHUNK.finditer(text), number, None)).start()
