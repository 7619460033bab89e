"""Reads all that a store holds, as of one moment, for an export."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, exists, select, text

from branchmem.core.anchors import Link, Step
from branchmem.store import evidence
from branchmem.store.models import clones, observations, project_keys, projects, sessions
from branchmem.store.projects import Clone, ProjectRef
from branchmem.store.reading import STORED, Stored, to_stored
from branchmem.store.sql import is_sqlite

_PAGE = 500


class ProjectDump(NamedTuple):
    """A project, less its sessions and observations."""

    name: str
    keys: Sequence[str]
    clones: Sequence[Clone]
    links: Sequence[Link]
    steps: Sequence[Step]


class SessionStart(NamedTuple):
    agent: str | None
    started_at: datetime


class ObservationDump(NamedTuple):
    stored: Stored
    uid: str | None
    checkout: str | None
    session: SessionStart | None


def hold_snapshot(connection: Connection) -> None:
    """Make a new connection blind to what others write from now on. They do not wait for it."""
    if is_sqlite(connection):
        connection.execute(text("BEGIN"))
    else:
        connection.execution_options(isolation_level="REPEATABLE READ")


def each_observation(connection: Connection, project_id: int | None) -> Iterator[ObservationDump]:
    """In the order of their ids."""
    more = (observations.c.uid, observations.c.checkout, sessions.c.agent, sessions.c.started_at)
    labelled = [column.label(None) for column in more]
    query = STORED.with_only_columns(*STORED.selected_columns, *labelled)
    if project_id is not None:
        # With the sum, SQLite walks the table in order, where by index it would sort every row.
        query = query.where(observations.c.project_id + 0 == project_id)
    rows = connection.execute(query.order_by(observations.c.id).execution_options(yield_per=_PAGE))
    for row in rows:
        uid, checkout, agent, started_at = row[-4:]
        start = started_at and SessionStart(agent, started_at)
        yield ObservationDump(to_stored(row[:-4]), uid, checkout, start)  # type: ignore[arg-type]


def empty_projects(connection: Connection) -> list[ProjectRef]:
    query = select(projects).where(~exists().where(observations.c.project_id == projects.c.id))
    return [ProjectRef(*row) for row in connection.execute(query.order_by(projects.c.name))]


def keys_of(connection: Connection, project_id: int) -> list[str]:
    query = select(project_keys.c.key).where(project_keys.c.project_id == project_id)
    return sorted(connection.scalars(query))


def dump_project(connection: Connection, project: ProjectRef) -> ProjectDump:
    its_clones = connection.execute(select(clones).where(clones.c.project_id == project.id))
    return ProjectDump(
        project.name,
        keys_of(connection, project.id),
        sorted(Clone(*row) for row in its_clones),
        evidence.links_of(connection, project.id),
        sorted(evidence.steps_of(connection, project.id), key=lambda step: step[:2]),
    )
