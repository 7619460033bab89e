"""Stores the observations of agents' turns, which are written again when a turn goes on."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, select
from sqlalchemy.exc import DataError, IntegrityError

from branchmem.core.drafts import prepare
from branchmem.core.errors import StoreError
from branchmem.core.records import Draft, in_utc
from branchmem.store import erase, forgotten, projects, write
from branchmem.store.models import observations, sessions

_c = observations.c
# How far back, and among how many, a turn looks for the ones that it finishes or repeats.
_RECENT, _LATEST = timedelta(days=7), 50
_OVER_A_LIMIT = "54"  # the start of PostgreSQL's SQLSTATE


class Captured(NamedTuple):
    """What the store has, or had, of a session's turns."""

    times: list[float]
    titles: set[str]
    has_forgotten: bool


def captured(connection: Connection, session: str) -> Captured:
    """What was captured or imported of a session, in any project. What it remembered is not."""
    query = select(_c.created_at, _c.title).join(sessions).where(sessions.c.name == session)
    # The uid of an observation that was stored by hand names no source before a colon.
    rows = connection.execute(query.where(_c.uid.contains(":"))).all()
    gone = [time for uid, time in forgotten.of_session(connection, session).items() if ":" in uid]
    times = [in_utc(time).timestamp() for time in (*(row.created_at for row in rows), *gone)]
    return Captured(times, {row.title for row in rows}, bool(gone))


def known_among(connection: Connection, project_id: int, uids: Sequence[str]) -> set[str]:
    """The uids among `uids` that a project has, or that were forgotten."""
    return {*write.ids_by_uid(connection, project_id, uids), *forgotten.among(connection, uids)}


def save(connection: Connection, project_id: int, draft: Draft) -> int | None:
    """The id of the observation with the draft's uid, which is added or overwritten.

    None if that observation was forgotten, edited or received by `sync`. It is then left so.
    """
    projects.lock(connection, project_id)
    if forgotten.among(connection, [draft.uid or ""]):
        return None
    draft = prepare(draft)
    query = select(observations).where(_c.project_id == project_id, _c.uid == draft.uid)
    row = connection.execute(query).first()
    if row is None:
        return write.write_prepared(connection, project_id, [draft]).ids[0]
    if row.edited_at or row.writer:
        return None
    [values] = write.columns_of(connection, project_id, [draft])
    write.rewrite(connection, row.id, draft, values | {"supersedes_id": row.supersedes_id})
    erase.drop_unused_anchors(connection, {row.anchor_id} - {None})
    return int(row.id)


def before(connection: Connection, project_id: int, draft: Draft) -> Sequence[Row[Any]]:
    """The latest observations of other turns in a draft's checkout, the newest first."""
    made = draft.created_at or datetime.now(timezone.utc)
    rows = select(observations, sessions.c.name.label("session")).join(sessions)
    query = rows.where(
        _c.project_id == project_id,
        _c.created_at.between(made - _RECENT, made),
        _c.checkout == draft.checkout,
        _c.uid.startswith("turn:"),
        _c.uid != draft.uid,
        _c.writer.is_(None),
        _c.edited_at.is_(None),
    )
    return connection.execute(query.order_by(_c.created_at.desc()).limit(_LATEST)).all()


def has_rule(connection: Connection, project_id: int, draft: Draft) -> bool:
    """True if a draft's author has given the same rule in another turn."""
    query = select(_c.id).where(_c.project_id == project_id, _c.type == draft.type)
    same = _c.title == draft.title, _c.author == draft.author, _c.uid != draft.uid
    successors = observations.alias()
    is_replaced = select(successors.c.id).where(successors.c.supersedes_id == _c.id).exists()
    return connection.scalar(query.where(*same, ~is_replaced).limit(1)) is not None


def drop_others(connection: Connection, session: str, uid_start: str, ids: Collection[int]) -> None:
    """Delete the observations of a turn that are not among `ids`, unless a person edited them."""
    query = select(_c.id, _c.project_id, _c.anchor_id).join(sessions)
    of_turn = (sessions.c.name == session, _c.uid.startswith(uid_start), _c.writer.is_(None))
    for row in connection.execute(query.where(*of_turn, _c.edited_at.is_(None))).all():
        if row.id not in ids:
            projects.restamp(connection, row.project_id)
            connection.execute(delete(observations).where(_c.id == row.id))
            erase.drop_unused_anchors(connection, {row.anchor_id} - {None})


def is_outage(error: Exception) -> bool:
    """True if the store would fail for any observation, and has not only refused this one."""
    state = getattr(getattr(error.__cause__, "orig", None), "sqlstate", None) or ""
    refused = isinstance(error.__cause__, (DataError, IntegrityError))
    return isinstance(error, StoreError) and not refused and not state.startswith(_OVER_A_LIMIT)
