"""The one write path: every observation is checked, redacted, stored and indexed here."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from datetime import datetime, timedelta, timezone
from json.encoder import encode_basestring
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from branchmem.core.anchors import Anchor, State
from branchmem.core.drafts import MAX_NAME, compute_observation_content_hash, prepare
from branchmem.core.errors import InputError, NotFoundError
from branchmem.core.parts import RULE
from branchmem.core.records import DEFAULT_TYPE, LIST_FIELDS, Draft
from branchmem.store import evidence, projects, read, search_index, vectors
from branchmem.store.dialect import MAX_ID, insert_rows, is_sqlite, one_of
from branchmem.store.models import observation_files, observations, sessions
from branchmem.store.search_terms import entry_of

REPEAT_WINDOW = timedelta(seconds=30)

# The fields of a draft that are stored in a column of the same name.
SAME_NAME = tuple(field.name for field in fields(Draft) if field.name in observations.c)
_same_name = attrgetter(*SAME_NAME)
_c = observations.c
_ROWS = select(observations, sessions.c.name.label("session")).outerjoin(sessions)
# Built once, since that takes longer than running them.
_LAST_ID = select(func.last_insert_rowid())
_REPEATED = _ROWS.limit(1).where(
    _c.project_id == bindparam("project"),
    _c.created_at > bindparam("since"),
    _c.created_at < bindparam("until"),
    _c.content_hash == bindparam("hash"),
    _c.checkout.is_not_distinct_from(bindparam("checkout")),
    _c.supersedes_id.is_not_distinct_from(bindparam("supersedes")),
    _c.writer.is_(None),
)


class Written(NamedTuple):
    ids: list[int]  # one for each draft: its own, or that of the observation it repeats
    added: int


def write_observations(connection: Connection, project_id: int, drafts: Iterable[Draft]) -> Written:
    """Store drafts, each once: by its uid where it has one, and else by content and time."""
    return write_prepared(connection, project_id, [prepare(draft) for draft in drafts])


def write_prepared(connection: Connection, project_id: int, prepared: Sequence[Draft]) -> Written:
    """The second half of `write_observations`, for drafts that `prepare` has returned."""
    projects.lock(connection, project_id)

    ids = ids_by_uid(connection, project_id, [draft.uid for draft in prepared if draft.uid])
    uids = [draft.uid or new_uid() for draft in prepared]
    new: dict[str, Draft] = {}
    for uid, draft in zip(uids, prepared, strict=True):
        if not draft.uid and (repeated := _add_to_repeated(connection, project_id, draft)):
            ids[uid] = repeated
        elif uid not in ids:
            new.setdefault(uid, draft if draft.uid else replace(draft, uid=uid))
    if new:
        ids |= zip(new, _insert(connection, project_id, list(new.values())), strict=True)
    return Written([ids[uid] for uid in uids], len(new))


def change(connection: Connection, id: int, editor: str | None = None, **changes: Any) -> int:
    """Make a person's edit, in the fields of a Draft. Returns the observation's id.

    One that a teammate sent stays theirs: it gets a correction by `editor`, whose id is returned.
    To call a rule a rule confirms its words, which one that came through `sync` needs.
    """
    row = _locked(connection, id)
    if row is None:
        raise NotFoundError(f"there is no observation {id}; `branchmem list --all` shows the ids")
    old = _draft_of(row)
    if replace(old, **changes) == old:
        if changes.get("type") == RULE:
            set_column(connection, "edited_at", {id: datetime.now(timezone.utc)})
            projects.restamp(connection, row.project_id)
        return id
    if row.writer:
        # Two corrections of one observation would both show.
        same_place = (_c.anchor_id == row.anchor_id, _c.writer.is_(None), _c.author == editor)
        if earlier := connection.scalar(select(_c.id).where(_c.supersedes_id == id, *same_place)):
            return change(connection, earlier, editor, **changes)
        mine: dict[str, Any] = dict.fromkeys(("writer", "session", "agent", "created_at"))
        mine |= {"uid": new_uid(), "supersedes": id, "author": editor}
        return _copy(connection, row, [replace(old, **{**changes, **mine})])[0]
    _update(connection, row, changes, edited_at=datetime.now(timezone.utc))
    return id


def reword(connection: Connection, id: int, uid: str, wordings: Sequence[Draft]) -> None:
    """Give an observation the first wording, and store a copy of it with each of the others.

    One that has been forgotten, edited or superseded in the meantime is left so.
    """
    row = _locked(connection, id)
    if row is None or row.uid != uid or row.edited_at or read.successors(connection, [id]):
        return
    names = ("type", "title", "narrative", "facts", "concepts")
    first, *others = ({name: getattr(wording, name) for name in names} for wording in wordings)
    _update(connection, row, first)
    old = _draft_of(row)
    copies = [replace(old, uid=f"{uid}+{n}", **words) for n, words in enumerate(others, 1)]
    _copy(connection, row, copies)


def amend(connection: Connection, id: int, **changes: Any) -> None:
    """Change an observation in the fields of a Draft, without marking it as a person's edit."""
    if row := _locked(connection, id):
        _update(connection, row, changes)


def is_stored(connection: Connection, id: int, uid: str) -> bool:
    return connection.scalar(select(_c.id).where(_c.id == id, _c.uid == uid)) is not None


def columns_of(
    connection: Connection, project_id: int, prepared: Sequence[Draft]
) -> list[dict[str, Any]]:
    """The row for each draft. The sessions and anchors that the rows refer to are stored now."""
    _check_superseded(connection, project_id, prepared)
    session_ids = _session_ids(connection, project_id, prepared)
    anchor_ids = evidence.intern(connection, project_id, list(map(_anchor_of, prepared)))
    return [
        dict(
            zip(SAME_NAME, _same_name(draft), strict=True),
            project_id=project_id,
            session_id=session_ids.get(draft.session),
            anchor_id=anchor_id,
            supersedes_id=draft.supersedes,
            content_hash=_hash_of(draft),
        )
        for draft, anchor_id in zip(prepared, anchor_ids, strict=True)
    ]


def index(connection: Connection, stored: Mapping[int, Draft]) -> None:
    """Make observations, given by id, findable by their files and words."""
    sqlite = is_sqlite(connection)
    files = [
        (id_, path, created)
        for id_, draft in stored.items()
        for created in [_for_driver(draft.created_at, sqlite)]
        for path in {path[:MAX_NAME] for path in (*draft.files_read, *draft.files_modified)}
    ]
    insert_rows(connection, observation_files.name, observation_files.c.keys(), files)
    search_index.add(connection, ((id_, entry_of(draft)) for id_, draft in stored.items()))


def rewrite(connection: Connection, id: int, prepared: Draft, values: Mapping[str, Any]) -> None:
    """Overwrite a row with the `columns_of` a draft, and index it again."""
    changed = {**values, "changed_at": datetime.now(timezone.utc)}
    connection.execute(update(observations).where(_c.id == id).values(changed))
    projects.restamp(connection, values["project_id"])
    words = search_index.search_index
    connection.execute(delete(words).where(words.c.rowid == id))
    connection.execute(delete(observation_files).where(observation_files.c.observation_id == id))
    vectors.discard(connection, id)
    index(connection, {id: prepared})


def set_column(
    connection: Connection, name: str, by_id: Mapping[int, object], *, if_unset: bool = False
) -> None:
    """Set a column that is neither redacted nor indexed for search."""
    statement = update(observations).where(_c.id == bindparam("observation"))
    statement = statement.where(_c[name].is_(None)) if if_unset else statement
    if rows := [{"observation": id_, "value": value} for id_, value in by_id.items()]:
        connection.execute(statement.values({name: bindparam("value")}), rows)


def new_uid() -> str:
    """A uid that starts with the time, so that new entries gather at one end of the index."""
    return f"{time.time_ns():016x}{os.urandom(6).hex()}"


def ids_by_uid(connection: Connection, project_id: int, uids: Sequence[str]) -> dict[str, int]:
    """The id of each of `uids` that the project has."""
    if not uids:
        return {}
    wanted = (_c.project_id == project_id, one_of(connection, _c.uid, uids))
    return dict(connection.execute(select(_c.uid, _c.id).where(*wanted)).all())


def _insert(connection: Connection, project_id: int, drafts: Sequence[Draft]) -> Sequence[int]:
    """The ids of the new rows. They go straight to the driver, which halves an import's time."""
    rows, sqlite = columns_of(connection, project_id, drafts), is_sqlite(connection)
    for row in rows:
        row["created_at"] = _for_driver(row["created_at"], sqlite)
        for name in LIST_FIELDS:
            row[name] = f"[{', '.join(map(encode_basestring, row[name]))}]" if row[name] else "[]"
    insert_rows(connection, observations.name, list(rows[0]), (tuple(r.values()) for r in rows))
    if sqlite:  # which has one writer at a time, so the ids are consecutive
        last = connection.execute(_LAST_ID).scalar_one()
        ids: Sequence[int] = range(last - len(rows) + 1, last + 1)
    else:
        by_uid = ids_by_uid(connection, project_id, [row["uid"] for row in rows])
        ids = [by_uid[row["uid"]] for row in rows]
    index(connection, dict(zip(ids, drafts, strict=True)))
    return ids


def _for_driver(created: datetime | None, sqlite: bool) -> str:
    """A prepared draft's time. In SQLite, SQLAlchemy keeps one with six decimals and no zone."""
    assert created is not None
    text = created.isoformat(" ", "microseconds")
    return text.removesuffix("+00:00") if sqlite else text


def _update(
    connection: Connection, row: Row[Any], changes: Mapping[str, Any], **columns: Any
) -> None:
    old = _draft_of(row)
    new = prepare(replace(old, **changes))
    if new == old:
        return
    if new.supersedes != old.supersedes:
        _refuse_cycle(connection, row.id, new.supersedes)
        columns["corrects"] = None
    [values] = columns_of(connection, row.project_id, [new])
    if new.commit_sha == old.commit_sha and not new.anchor:
        values["anchor_id"] = row.anchor_id
    rewrite(connection, row.id, new, values | columns)


def _copy(connection: Connection, original: Row[Any], drafts: Sequence[Draft]) -> list[int]:
    """The ids of new observations, which are visible exactly where `original` is."""
    ids = write_observations(connection, original.project_id, drafts).ids
    anchors = {"anchor_id": original.anchor_id, "promotion_id": original.promotion_id}
    connection.execute(update(observations).where(_c.id.in_(ids)).values(anchors))
    return ids


def _locked(connection: Connection, id: int) -> Row[Any] | None:
    """An observation's row with its session's name, read under its project's lock."""
    if not 0 < id <= MAX_ID:
        return None
    if project_id := connection.scalar(select(_c.project_id).where(_c.id == id)):
        projects.lock(connection, project_id)
    return connection.execute(_ROWS.where(_c.id == id)).first()


def _draft_of(row: Row[Any]) -> Draft:
    values = dict(zip(SAME_NAME, _same_name(row), strict=True))
    values |= {name: tuple(values[name]) for name in LIST_FIELDS}
    return Draft(**values, session=row.session, supersedes=row.supersedes_id)


def _hash_of(draft: Draft) -> str:
    return compute_observation_content_hash(
        draft.session, draft.branch, draft.title, draft.narrative
    )


def _anchor_of(draft: Draft) -> Anchor | None:
    return draft.anchor or (Anchor(State.COMMITTED, draft.commit_sha) if draft.commit_sha else None)


def _add_to_repeated(connection: Connection, project_id: int, draft: Draft) -> int | None:
    """The id of the observation that `draft` repeats, which gains whatever the draft adds."""
    assert draft.created_at is not None
    values = {
        "project": project_id,
        "since": draft.created_at - REPEAT_WINDOW,
        "until": draft.created_at + REPEAT_WINDOW,
        "hash": _hash_of(draft),
        "checkout": draft.checkout,
        "supersedes": draft.supersedes,
    }
    row = connection.execute(_REPEATED, values).first()
    if row is None:
        return None
    lists = {name: [*getattr(row, name), *getattr(draft, name)] for name in LIST_FIELDS}
    if row.subtitle and draft.subtitle not in (None, row.subtitle):
        lists["facts"].append(draft.subtitle)
    merged = {
        "subtitle": row.subtitle or draft.subtitle,
        "type": row.type if draft.type == DEFAULT_TYPE else draft.type,
    }
    _update(connection, row, merged | lists)
    return int(row.id)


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
    possible = one_of(connection, _c.id, [id_ for id_ in wanted if 0 < id_ <= MAX_ID])
    found = connection.scalars(select(_c.id).where(_c.project_id == project_id, possible))
    if missing := wanted.difference(found):
        raise NotFoundError(
            f"this project has no observation {min(missing)} to supersede; "
            "`branchmem list --all` shows the ids"
        )


def _refuse_cycle(connection: Connection, id: int, older: int | None) -> None:
    """Observations that superseded each other would all be hidden."""
    seen = set()
    while older and older not in seen:
        if older == id:
            raise InputError(f"observation {id} would supersede itself; name an older one")
        seen.add(older)
        older = connection.scalar(select(_c.supersedes_id).where(_c.id == older))
