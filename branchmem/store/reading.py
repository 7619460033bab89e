"""Reads observations, with the anchors that their verdicts need."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Integer, Row, Select, bindparam, func, select

from branchmem.core.anchors import Anchor
from branchmem.core.records import Observation
from branchmem.store.anchors import from_columns
from branchmem.store.busy_files import newest_ids
from branchmem.store.models import anchors, observations, projects, sessions
from branchmem.store.selection import Condition, Selection
from branchmem.store.sql import MAX_ID, built_once


class Stored(NamedTuple):
    """An observation as the store has it, before any checkout has judged it."""

    observation: Observation
    anchor: Anchor | None
    promotion: Anchor | None


class Group(NamedTuple):
    """The observations of one branch name that share a verdict."""

    branch: str | None
    anchor_id: int | None
    promotion_id: int | None
    size: int
    last_at: datetime


_promotions = anchors.alias("promotions")
_PLAIN = ("id", "type", "title", "subtitle", "narrative", "branch", "commit_sha", "created_at")
_CREDITS = ("agent", "author")
_LISTS = ("facts", "concepts", "files_read", "files_modified")
_ANCHOR = ("id", "state", "commit_sha", "origin")
# The fields of an Observation, in the order of STORED's columns. Two anchors follow them.
_FIELDS = (*_PLAIN, *_CREDITS, *_LISTS, "supersedes", "project", "session")

STORED: Select[Any] = select(
    *(observations.c[name] for name in (*_PLAIN, *_CREDITS, *_LISTS)),
    observations.c.supersedes_id,
    projects.c.name,
    sessions.c.name,
    *(table.c[name] for table in (anchors, _promotions) for name in _ANCHOR),
).select_from(
    observations.join(projects)
    .outerjoin(sessions, sessions.c.id == observations.c.session_id)
    .outerjoin(anchors, anchors.c.id == observations.c.anchor_id)
    .outerjoin(_promotions, _promotions.c.id == observations.c.promotion_id)
)
NEWEST_FIRST = (observations.c.created_at.desc(), observations.c.id.desc())

_PAGE = 500  # ids, that one statement takes
_IDS = bindparam("ids", type_=Integer, expanding=True)
_BY_IDS = STORED.where(observations.c.id.in_(_IDS))
_SUCCESSORS = STORED.where(observations.c.supersedes_id.in_(_IDS))


def to_stored(row: Row[Any]) -> Stored:
    """One row of STORED."""
    fields: dict[str, Any] = dict(zip(_FIELDS, row, strict=False))
    for name in _LISTS:
        fields[name] = tuple(fields[name])
    anchor, promotion = row[len(_FIELDS) : -len(_ANCHOR)], row[-len(_ANCHOR) :]
    return Stored(
        Observation(**fields, promoted=bool(promotion[0])),
        from_columns(*anchor) if anchor[0] else None,
        from_columns(*promotion) if promotion[0] else None,
    )


def read(connection: Connection, query: Select[Any], **values: object) -> list[Stored]:
    """The rows of a query that is STORED, narrowed."""
    return list(map(to_stored, connection.execute(query, values).all()))


def newest(connection: Connection, selection: Selection, limit: int | None) -> list[Stored]:
    limit = limit and min(limit, MAX_ID)
    if limit and selection.filters.files and (ids := newest_ids(connection, selection, limit)):
        return by_ids(connection, ids)
    return read(connection, _newest(connection, selection, limit))


@built_once
def _newest(connection: Connection, selection: Selection, limit: int | None) -> Select[Any]:
    # Where the filters take a sort, it is of ids, and only those of the page are read whole.
    ids = select(observations.c.id).where(*selection.conditions(connection))
    page = ids.order_by(*NEWEST_FIRST).limit(limit).correlate(None)
    return STORED.where(observations.c.id.in_(page)).order_by(*NEWEST_FIRST)


def by_ids(connection: Connection, ids: Iterable[int], *conditions: Condition) -> list[Stored]:
    """Those of `ids` that exist and meet the conditions, in the order given."""
    wanted = list(dict.fromkeys(id_ for id_ in ids if 0 < id_ <= MAX_ID))
    query = _BY_IDS.where(*conditions) if conditions else _BY_IDS
    found = {stored.observation.id: stored for stored in _with_ids(connection, query, wanted)}
    return [found[id_] for id_ in wanted if id_ in found]


def successors(connection: Connection, ids: Iterable[int]) -> list[Stored]:
    """The observations that supersede one of `ids`."""
    return list(_with_ids(connection, _SUCCESSORS, list(ids)))


def _with_ids(connection: Connection, query: Select[Any], ids: list[int]) -> Iterator[Stored]:
    for first in range(0, len(ids), _PAGE):
        yield from read(connection, query, ids=ids[first : first + _PAGE])


def count(connection: Connection, conditions: Iterable[Condition]) -> int:
    return connection.scalar(select(func.count()).select_from(observations).where(*conditions)) or 0


def commits(connection: Connection, project: str) -> list[str]:
    """The distinct commits that the observations of the project of that name were stored at."""
    commit = observations.c.commit_sha
    query = select(commit).distinct().join(projects).where(projects.c.name == project)
    return list(connection.scalars(query.where(commit.is_not(None))))


def groups(connection: Connection, project_id: int) -> list[Group]:
    key = (observations.c.branch, observations.c.anchor_id, observations.c.promotion_id)
    query = select(*key, func.count(), func.max(observations.c.created_at)).group_by(*key)
    rows = connection.execute(query.where(observations.c.project_id == project_id))
    return list(map(Group._make, rows))
