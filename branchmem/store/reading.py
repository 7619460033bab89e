"""Reads observations, with the anchors that their verdicts need."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Row, Select, func, select
from sqlalchemy.orm import Session

from branchmem.core.anchors import Anchor
from branchmem.core.records import Observation
from branchmem.store.anchors import from_columns
from branchmem.store.models import anchors, observations, projects, sessions
from branchmem.store.selection import Condition, Selection
from branchmem.store.sql import MAX_ID, one_of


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
_PLAIN = (
    "id",
    "type",
    "title",
    "subtitle",
    "narrative",
    "branch",
    "commit_sha",
    "created_at",
    "agent",
    "author",
)
_LISTS = ("facts", "concepts", "files_read", "files_modified")

STORED: Select[Any] = select(
    *(observations.c[name] for name in (*_PLAIN, *_LISTS)),
    observations.c.supersedes_id,
    projects.c.name,
    sessions.c.name,
    *(
        t.c[name]
        for t in (anchors, _promotions)
        for name in ("id", "state", "commit_sha", "origin")
    ),
).select_from(
    observations.join(projects)
    .outerjoin(sessions, sessions.c.id == observations.c.session_id)
    .outerjoin(anchors, anchors.c.id == observations.c.anchor_id)
    .outerjoin(_promotions, _promotions.c.id == observations.c.promotion_id)
)
NEWEST_FIRST = (observations.c.created_at.desc(), observations.c.id.desc())


def to_stored(row: Row[Any]) -> Stored:
    """One row of STORED."""
    values = iter(row)
    observation = Observation(
        **dict(zip(_PLAIN, values, strict=False)),
        **{name: tuple(next(values)) for name in _LISTS},  # type: ignore[arg-type]
        supersedes=next(values),
        project=next(values),
        session=next(values),
    )
    rest = list(values)
    anchor, promotion = rest[:4], rest[4:]
    return Stored(
        observation,
        from_columns(*anchor) if anchor[0] else None,
        from_columns(*promotion) if promotion[0] else None,
    )


def newest(session: Session, selection: Selection, limit: int | None) -> list[Stored]:
    query = STORED.where(*selection.conditions(session)).order_by(*NEWEST_FIRST)
    return list(map(to_stored, session.execute(query.limit(limit and min(limit, MAX_ID)))))


def by_ids(session: Session, ids: Iterable[int], *conditions: Condition) -> list[Stored]:
    """Those of `ids` that exist and meet the conditions, in the order given."""
    wanted = dict.fromkeys(id_ for id_ in ids if 0 < id_ <= MAX_ID)
    query = STORED.where(one_of(session, observations.c.id, wanted), *conditions)
    found = {row[0]: to_stored(row) for row in session.execute(query)}
    return [found[id_] for id_ in wanted if id_ in found]


def successors(session: Session, ids: Collection[int]) -> list[Stored]:
    """The observations that supersede one of `ids`."""
    query = STORED.where(one_of(session, observations.c.supersedes_id, ids))
    return list(map(to_stored, session.execute(query)))


def count(session: Session, conditions: Iterable[Condition]) -> int:
    return session.scalar(select(func.count()).select_from(observations).where(*conditions)) or 0


def groups(session: Session, project_id: int) -> list[Group]:
    key = (observations.c.branch, observations.c.anchor_id, observations.c.promotion_id)
    query = select(*key, func.count(), func.max(observations.c.created_at)).group_by(*key)
    rows = session.execute(query.where(observations.c.project_id == project_id))
    return list(map(Group._make, rows))
