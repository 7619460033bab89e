"""Erases observations from the store, its backups and the spool."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from branchmem import sync
from branchmem.capture import last_briefing, sessions, spool, turns
from branchmem.capture.switch import folders_of
from branchmem.checkout import Checkout
from branchmem.core.errors import InputError, NotFoundError
from branchmem.core.records import Filters, in_utc
from branchmem.store import erase, projects
from branchmem.store.erase import Chosen
from branchmem.store.projects import ProjectRef
from branchmem.visibility import cache

if TYPE_CHECKING:
    from branchmem.capture.spool import Event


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
    # A project is stored with its first turn, which may be the very thing to forget.
    if project.id == projects.NO_PROJECT and not _waiting_sessions(checkout, project.name):
        with database.reading() as reading:
            projects.require(reading, project.name)

    # The spool goes first, so that no drain brings back what is erased below.
    events = 0
    if not dry_run and not ids:
        events = _erase_events(checkout, project.name, session, branch, before)
    with database.reading() as reading:
        chosen = erase.choose(reading, project.id, ids, filters)
        if not chosen and not events and not dry_run:
            _check_names(checkout, project, filters)
    found = tuple(each.id for each in chosen)
    if dry_run:
        return Forgotten(project.name, found)
    _erase_copies(chosen)
    if session and not (ids or branch or before):
        spool.exclude(session)  # a backfill would bring the turns of it that were never stored
    if not chosen and (not whole_project or project.id == projects.NO_PROJECT):
        return Forgotten(project.name, found, events)
    # Before the project is gone, by which its remote is found.
    on_remote = sync.erase_copies(checkout, project)
    in_store = erase.purge(database, chosen, project.id if whole_project else None)
    retained = " ".join(filter(None, [in_store, on_remote])) or None
    last_briefing.erase_all()
    cache.erase_all()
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


def _erase_events(
    checkout: Checkout,
    project: str,
    session: str | None,
    branch: str | None,
    before: datetime | None,
) -> int:
    """Erase the project's waiting and set-aside events that meet every condition given."""
    folders = folders_of(checkout, project)
    until = in_utc(before).timestamp() if before else float("inf")

    # What these did in a repository that is gone would be stored with the rest of their turn.
    sessions = _waiting_sessions(checkout, project)

    def is_chosen(event: Event) -> bool:
        name, repository = event["contentSessionId"], event.get("repository")
        is_gone = repository and not event.get("project") and not os.path.isdir(repository)
        return (
            session in (None, name)
            and branch in (None, event.get("branch"))
            and event["time"] < until
            and (
                _is_in(event, project, folders)
                or bool(is_gone and (name in sessions or name == session))
            )
        )

    def may_be_chosen(path: str) -> bool:
        """A damaged file would never be stored, so when in doubt it goes."""
        return (session is None or spool.key(session) in path) and os.path.getmtime(path) < until

    return turns.erase(is_chosen, may_be_chosen)


def _waiting_sessions(checkout: Checkout, project: str) -> set[str]:
    folders = folders_of(checkout, project)
    return {e["contentSessionId"] for e in turns.waiting_events() if _is_in(e, project, folders)}


def _is_in(event: Event, project: str, folders: Collection[str]) -> bool:
    if event.get("project"):
        return bool(event["project"] == project)
    return (event.get("repository") or event["cwd"]) in folders


def _erase_copies(chosen: Sequence[Chosen]) -> None:
    """A stored turn is kept in the home for a while, in case it goes on."""
    times = defaultdict(list)
    for each in chosen:
        if each.session:
            times[each.session].append(each.created_at.timestamp())
    if times:
        turns.erase_copies(times)
    for session in times:
        sessions.erase_words(session)
