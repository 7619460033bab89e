"""Reads the observations on either side of one in time."""

from __future__ import annotations

from typing import Any

from sqlalchemy import Connection, Integer, Select, bindparam, select, union_all

from branchmem.core.records import Observation
from branchmem.store.models import observations
from branchmem.store.reading import NEWEST_FIRST, STORED, Stored, read
from branchmem.store.selection import Selection
from branchmem.store.sql import MAX_ID, built_once


def around(
    connection: Connection, selection: Selection, centre: Observation, before: int, after: int
) -> list[Stored]:
    """The nearest selected observations on each side of `centre`, in no order."""
    query = _around(connection, selection, min(before, MAX_ID), min(after, MAX_ID))
    return read(connection, query, moment=centre.created_at, centre=centre.id)


@built_once
def _around(connection: Connection, selection: Selection, before: int, after: int) -> Select[Any]:
    time, id_ = observations.c.created_at, observations.c.id
    moment, centre = bindparam("moment", type_=time.type), bindparam("centre", type_=Integer)
    selected = select(id_).where(*selection.conditions(connection))
    earlier = selected.where(time <= moment, (time < moment) | (id_ < centre))
    later = selected.where(time >= moment, (time > moment) | (id_ > centre))
    sides = earlier.order_by(*NEWEST_FIRST).limit(before), later.order_by(time, id_).limit(after)
    return STORED.where(id_.in_(union_all(*(select(side.subquery()) for side in sides))))
