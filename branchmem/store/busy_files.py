"""Lists the observations on files that many are about, without sorting them all."""

from __future__ import annotations

from dataclasses import replace

from sqlalchemy import Connection, select

from branchmem.store.models import observation_files, observations
from branchmem.store.selection import Selection, under
from branchmem.store.sql import count_up_to

_MANY = 1_000  # observations on the files
_RECENT = 20_000  # observations of the project that are asked, one after another


def newest_ids(connection: Connection, selection: Selection, limit: int) -> list[int] | None:
    """The newest `limit`, if the files are busy enough to fill them from recent observations."""
    about = select(observation_files.c.observation_id)
    about = about.where(under(connection, selection.filters.files))
    if connection.scalar(select(count_up_to(_MANY, about))) != _MANY:
        return None

    time, id_ = observations.c.created_at, observations.c.id
    times = select(time).where(observations.c.project_id == selection.project_id)
    start = connection.scalar(times.order_by(time.desc()).offset(_RECENT).limit(1))
    # As a value and not an EXISTS, which a planner could turn back into a join.
    mention = about.where(observation_files.c.observation_id == id_).limit(1).scalar_subquery()
    others = replace(selection, filters=replace(selection.filters, files=()))
    query = select(id_).where(*others.conditions(connection), mention.is_not(None))
    if start:
        query = query.where(time >= start)
    found = list(connection.scalars(query.order_by(time.desc(), id_.desc()).limit(limit)))
    return found if len(found) == limit else None
