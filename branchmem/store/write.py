"""The one write path: every observation is checked, redacted, stored and indexed here."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from datetime import datetime, timedelta
from json.encoder import encode_basestring
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from branchmem.core.anchors import Anchor, State
from branchmem.core.drafts import MAX_NAME, compute_observation_content_hash, prepare
from branchmem.core.errors import NotFoundError
from branchmem.core.records import Draft
from branchmem.store import evidence, projects, read, search_index, vectors
from branchmem.store.dialect import MAX_ID, insert_rows, is_sqlite, one_of
from branchmem.store.models import observation_files, observations, sessions
from branchmem.store.search_terms import entry_of

REPEAT_WINDOW = timedelta(seconds=30)

_PLAIN = ("type", "checkout", "agent", "author", "title", "subtitle", "narrative")
_LISTS = ("facts", "concepts", "files_read", "files_modified")
_DERIVED = ("project_id", "uid", "session_id", "anchor_id", "created_at", "content_hash")
_COLUMNS = (*_DERIVED, *_PLAIN, "branch", "commit_sha", "supersedes_id", *_LISTS)
_plain_values = attrgetter(*_PLAIN, "branch", "commit_sha", "supersedes")
_lists = attrgetter(*_LISTS)


class Written(NamedTuple):
    ids: list[int]  # one for each draft: its own, or that of the observation it repeats
    added: int


def write_observations(connection: Connection, project_id: int, drafts: Iterable[Draft]) -> Written:
    """Store drafts, each once: by its uid where it has one, and else by content and time."""
    return write_prepared(connection, project_id, [prepare(draft) for draft in drafts])


def write_prepared(connection: Connection, project_id: int, prepared: Sequence[Draft]) -> Written:
    """The second half of `write_observations`, for drafts that `prepare` has returned."""
    projects.lock(connection, project_id)

    ids = _ids_by_uid(connection, project_id, [draft.uid for draft in prepared if draft.uid])
    uids = [draft.uid or _new_uid() for draft in prepared]
    new: dict[str, Draft] = {}
    for uid, draft in zip(uids, prepared, strict=True):
        if not draft.uid and (repeated := _repeated(connection, project_id, draft)):
            ids[uid] = repeated
        elif uid not in ids:
            new.setdefault(uid, draft)
    if new:
        ids |= _insert(connection, project_id, new)
    return Written([ids[uid] for uid in uids], len(new))


def _insert(connection: Connection, project_id: int, new: dict[str, Draft]) -> dict[str, int]:
    drafts = list(new.values())
    _check_superseded(connection, project_id, drafts)
    session_ids = _session_ids(connection, project_id, drafts)
    anchor_ids = evidence.intern(connection, project_id, [_anchor_of(draft) for draft in drafts])
    sqlite = is_sqlite(connection)
    rows = (
        (
            project_id,
            uid,
            session_ids.get(draft.session),
            anchor_id,
            _as_text(draft.created_at, sqlite),
            _hash_of(draft),
            *_plain_values(draft),
            *map(_as_json, _lists(draft)),
        )
        for (uid, draft), anchor_id in zip(new.items(), anchor_ids, strict=True)
    )
    insert_rows(connection, observations.name, _COLUMNS, rows)
    ids = _new_ids(connection, project_id, list(new))
    files = [
        (ids[uid], path)
        for uid, draft in new.items()
        for path in {path[:MAX_NAME] for path in (*draft.files_read, *draft.files_modified)}
    ]
    insert_rows(connection, observation_files.name, ("observation_id", "path"), files)
    search_index.add(connection, ((ids[uid], entry_of(draft)) for uid, draft in new.items()))
    return ids


def _as_text(moment: datetime | None, sqlite: bool) -> str:
    """SQLAlchemy keeps a time in SQLite with six decimals and no zone. This one is in UTC."""
    assert moment is not None
    written = moment.isoformat(" ", "microseconds")
    return written.removesuffix("+00:00") if sqlite else written


def _as_json(texts: Sequence[str]) -> str:
    return f"[{', '.join(map(encode_basestring, texts))}]" if texts else "[]"


def _hash_of(draft: Draft) -> str:
    return compute_observation_content_hash(
        draft.session, draft.branch, draft.title, draft.narrative
    )


def _anchor_of(draft: Draft) -> Anchor | None:
    return draft.anchor or (Anchor(State.COMMITTED, draft.commit_sha) if draft.commit_sha else None)


def _new_uid() -> str:
    """Starts with the time, so that new entries gather at one end of the index."""
    return f"{time.time_ns():016x}{os.urandom(6).hex()}"


def _ids_by_uid(connection: Connection, project_id: int, uids: Sequence[str]) -> dict[str, int]:
    if not uids:
        return {}
    query = select(observations.c.uid, observations.c.id).where(
        observations.c.project_id == project_id, one_of(connection, observations.c.uid, uids)
    )
    return dict(connection.execute(query).all())


def _new_ids(connection: Connection, project_id: int, uids: Sequence[str]) -> dict[str, int]:
    """Of the rows just inserted. SQLite has one writer at a time, so there they are in a row."""
    if not is_sqlite(connection):
        return _ids_by_uid(connection, project_id, uids)
    last = connection.execute(select(func.last_insert_rowid())).scalar_one()
    return {uid: id_ for id_, uid in enumerate(uids, last - len(uids) + 1)}


def _repeated(connection: Connection, project_id: int, draft: Draft) -> int | None:
    assert draft.created_at is not None
    query = select(observations.c.id).where(
        observations.c.project_id == project_id,
        observations.c.created_at > draft.created_at - REPEAT_WINDOW,
        observations.c.created_at < draft.created_at + REPEAT_WINDOW,
        observations.c.content_hash == _hash_of(draft),
        observations.c.checkout.is_not_distinct_from(draft.checkout),
        observations.c.supersedes_id.is_not_distinct_from(draft.supersedes),
    )
    found: int | None = connection.scalar(query.limit(1))
    return found


def _session_ids(
    connection: Connection, project_id: int, drafts: Sequence[Draft]
) -> dict[str | None, int]:
    first = {draft.session: draft for draft in reversed(drafts) if draft.session}
    if not first:
        return {}
    query = select(sessions.c.name, sessions.c.id).where(
        sessions.c.project_id == project_id, one_of(connection, sessions.c.name, first)
    )
    ids = dict(connection.execute(query).all())
    if new := [
        {"project_id": project_id, "name": name, "agent": d.agent, "started_at": d.created_at}
        for name, d in first.items()
        if name not in ids
    ]:
        connection.execute(insert(sessions), new)
        ids = dict(connection.execute(query).all())
    return ids


def _check_superseded(connection: Connection, project_id: int, drafts: Sequence[Draft]) -> None:
    wanted = {draft.supersedes for draft in drafts if draft.supersedes is not None}
    if not wanted:
        return
    query = select(observations.c.id).where(
        observations.c.project_id == project_id,
        one_of(connection, observations.c.id, [id_ for id_ in wanted if 0 < id_ <= MAX_ID]),
    )
    if missing := wanted.difference(connection.scalars(query)):
        raise NotFoundError(
            f"this project has no observation {min(missing)} to supersede; "
            "`branchmem list --all` shows the ids"
        )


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
    if row is None or read.successors(connection, [id]):
        return
    [(observation, anchor, _)] = read.by_ids(connection, [id])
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
