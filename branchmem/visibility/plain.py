"""Visibility by plain ancestry, which knows nothing of squashes or uncommitted work."""

from __future__ import annotations

import os

from sqlalchemy.orm import Session

from branchmem.core.records import Filters, Observation
from branchmem.git.ancestry import resolve_visible_commit_shas
from branchmem.store import projects, reading
from branchmem.store.observations import get_unique_commit_shas_for_project
from branchmem.store.projects import ProjectRef
from branchmem.store.selection import Selection


def get_visible_observations(
    session: Session, project: str, cwd: str | os.PathLike[str] = "."
) -> list[Observation]:
    """The project's observations at an ancestor of HEAD, or at no commit, newest first."""
    found = projects.named(session, project)
    if found is None:
        return []
    selection = by_ancestry(session, found, cwd, Filters())
    return [stored.observation for stored in reading.newest(session, selection, None)]


def by_ancestry(
    session: Session, project: ProjectRef, cwd: str | os.PathLike[str], filters: Filters
) -> Selection:
    commits = get_unique_commit_shas_for_project(session, project.name)
    found = resolve_visible_commit_shas(commits, cwd)
    return Selection(project.id, filters, ancestors=None if found is None else frozenset(found))
