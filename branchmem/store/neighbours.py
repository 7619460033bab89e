"""Reads the observations on either side of one in time."""

from __future__ import annotations

from sqlalchemy import select, union_all
from sqlalchemy.orm import Session

from branchmem.core.records import Observation
from branchmem.store.models import observations
from branchmem.store.reading import NEWEST_FIRST, STORED, Stored, to_stored
from branchmem.store.selection import Selection
from branchmem.store.sql import MAX_ID


def around(
    session: Session, selection: Selection, centre: Observation, before: int, after: int
) -> list[Stored]:
    """The nearest selected observations on each side of `centre`, in no order."""
    time, id_ = observations.c.created_at, observations.c.id
    moment = centre.created_at
    selected = select(id_).where(*selection.conditions(session))
    earlier = selected.where(time <= moment, (time < moment) | (id_ < centre.id))
    later = selected.where(time >= moment, (time > moment) | (id_ > centre.id))
    sides = (
        earlier.order_by(*NEWEST_FIRST).limit(min(before, MAX_ID)),
        later.order_by(time, id_).limit(min(after, MAX_ID)),
    )
    nearest = union_all(*(select(side.subquery()) for side in sides))
    return list(map(to_stored, session.execute(STORED.where(id_.in_(nearest)))))
