"""Promotions: a person's word that observations hold from some commit on, or everywhere."""

from __future__ import annotations

from sqlalchemy import Connection, select, update

from branchmem.core.anchors import Anchor
from branchmem.store import anchors, projects
from branchmem.store.models import observations
from branchmem.store.sql import one_of


def ids_on_branch(connection: Connection, project_id: int, branch: str) -> list[int]:
    query = select(observations.c.id).order_by(observations.c.id)
    on_branch = (observations.c.project_id == project_id, observations.c.branch == branch)
    return list(connection.scalars(query.where(*on_branch)))


def set_promotion(
    connection: Connection, project_id: int, ids: list[int], to: Anchor | None
) -> None:
    """Give the observations a second anchor or, with None, take it away."""
    projects.lock(connection, project_id)
    [anchor_id] = anchors.intern(connection, project_id, [to])
    chosen = one_of(connection, observations.c.id, ids)
    connection.execute(update(observations).where(chosen).values(promotion_id=anchor_id))
