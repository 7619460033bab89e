"""The public functions on the store, which `Memory` is built on.

Each works in the caller's Session or Connection, and commits nothing.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from branchmem.core.anchors import Anchor
from branchmem.core.records import DEFAULT_TYPE, Draft, Filters, Observation
from branchmem.git.ancestry import resolve_ancestor_commits, resolve_visible_commit_shas
from branchmem.store import models, projects, read
from branchmem.store.dialect import one_of
from branchmem.store.projects import ProjectRef
from branchmem.store.selection import Selection

if TYPE_CHECKING:
    from sqlalchemy.orm import Session


def store_observation(
    session: Session | Connection,
    project: str,
    title: str | None = None,
    *,
    narrative: str | None = None,
    subtitle: str | None = None,
    type: str = DEFAULT_TYPE,
    facts: Sequence[str] = (),
    concepts: Sequence[str] = (),
    files_read: Sequence[str] = (),
    files_modified: Sequence[str] = (),
    lines_written: int | None = None,
    session_id: str | None = None,
    agent: str | None = None,
    author: str | None = None,
    branch: str | None = None,
    commit_sha: str | None = None,
    checkout: str | None = None,
    created_at: datetime | None = None,
    supersedes: int | None = None,
    anchor: Anchor | None = None,
) -> Observation:
    """The observation, stored in the project of that name, at `anchor` or else at `commit_sha`.

    The same content hash within 30 seconds, in one project and `checkout`, is stored once: the
    observation that is already there gains any new facts and files, and is returned.
    """
    from branchmem.store.write import write_observations  # which a read has no time to import

    draft = Draft(
        title=title,
        narrative=narrative,
        subtitle=subtitle,
        type=type,
        facts=facts,
        concepts=concepts,
        files_read=files_read,
        files_modified=files_modified,
        lines_written=lines_written,
        session=session_id,
        agent=agent,
        author=author,
        branch=branch,
        commit_sha=commit_sha,
        checkout=checkout,
        created_at=created_at,
        supersedes=supersedes,
        anchor=anchor,
    )
    connection = _connection(session)
    written = write_observations(connection, projects.ensure(connection, project).id, [draft])
    return get_observations_by_ids(session, written.ids)[0]


def get_observations_by_ids(
    session: Session | Connection,
    ids: Iterable[int],
    branch: str | Iterable[str] | None = None,
    commit_sha: str | Iterable[str] | None = None,
) -> list[Observation]:
    """Observations in the order of `ids`. A filter is a value or a list; [] matches nothing."""
    connection, columns = _connection(session), models.observations.c
    conditions = [
        one_of(connection, column, [wanted] if isinstance(wanted, str) else list(wanted))
        for column, wanted in ((columns.branch, branch), (columns.commit_sha, commit_sha))
        if wanted is not None
    ]
    return [stored.observation for stored in read.by_ids(connection, ids, *conditions)]


def get_unique_commit_shas_for_project(session: Session | Connection, project: str) -> list[str]:
    """The distinct, non-null `commit_sha` values of the project of that name."""
    return read.commits(_connection(session), project)


def get_visible_observations(
    session: Session | Connection, project: str, cwd: str | os.PathLike[str] = "."
) -> list[Observation]:
    """The project's observations at an ancestor of HEAD, or at no commit, newest first."""
    connection = _connection(session)
    found = projects.named(connection, project)
    if found is None:
        return []
    selection = by_ancestry(connection, found, cwd, Filters())
    return [stored.observation for stored in read.newest(connection, selection, None)]


def by_ancestry(
    connection: Connection,
    project: ProjectRef,
    cwd: str | os.PathLike[str],
    filters: Filters,
    tip: str | None = None,
) -> Selection:
    """The observations at an ancestor of `tip` (HEAD) or at no commit, whatever else is known."""
    commits = get_unique_commit_shas_for_project(connection, project.name)
    found = (
        resolve_ancestor_commits(tip, commits, cwd)
        if tip
        else resolve_visible_commit_shas(commits, cwd)
    )
    return Selection(project.id, filters, ancestors=None if found is None else frozenset(found))


def _connection(session: Session | Connection) -> Connection:
    return session if isinstance(session, Connection) else session.connection()
