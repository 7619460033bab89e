"""The queries of an export, and those that an import needs beside the write path."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, bindparam, exists, func, select, text, update

from branchmem.core.anchors import Anchor, State
from branchmem.store import evidence, models
from branchmem.store.dialect import is_sqlite, one_of
from branchmem.store.models import observations, projects, sessions
from branchmem.store.projects import ProjectRef
from branchmem.store.read import STORED, Stored, to_stored
from branchmem.store.write import set_column

_PAGE = 500


def hold_snapshot(connection: Connection) -> None:
    """Make a new connection blind to what others write from now on. They do not wait for it."""
    if is_sqlite(connection):
        connection.execute(text("BEGIN"))
    else:
        connection.execution_options(isolation_level="REPEATABLE READ")


def each_observation(
    connection: Connection, project_id: int | None
) -> Iterator[tuple[Stored, Any]]:
    """In the order of their ids, each with a row that ends with its session's agent and start."""
    more = observations.c["uid", "checkout", "corrects", "lines_written", "edited_at"]
    start = (sessions.c.agent.label(None), sessions.c.started_at)
    query = STORED.with_only_columns(*STORED.selected_columns, *more, *start)
    if project_id is not None:
        # With the sum, SQLite walks the table in order, where by index it would sort every row.
        query = query.where(observations.c.project_id + 0 == project_id)
    rows = connection.execute(query.order_by(observations.c.id).execution_options(yield_per=_PAGE))
    for row in rows:
        yield to_stored(row[: len(STORED.selected_columns)]), row  # type: ignore[arg-type]


def empty_projects(connection: Connection) -> list[ProjectRef]:
    query = select(projects).where(~exists().where(observations.c.project_id == projects.c.id))
    return [ProjectRef(*row) for row in connection.execute(query.order_by(projects.c.name))]


_SEQUENCE = "pg_get_serial_sequence('observations', 'id')"


def newest_id(connection: Connection) -> int:
    """0 in a store without observations."""
    return connection.scalar(select(func.max(observations.c.id))) or 0


def count_sessions(connection: Connection) -> int:
    return connection.scalar(select(func.count()).select_from(sessions)) or 0


def analyze_uids(connection: Connection) -> None:
    """Unless PostgreSQL knows how a project has grown, it looks uids up by reading all of it."""
    if not is_sqlite(connection):
        connection.execute(text("ANALYZE (SKIP_LOCKED) observations (project_id, uid)"))


def analyze(connection: Connection) -> None:
    """Until PostgreSQL's autovacuum did this, reads after a large import would crawl."""
    if not is_sqlite(connection):
        connection.execute(text("ANALYZE (SKIP_LOCKED) observations, anchors, search_index"))


def skip_ids_below(connection: Connection, id_: int) -> None:
    """Make `id_` the next observation's id, unless that would give an id out again."""
    last = {"last": id_ - 1}
    if is_sqlite(connection):
        statements = [
            "INSERT INTO sqlite_sequence SELECT 'observations', 0"
            " WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = 'observations')",
            "UPDATE sqlite_sequence SET seq = :last WHERE name = 'observations' AND seq < :last",
        ]
    else:
        statements = [
            f"SELECT setval({_SEQUENCE}, :last) WHERE CASE"
            f" WHEN has_sequence_privilege({_SEQUENCE}, 'UPDATE')"
            f" THEN :last > coalesce(pg_sequence_last_value({_SEQUENCE}), 0) END"
        ]
    for statement in statements:
        connection.execute(text(statement), last)


def backdate_sessions(
    connection: Connection,
    project_id: int,
    starts: Mapping[str | None, tuple[str | None, datetime]],
) -> None:
    """Give sessions their agent and start, where that is before their first observation."""
    statement = update(sessions).where(
        sessions.c.project_id == project_id,
        sessions.c.name == bindparam("session"),
        sessions.c.started_at >= bindparam("start"),
    )
    if rows := [{"session": n, "by": agent, "start": at} for n, (agent, at) in starts.items()]:
        connection.execute(
            statement.values(agent=bindparam("by"), started_at=bindparam("start")), rows
        )


def add_promotions(connection: Connection, project_id: int, promoted: Mapping[int, Anchor]) -> None:
    """A promotion that an observation already has stays."""
    anchor_ids = evidence.intern(connection, project_id, list(promoted.values()))
    by_id = dict(zip(promoted, anchor_ids, strict=True))
    set_column(connection, "promotion_id", by_id, if_unset=True)


def catch_up_anchors(connection: Connection, project_id: int, others: Iterable[Anchor]) -> bool:
    """Take over from another store which commits carried work. Tells whether any was news."""
    carried = [anchor for anchor in others if anchor.origin and anchor.state is State.COMMITTED]
    if not carried:
        return False
    by_id = dict(zip(evidence.intern(connection, project_id, carried), carried, strict=True))
    table = models.anchors
    query = select(table.c.id).where(
        one_of(connection, table.c.id, by_id), table.c.state != State.COMMITTED.value
    )
    behind = [by_id[id_]._replace(id=id_) for id_ in connection.scalars(query)]
    evidence.advance(connection, behind)
    return bool(behind)


def ids_in_project(connection: Connection, project_id: int, ids: Collection[int]) -> set[int]:
    query = select(observations.c.id).where(one_of(connection, observations.c.id, ids))
    return set(connection.scalars(query.where(observations.c.project_id == project_id)))


def holders(connection: Connection, uids: Collection[str]) -> dict[str, int]:
    """The project of each of `uids` that the store has."""
    query = select(observations.c.uid, observations.c.project_id).where(
        observations.c.project_id.in_(select(projects.c.id)),  # the index starts with it
        one_of(connection, observations.c.uid, uids),
    )
    return {row.uid: row.project_id for row in connection.execute(query)}
