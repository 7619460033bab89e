"""The store's public functions. Each works in the caller's session, and commits nothing."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlalchemy.orm import Session

from branchmem.core.records import DEFAULT_TYPE, Draft, Observation
from branchmem.store import models, projects, reading
from branchmem.store.sql import one_of
from branchmem.store.writing import write_observations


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
    return [stored.observation for stored in reading.by_ids(connection, ids, *conditions)]


def get_unique_commit_shas_for_project(session: Session, project: str) -> list[str]:
    """The distinct, non-null `commit_sha` values of the project of that name."""
    return reading.commits(session.connection(), project)
