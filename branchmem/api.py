"""The public functions on the store. Each works in the caller's session, and commits nothing."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from branchmem.checkout import by_ancestry
from branchmem.core.records import DEFAULT_TYPE, Draft, Filters, Observation
from branchmem.store import models, projects, read
from branchmem.store.dialect import one_of
from branchmem.store.write import write_observations

if TYPE_CHECKING:
    from sqlalchemy.orm import Session


def store_observation(
    session: Session,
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
    session_id: str | None = None,
    agent: str | None = None,
    author: str | None = None,
    branch: str | None = None,
    commit_sha: str | None = None,
    checkout: str | None = None,
    created_at: datetime | None = None,
) -> Observation:
    """Store an observation in the project of that name, anchored at `commit_sha`.

    The same content hash within 30 seconds, in one project and `checkout`, is stored once, and
    the observation that is already there is returned.
    """
    draft = Draft(
        title=title,
        narrative=narrative,
        subtitle=subtitle,
        type=type,
        facts=facts,
        concepts=concepts,
        files_read=files_read,
        files_modified=files_modified,
        session=session_id,
        agent=agent,
        author=author,
        branch=branch,
        commit_sha=commit_sha,
        checkout=checkout,
        created_at=created_at,
    )
    connection = session.connection()
    written = write_observations(connection, projects.ensure(connection, project).id, [draft])
    return get_observations_by_ids(session, written.ids)[0]


def get_observations_by_ids(
    session: Session,
    ids: Iterable[int],
    branch: str | Iterable[str] | None = None,
    commit_sha: str | Iterable[str] | None = None,
) -> list[Observation]:
    """Observations in the order of `ids`. A filter is a value or a list; [] matches nothing."""
    connection, columns = session.connection(), models.observations.c
    conditions = [
        one_of(connection, column, [wanted] if isinstance(wanted, str) else list(wanted))
        for column, wanted in ((columns.branch, branch), (columns.commit_sha, commit_sha))
        if wanted is not None
    ]
    return [stored.observation for stored in read.by_ids(connection, ids, *conditions)]


def get_unique_commit_shas_for_project(session: Session, project: str) -> list[str]:
    """The distinct, non-null `commit_sha` values of the project of that name."""
    return read.commits(session.connection(), project)


def get_visible_observations(
    session: Session, project: str, cwd: str | os.PathLike[str] = "."
) -> list[Observation]:
    """The project's observations at an ancestor of HEAD, or at no commit, newest first."""
    connection = session.connection()
    found = projects.named(connection, project)
    if found is None:
        return []
    selection = by_ancestry(connection, found, cwd, Filters())
    return [stored.observation for stored in read.newest(connection, selection, None)]
