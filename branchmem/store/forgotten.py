"""Records which observations were forgotten, so that no sync or backfill stores them again.

A record holds none of the observation's text. The write path does not consult it: an import is
a person's own wish to have the observation back.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from branchmem.core.digests import digest
from branchmem.store.dialect import insert_new, one_of
from branchmem.store.models import forgotten, observations, sessions, shared_files


def record(connection: Connection, chosen: ColumnElement[bool]) -> None:
    """Record the observations that meet `chosen`, before they are deleted."""
    query = select(observations.c.uid, sessions.c.name, observations.c.created_at)
    query = query.outerjoin(sessions).where(chosen, observations.c.uid.is_not(None))
    rows = [
        {"uid": uid, "session": session and digest(session), "created_at": created_at}
        for uid, session, created_at in connection.execute(query)
    ]
    add(connection, rows)


def add(connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        connection.execute(insert_new(connection, forgotten), rows)


def every(connection: Connection) -> Sequence[Row[Any]]:
    return connection.execute(select(forgotten).order_by(forgotten.c.uid)).all()


def of_project(connection: Connection, project_id: int) -> list[Row[Any]]:
    """Those that a project's sessions or its shared files claim. A record names no project."""
    names = select(sessions.c.name).where(sessions.c.project_id == project_id)
    shared = select(shared_files.c.lines).where(shared_files.c.project_id == project_id)
    own_sessions = set(map(digest, connection.scalars(names)))
    uids = {uid for lines in connection.scalars(shared) for uid in lines}
    return [row for row in every(connection) if row.session in own_sessions or row.uid in uids]


def among(connection: Connection, uids: Collection[str]) -> set[str]:
    """The uids among `uids` that were forgotten."""
    query = select(forgotten.c.uid).where(one_of(connection, forgotten.c.uid, uids))
    return set(connection.scalars(query))


def of_session(connection: Connection, session: str) -> dict[str, datetime]:
    """The uid and creation time of each observation that was forgotten from a session."""
    query = select(forgotten.c.uid, forgotten.c.created_at)
    return dict(connection.execute(query.where(forgotten.c.session == digest(session))).all())
