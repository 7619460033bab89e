"""Reads observations: lists, pages and neighbours, with the anchors that their verdicts need."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    Connection,
    Integer,
    Row,
    Select,
    bindparam,
    exists,
    func,
    select,
    tuple_,
    union_all,
)

from branchmem.core.anchors import Anchor
from branchmem.core.records import LIST_FIELDS, Observation
from branchmem.store import by_file
from branchmem.store.dialect import MAX_ID, built_once, count_up_to
from branchmem.store.evidence import from_columns
from branchmem.store.models import (
    anchors,
    clones,
    fingerprints,
    observations,
    projects,
    sessions,
)
from branchmem.store.selection import Condition, Selection


class Stored(NamedTuple):
    """An observation as the store has it, before any checkout has judged it."""

    observation: Observation
    anchor: Anchor | None
    promotion: Anchor | None
    # Whether another supersedes it, on whichever branch.
    has_successor: bool


class Group(NamedTuple):
    """The observations of one branch name that share a verdict."""

    branch: str | None
    anchor_id: int | None
    promotion_id: int | None
    size: int
    last_at: datetime


_c = observations.c
_promotions = anchors.alias("promotions")
_successors = observations.alias("later")
_PLAIN = ("id", "type", "title", "subtitle", "narrative", "branch", "commit_sha", "created_at")
_CREDITS = ("agent", "author", "writer")
_ANCHOR = ("id", "state", "commit_sha", "origin")
# The fields of an Observation, in the order of STORED's columns. The rest of a Stored follows.
_FIELDS = (*_PLAIN, *_CREDITS, *LIST_FIELDS, "supersedes", "project", "session")

STORED: Select[Any] = select(
    *(_c[name] for name in (*_PLAIN, *_CREDITS, *LIST_FIELDS)),
    _c.supersedes_id,
    projects.c.name,
    sessions.c.name,
    *(table.c[name] for table in (anchors, _promotions) for name in _ANCHOR),
    exists().where(_successors.c.supersedes_id == _c.id),
).select_from(
    observations.join(projects)
    .outerjoin(sessions, sessions.c.id == _c.session_id)
    .outerjoin(anchors, anchors.c.id == _c.anchor_id)
    .outerjoin(_promotions, _promotions.c.id == _c.promotion_id)
)
NEWEST_FIRST = (_c.created_at.desc(), _c.id.desc())

_PAGE = 500  # ids, that one statement takes
_BUSY = 1_000  # observations of one branch
_OF_PROJECT = _c.project_id == bindparam("project")
_IDS = bindparam("ids", type_=Integer, expanding=True)
_IS_PAST = tuple_(_c.created_at, _c.id) < tuple_(
    bindparam("at", type_=_c.created_at.type), bindparam("id", type_=Integer)
)
_BY_IDS = STORED.where(_c.id.in_(_IDS))
_SUCCESSORS = STORED.where(_c.supersedes_id.in_(_IDS))


def to_stored(row: Row[Any]) -> Stored:
    """One row of STORED."""
    fields: dict[str, Any] = dict(zip(_FIELDS, row, strict=False))
    for name in LIST_FIELDS:
        fields[name] = tuple(fields[name])
    *both, has_successor = row[len(_FIELDS) :]
    anchor, promotion = both[: len(_ANCHOR)], both[len(_ANCHOR) :]
    return Stored(
        Observation(**fields, promoted=bool(promotion[0])),
        from_columns(*anchor) if anchor[0] else None,
        from_columns(*promotion) if promotion[0] else None,
        has_successor,
    )


def read(connection: Connection, query: Select[Any], **values: object) -> list[Stored]:
    """The rows of a query that is STORED, narrowed."""
    return list(map(to_stored, connection.execute(query, values).all()))


def newest(connection: Connection, selection: Selection, limit: int | None) -> list[Stored]:
    limit = limit and min(limit, MAX_ID)
    if limit and selection.filters.files:
        ids = by_file.newest_ids(connection, selection, limit)
        if ids is not None:
            return by_ids(connection, ids)
    return read(connection, _newest(connection, selection, limit))


@built_once
def _newest(
    connection: Connection, selection: Selection, limit: int | None, *more: Condition
) -> Select[Any]:
    # Where the filters take a sort, it is of ids, and only those of the page are read whole.
    ids = select(_c.id).where(*selection.conditions(connection), *more)
    page = ids.order_by(*NEWEST_FIRST).limit(limit).correlate(None)
    return STORED.where(_c.id.in_(page)).order_by(*NEWEST_FIRST)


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


def ids_after(connection: Connection, selection: Selection, last_id: int) -> list[int]:
    """The selected ids above `last_id`, the highest first."""
    selected = selection.as_test(connection)
    query = select(_c.id).where(_c.id > last_id, selected)
    return list(connection.scalars(query.order_by(_c.id.desc())))


def count(connection: Connection, conditions: Iterable[Condition]) -> int:
    return connection.scalar(select(func.count()).select_from(observations).where(*conditions)) or 0


def commits(connection: Connection, project: str) -> list[str]:
    """The distinct commits that the observations of the project of that name were stored at."""
    commit = _c.commit_sha
    query = select(commit).distinct().join(projects).where(projects.c.name == project)
    return list(connection.scalars(query.where(commit.is_not(None))))


def has_any(connection: Connection, selection: Selection) -> bool:
    return bool(connection.scalar(select(exists().where(*selection.conditions(connection)))))


def types(connection: Connection, project_id: int) -> list[str]:
    """The distinct types of a project's observations, in order."""
    query = select(_c.type).distinct().where(_c.project_id == project_id)
    return sorted(connection.scalars(query))


def groups(connection: Connection, project_id: int) -> list[Group]:
    key = (_c.branch, _c.anchor_id, _c.promotion_id)
    query = select(*key, func.count(), func.max(_c.created_at)).group_by(*key)
    rows = connection.execute(query.where(_c.project_id == project_id)).all()
    return list(map(Group._make, rows))


def count_by_branch(connection: Connection, selection: Selection) -> dict[str | None, int]:
    query = select(_c.branch, func.count()).where(*selection.conditions(connection))
    return dict(connection.execute(query.group_by(_c.branch)).all())


def around(
    connection: Connection, selection: Selection, centre: Observation, before: int, after: int
) -> list[Stored]:
    """The nearest selected observations on each side of `centre`, in no order."""
    query = _around(connection, selection, min(before, MAX_ID), min(after, MAX_ID))
    return read(connection, query, at=centre.created_at, centre=centre.id)


@built_once
def _around(connection: Connection, selection: Selection, before: int, after: int) -> Select[Any]:
    time, id_ = _c.created_at, _c.id
    at, centre = bindparam("at", type_=time.type), bindparam("centre", type_=Integer)
    selected = select(id_).where(*selection.conditions(connection))
    earlier = selected.where(time <= at, (time < at) | (id_ < centre))
    later = selected.where(time >= at, (time > at) | (id_ > centre))
    sides = earlier.order_by(*NEWEST_FIRST).limit(before), later.order_by(time, id_).limit(after)
    return STORED.where(id_.in_(union_all(*(select(side.subquery()) for side in sides))))


def clone_paths(connection: Connection, project_id: int, machine: str) -> dict[str, str]:
    """The folder of each of a project's clones on a machine, by the clone's id."""
    here = (clones.c.project_id == project_id, clones.c.machine == machine)
    return dict(connection.execute(select(clones.c.id, clones.c.path).where(*here)).all())


def projects_by_use(connection: Connection) -> list[tuple[int, str, datetime | None]]:
    """Each project's id, name and newest observation's time, the most recently used first."""
    last = select(func.max(_c.created_at)).where(_c.project_id == projects.c.id).scalar_subquery()
    query = select(projects.c.id, projects.c.name, last).order_by(last.desc().nulls_last())
    return list(connection.execute(query))


def page(
    connection: Connection, selection: Selection, limit: int, after: tuple[datetime, int] | None
) -> list[Stored]:
    """Newest first, from just past the observation with the time and id `after`."""
    if after is None:
        return newest(connection, selection, limit)
    return read(
        connection, _newest(connection, selection, limit, _IS_PAST), at=after[0], id=after[1]
    )


def newest_on(
    connection: Connection, project_id: int, branch: str | None, limit: int, until: datetime
) -> list[Stored]:
    """A branch's newest up to a time, oldest first."""
    values = {"project": project_id, "branch": branch, "until": until, "limit": limit}
    is_busy = connection.scalar(_size_of(connection, branch is None), values) == _BUSY
    ids = connection.scalars(_newest_on(connection, branch is None, is_busy), values).all()
    return by_ids(connection, ids[::-1])


def _on_branch(is_none: bool) -> Condition:
    return _c.branch.is_(None) if is_none else _c.branch == bindparam("branch")


@built_once
def _size_of(connection: Connection, is_none: bool) -> Select[Any]:
    return select(count_up_to(_BUSY, select(_c.id).where(_on_branch(is_none), _OF_PROJECT)))


@built_once
def _newest_on(connection: Connection, is_none: bool, is_busy: bool) -> Select[Any]:
    """A busy branch is read by time. For a small, old one that index would be read to its end."""
    own = select(_c.id, _c.created_at).where(_OF_PROJECT)
    if is_busy:
        rows = own.where(_on_branch(is_none).is_(True)).subquery()
    else:  # with an offset, neither database merges the two queries
        rows = own.where(_on_branch(is_none)).offset(0).subquery()
    query = select(rows.c.id).where(rows.c.created_at <= bindparam("until"))
    query = query.order_by(rows.c.created_at.desc(), rows.c.id.desc())
    return query.limit(bindparam("limit", type_=Integer))


def recorded_parents(connection: Connection, project_id: int) -> dict[str, str]:
    """A parent of each fingerprinted commit, which git itself may have collected since."""
    query = select(fingerprints.c.commit_sha, fingerprints.c.parent_sha)
    rows = connection.execute(query.where(fingerprints.c.project_id == project_id))
    return {row.commit_sha: row.parent_sha for row in rows}


_LAST_ID = select(_c.id).where(_OF_PROJECT.is_(True)).order_by(_c.id.desc()).limit(1)


def last_id(connection: Connection, project_id: int) -> int:
    """The project's newest id. Any other change than an addition renews its stamp."""
    return connection.scalar(_LAST_ID, {"project": project_id}) or 0
