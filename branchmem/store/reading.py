"""Reads observations, with the anchors that their verdicts need."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Row, Select, bindparam, func, select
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
_ANCHOR = ("id", "state", "commit_sha", "origin")

STORED: Select[Any] = select(
    *(observations.c[name] for name in (*_PLAIN, *_LISTS)),
    observations.c.supersedes_id,
    projects.c.name,
    sessions.c.name,
    *(t.c[name] for t in (anchors, _promotions) for name in _ANCHOR),
).select_from(
    observations.join(projects)
    .outerjoin(sessions, sessions.c.id == observations.c.session_id)
    .outerjoin(anchors, anchors.c.id == observations.c.anchor_id)
    .outerjoin(_promotions, _promotions.c.id == observations.c.promotion_id)
)
# Built once, since that takes longer than reading a page.
_BY_IDS = STORED.where(observations.c.id.in_(bindparam("ids", expanding=True)))
_PAGE = 500
NEWEST_FIRST = (observations.c.created_at.desc(), observations.c.id.desc())


def to_stored(row: Row[Any]) -> Stored:
    """One row of STORED."""
    *content, supersedes, project, session = row[: len(row) - 2 * len(_ANCHOR)]
    anchoring = list(row)[-2 * len(_ANCHOR) :]
    anchor, promotion = anchoring[: len(_ANCHOR)], anchoring[len(_ANCHOR) :]
    fields: dict[str, Any] = dict(zip((*_PLAIN, *_LISTS), content, strict=True))
    fields |= {name: tuple(fields[name]) for name in _LISTS}
    observation = Observation(
        **fields,
        supersedes=supersedes,
        project=project,
        session=session,
        promoted=bool(promotion[0]),
    )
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
    if conditions or len(wanted) > _PAGE:
        query = STORED.where(one_of(session, observations.c.id, wanted), *conditions)
        rows = session.execute(query)
    else:
        rows = session.execute(_BY_IDS, {"ids": list(wanted)})
    found = {row[0]: to_stored(row) for row in rows}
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
