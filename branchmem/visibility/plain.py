"""Visibility by plain ancestry, which knows nothing of squashes or uncommitted work."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from branchmem.core.records import Filters, Observation
from branchmem.git.ancestry import resolve_visible_commit_shas
from branchmem.store import projects, reading
from branchmem.store.projects import ProjectRef
from branchmem.store.selection import Selection

if TYPE_CHECKING:
    from sqlalchemy.orm import Session


def get_visible_observations(
    session: Session, project: str, cwd: str | os.PathLike[str] = "."
) -> list[Observation]:
    """The project's observations at an ancestor of HEAD, or at no commit, newest first."""
    connection = session.connection()
    found = projects.named(connection, project)
    if found is None:
        return []
    selection = by_ancestry(connection, found, cwd, Filters())
    return [stored.observation for stored in reading.newest(connection, selection, None)]


def by_ancestry(
    connection: Connection, project: ProjectRef, cwd: str | os.PathLike[str], filters: Filters
) -> Selection:
    commits = reading.commits(connection, project.name)
    found = resolve_visible_commit_shas(commits, cwd)
    return Selection(project.id, filters, ancestors=None if found is None else frozenset(found))
