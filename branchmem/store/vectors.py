"""Keeps each observation's vectors, which leave with it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import (
    Column,
    Connection,
    Integer,
    LargeBinary,
    MetaData,
    Row,
    Table,
    bindparam,
    delete,
    exists,
    select,
)

from branchmem.store.dialect import insert_new
from branchmem.store.models import observations
from branchmem.store.selection import Selection

_BATCH = 2_000

_vectors = Table(
    "search_vectors",
    MetaData(),
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("vectors", LargeBinary),  # one for each passage, end to end
)


def missing(connection: Connection, project_id: int, limit: int) -> list[int]:
    """The project's newest observations that have no vectors."""
    query = select(observations.c.id).where(
        observations.c.project_id == project_id, ~exists().where(_vectors.c.id == observations.c.id)
    )
    return list(connection.scalars(query.order_by(observations.c.created_at.desc()).limit(limit)))


def save(connection: Connection, vectors: Mapping[int, bytes]) -> None:
    """Passes over observations that were forgotten, or embedded by another process, meanwhile."""
    source = select(observations.c.id, bindparam("packed", type_=LargeBinary))
    source = source.where(observations.c.id == bindparam("observation"))
    statement = insert_new(connection, _vectors).from_select(["id", "vectors"], source)
    if rows := [{"observation": id_, "packed": packed} for id_, packed in vectors.items()]:
        connection.execute(statement, rows)


def discard(connection: Connection, id: int) -> None:
    """For an observation whose words have changed. The next search makes them again."""
    connection.execute(delete(_vectors).where(_vectors.c.id == id))


def of_selected(connection: Connection, selection: Selection) -> Iterator[Sequence[Row[Any]]]:
    """The vectors of every selected observation that has them, in batches."""
    query = select(_vectors).join(observations, observations.c.id == _vectors.c.id)
    query = query.where(*selection.conditions(connection)).execution_options(yield_per=_BATCH)
    return connection.execute(query).partitions()
