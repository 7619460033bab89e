"""Erases observations from the store, its backups and the spool."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from branchmem.capture.drain import folders_of
from branchmem.capture.turns import EventFilter, erase_events
from branchmem.checkout import Checkout
from branchmem.core.errors import InputError, NotFoundError, StoreError
from branchmem.core.records import Filters
from branchmem.store import erase, projects
from branchmem.store.database import Database
from branchmem.store.engine import sqlite_path
from branchmem.store.erase import Doomed
from branchmem.store.projects import ProjectRef

_POSTGRESQL_RETAINS = (
    "PostgreSQL keeps deleted rows on disk until `VACUUM FULL`, and in its WAL, replicas and "
    "backups until those expire."
)
_READER_RETAINS = (
    "Another process is reading the store, so its files keep the old pages until that one ends."
)


@dataclass(frozen=True)
class Forgotten:
    """What `forget` erased or, in a dry run, would erase."""

    project: str
    ids: tuple[int, ...]
    # Captured events that were still waiting to be stored. A dry run does not count them.
    events: int = 0
    # Where copies may remain that are out of our reach.
    retained: str | None = None


def forget(
    checkout: Checkout,
    ids: Sequence[int],
    session: str | None,
    branch: str | None,
    before: datetime | None,
    whole_project: bool,
    dry_run: bool,
) -> Forgotten:
    """Erase the project's observations, on any branch, that meet every condition given."""
    narrowed = bool(ids) or (session, branch, before) != (None, None, None)
    if not narrowed and not whole_project:
        raise InputError(
            "say what to forget: ids, a session, a branch, an age or the whole project"
        )
    if narrowed and whole_project:
        raise InputError("the whole project leaves nothing to narrow; give it or the conditions")
    view = checkout.view()
    checkout.find(ids, view)
    database, project = checkout.database, view.project
    filters = Filters(
        sessions=() if session is None else (session,),
        branches=() if branch is None else (branch,),
        until=before,
        all=True,
    )
    with database.reading() as reading:
        projects.require(reading, project.name)

    # The spool goes first, so that no drain brings back what is erased below.
    spooled = EventFilter(project=project.name, folders=folders_of(checkout, project.name))
    events = 0
    if not dry_run and not ids:
        events = erase_events(replace(spooled, session=session, branch=branch, before=before))
    with database.reading() as reading:
        doomed = erase.choose(reading, project.id, ids, filters)
        if not doomed and not events and not dry_run:
            _check_names(checkout, project, filters)
    found = tuple(each.id for each in doomed)
    if dry_run:
        return Forgotten(project.name, found)
    if ids:
        events = _erase_sources(spooled, doomed)
    if not doomed and not whole_project:
        return Forgotten(project.name, found, events)
    retained = _erase(database, doomed, project.id if whole_project else None)
    return Forgotten(project.name, found, events, retained)


def _check_names(checkout: Checkout, project: ProjectRef, filters: Filters) -> None:
    """A mistyped name must not pass for a success."""
    for kind, names, alone in (
        ("session", filters.sessions, Filters(sessions=filters.sessions, all=True)),
        ("branch", filters.branches, Filters(branches=filters.branches, all=True)),
    ):
        with checkout.database.reading() as reading:
            if names and not erase.choose(reading, project.id, (), alone):
                raise NotFoundError(
                    f"{project.name} holds nothing from the {kind} {names[0]!r}; "
                    "`branchmem list --all --json` shows the names"
                )


def _erase_sources(spooled: EventFilter, doomed: Sequence[Doomed]) -> int:
    """A turn that was stored half-way keeps its prompt in the spool, for the rest of it."""
    by_time = sorted(doomed, key=lambda each: each.created_at)
    ends = {each.session: each.created_at for each in by_time if each.session}
    return sum(
        erase_events(replace(spooled, session=session, before=end + timedelta(milliseconds=1)))
        for session, end in ends.items()
    )


def _erase(database: Database, doomed: Sequence[Doomed], whole: int | None) -> str | None:
    path = sqlite_path(database.engine.url)
    # The store goes last: while it has the observations, a failure can be tried again.
    if path:
        erase.erase_in_backups(path, doomed, whole)
    with database.writing() as connection:
        erase.erase(connection, doomed, whole)
    if path is None:
        return _POSTGRESQL_RETAINS
    try:
        return None if erase.scrub(database) else _READER_RETAINS
    except StoreError as error:
        return f"Fragments may remain in the file until the next `forget`: {error}."
