"""Semantic search: fills in vectors, and blends nearness in meaning into the text rank.

Nothing imports this module unless BRANCHMEM_SEMANTIC is on.
"""

from __future__ import annotations

import math
import re
import time
from collections.abc import Mapping

from sqlalchemy import Connection

from branchmem.checkout import Checkout
from branchmem.core.drafts import storable
from branchmem.core.records import Observation
from branchmem.recall.search.embedding import embed, similarities
from branchmem.store import read, vectors
from branchmem.store.dialect import MAX_ID
from branchmem.store.search_terms import details_of
from branchmem.store.selection import Selection

_PASSAGE = 200  # characters, or a line if that is a little longer
_MAX_PASSAGES = 48
_SAVED_AT_ONCE = 32
_MEANING_WEIGHT = 0.75  # of a cosine, where the best text match scores 1
_RELATED = 0.3  # the cosine that a note needs if it shares no word with the query

_STRETCH = re.compile(rf"\S.{{0,{_PASSAGE}}}\S{{0,40}}")


def embed_missing(checkout: Checkout, seconds: float = math.inf) -> int:
    """Give the project's observations their vectors, newest first. Returns how many got them."""
    database, project = checkout.database, checkout.view().project
    with database.reading() as connection:
        ids = vectors.missing(connection, project.id, MAX_ID if seconds == math.inf else 1_000)
    embed([])  # loading the model is not part of the time allowed
    deadline, done = time.monotonic() + seconds, 0
    for start in range(0, len(ids), _SAVED_AT_ONCE):
        with database.reading() as connection:
            found = read.by_ids(connection, ids[start : start + _SAVED_AT_ONCE])
        packed = {
            observation.id: b"".join(embed(_passages(observation)))
            for observation, *_ in found
            if time.monotonic() < deadline
        }
        with database.writing() as connection:
            vectors.save(connection, packed)
        done += len(packed)
        if time.monotonic() >= deadline:
            break
    return done


def blend(
    connection: Connection,
    selection: Selection,
    query: str,
    by_text: Mapping[int, float],
    *,
    widen: bool,
) -> dict[int, float]:
    """New scores, best first. With `widen`, notes that are near in meaning alone join them."""
    (asked,) = embed([storable(query[: 10 * _PASSAGE])])
    cosines: dict[int, float] = {}
    for batch in vectors.of_selected(connection, selection):
        ids, packed = zip(*batch, strict=True)
        cosines.update(
            (id_, cosine)
            for id_, cosine in zip(ids, similarities(asked, packed), strict=True)
            if id_ in by_text or (widen and cosine >= _RELATED)
        )
    best = max(by_text.values(), default=1.0)
    scores = (
        # A note that awaits its vectors is taken to be related, and no more.
        (by_text.get(id_, 0.0) / best + _MEANING_WEIGHT * max(cosines.get(id_, _RELATED), 0), id_)
        for id_ in {*by_text, *cosines}
    )
    return {id_: score for score, id_ in sorted(scores, reverse=True)}


def _passages(observation: Observation) -> list[str]:
    """Short ones, since a vector blurs as its text grows."""
    passages: list[str] = []
    for stretch in _STRETCH.finditer(
        "\n".join([observation.title or "", *details_of(observation)])
    ):
        if passages and len(passages[-1]) + len(stretch[0]) <= _PASSAGE:
            passages[-1] += f" {stretch[0]}"
        elif len(passages) < _MAX_PASSAGES:
            passages.append(stretch[0])
        else:
            break
    return passages or [""]
