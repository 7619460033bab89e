"""Imported projects that are known by a folder name alone, and wait for their checkout."""

from __future__ import annotations

from typing import NamedTuple

from sqlalchemy import Connection, select

from branchmem.store import projects
from branchmem.store.models import observation_files, observations, project_keys
from branchmem.store.projects import ProjectRef

MARK = "waiting:"
# A range of letters, because collations disagree about punctuation.
_MARKED = select(project_keys).where(project_keys.c.key > "waiting", project_keys.c.key < "waitinh")


class Waiting(NamedTuple):
    folder: str
    project: ProjectRef

    @property
    def mark(self) -> str:
        return MARK + self.folder


def marked(connection: Connection) -> list[Waiting]:
    return sorted(
        Waiting(key.removeprefix(MARK), project)
        for key, project_id in connection.execute(_MARKED).all()
        if (project := projects.with_id(connection, project_id))
    )


def newest_commits(connection: Connection, project_id: int, limit: int) -> list[str]:
    commit = observations.c.commit_sha
    query = select(commit).where(observations.c.project_id == project_id, commit.is_not(None))
    newest = query.order_by(observations.c.created_at.desc()).limit(limit)
    return sorted(set(connection.scalars(newest)))


def newest_paths(connection: Connection, project_id: int, limit: int) -> list[str]:
    query = select(observation_files.c.path).join(observations)
    newest = query.order_by(observations.c.created_at.desc()).limit(limit)
    return sorted(set(connection.scalars(newest.where(observations.c.project_id == project_id))))
