"""Puts new words in the place of an observation's own, and leaves it where it belongs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, select, update

from branchmem.core.drafts import compute_observation_content_hash, prepare
from branchmem.core.records import Draft
from branchmem.store import projects, reading, search_index, vectors
from branchmem.store.models import observations
from branchmem.store.search_terms import entry_of
from branchmem.store.writing import write_observations

_WORDS = ("type", "title", "narrative", "facts", "concepts")


def is_stored(connection: Connection, id: int, uid: str) -> bool:
    return connection.scalar(select(observations.c.id).where(_is(id, uid))) is not None


def reword(connection: Connection, id: int, uid: str, wordings: Sequence[Draft]) -> None:
    """Give an observation the first wording, and store a copy of it with each of the others.

    One that has been forgotten or superseded in the meantime is left so.
    """
    found = select(observations).where(_is(id, uid))
    if row := connection.execute(found).first():
        projects.lock(connection, row.project_id)
        row = connection.execute(found.with_for_update()).first()
    if row is None or reading.successors(connection, [id]):
        return
    [(observation, anchor, _)] = reading.by_ids(connection, [id])
    shared = vars(observation).keys() & {field.name for field in fields(Draft)}
    base = Draft(**{name: getattr(observation, name) for name in shared})
    base = replace(base, anchor=anchor, checkout=row.checkout)
    first, *others = (
        replace(base, uid=f"{uid}+{number}", **_words_of(wording))
        for number, wording in enumerate(wordings)
    )
    _rewrite(connection, id, prepare(first))
    copies = observations.c.id.in_(write_observations(connection, row.project_id, others).ids)
    place = {"anchor_id": row.anchor_id, "promotion_id": row.promotion_id}
    connection.execute(update(observations).where(copies).values(place))


def _rewrite(connection: Connection, id: int, draft: Draft) -> None:
    digest = compute_observation_content_hash(
        draft.session, draft.branch, draft.title, draft.narrative
    )
    values = {**_words_of(draft), "content_hash": digest}
    connection.execute(update(observations).where(observations.c.id == id).values(values))
    index = search_index.search_index
    connection.execute(delete(index).where(index.c.rowid == id))
    search_index.add(connection, [(id, entry_of(draft))])
    vectors.discard(connection, id)


def _words_of(draft: Draft) -> dict[str, Any]:
    return {name: getattr(draft, name) for name in _WORDS}


def _is(id: int, uid: str) -> ColumnElement[bool]:
    return (observations.c.id == id) & (observations.c.uid == uid)
