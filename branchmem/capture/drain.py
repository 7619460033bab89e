"""Moves finished turns from the spool into the store, each exactly once."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import Timeout

from branchmem.capture import follow_ups, log, spool, switch, turns
from branchmem.capture.distil import Distilled, distil
from branchmem.capture.events import LOCATION, pause_turns, top_of
from branchmem.checkout import Checkout
from branchmem.core.errors import BranchmemError, GitError, NotFoundError, StoreError
from branchmem.core.limits import DAY
from branchmem.core.settings import home, setting
from branchmem.projects import identity
from branchmem.store.engine import resolve_url, shown
from branchmem.store.turns import drop_others, is_outage

if TYPE_CHECKING:
    from branchmem.capture.compression import Batch
    from branchmem.capture.spool import Event
    from branchmem.core.records import Draft
    from branchmem.store.database import Database

# In seconds: how long a read waits for another drain, and a turn for git to work again.
_WAIT = 5.0
_GIT_OUTAGE = 7 * DAY
_GONE = "gone"


@dataclass
class Drained:
    """What a drain did."""

    turns: int = 0
    observations: int = 0
    set_aside: int = 0
    # Why finished turns are still waiting, if any are.
    problem: str | None = None


def drain(
    database: Database,
    *,
    wait: float = _WAIT,
    timeout: float | None = None,
    unfinished: bool = False,
    retry: bool = False,
    adopt: bool = False,
) -> Drained:
    """Store every finished turn. What goes wrong is logged and reported, never raised.

    It waits `wait` seconds for another drain, and begins no turn after `timeout` seconds.
    """
    if database.name != shown(resolve_url(None)):
        # A store that a program opened for its own ends must not swallow the agents' turns.
        return Drained(problem="turns are stored only in the configured database")
    run = Drain(database, timeout)
    try:
        with turns.lock().acquire(wait if timeout is None else min(wait, timeout), 0.01):
            if retry:
                turns.restore()
            if adopt:
                turns.adopt()
            if unfinished:
                pause_turns()
            before = len(spool.names(spool.SET_ASIDE))
            run.store(turns.finished())
            run.result.set_aside = len(spool.names(spool.SET_ASIDE)) - before
    except Timeout:
        run.result.problem = "another drain is still running; try again in a moment"
    except (StoreError, OSError) as error:
        run.leave_waiting(error)
    run.finish()
    return run.result


class Drain:
    """One pass over sealed turns: `store` under the spool's lock, then `finish` outside it."""

    def __init__(self, database: Database, timeout: float | None = None) -> None:
        self.result = Drained()
        self._database = database
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._compression = _compression()
        # Each location's checkout, or why it has none. Git is not asked twice where it has failed.
        self._checkouts: dict[tuple[str | None, ...], Checkout | BranchmemError] = {}
        # The checkouts that were stored in, each with an event that was made there.
        self._stored_in: dict[Checkout, Event] = {}

    def store(self, sealed: Iterable[spool.SpoolFile]) -> None:
        for number, file in enumerate(sealed):
            if number and self._seconds_left() == 0:
                self.result.problem = "there was no time for all turns"
                return
            try:
                self._store_turn(turns.read(file))
            except Exception as error:
                if is_outage(error):
                    self.leave_waiting(error)
                    return
                if isinstance(error, GitError) and time.time() - file.time < _GIT_OUTAGE:
                    self.leave_waiting(error)
                else:
                    turns.set_aside(file, error)
        turns.sweep()

    def finish(self) -> None:
        """Learn about the new observations' commits while git has them, and start the model.

        The observations are safe already. If git fails, the next read says so and tries again.
        """
        for location in self._stored_in.values():
            self._survey(location)
        if self._compression:
            self._compression.hand_over()

    def _survey(self, location: Event) -> None:
        with suppress(BranchmemError, OSError):
            _open_checkout(location, self._database, self._seconds_left()).view()

    def leave_waiting(self, error: Exception) -> None:
        if self.result.problem != log.describe(error):
            self.result.problem = log.describe(error)
            log.failure("drain", error)

    def _store_turn(self, turn: turns.Turn) -> None:
        stored: list[tuple[Distilled, Checkout, int, str]] = []
        errors: list[Exception] = []
        # Version 0.2.0 left copies of a stored turn's events behind, for the rest of it.
        is_copy = all(event.get("stored") for event in turn.events)
        for piece in [] if is_copy else distil(self._within_reach(turn.events)):
            try:
                checkout, uid = self._checkout_of(piece.location), turn.uid + piece.key
                if id_ := self._store_piece(piece, checkout, uid):
                    stored.append((piece, checkout, id_, uid))
            except Exception as error:
                if is_outage(error):
                    raise
                errors.append(error)
        if errors:
            raise errors[0]
        if turn.went_on:
            session, ids = turn.events[0]["contentSessionId"], [each[2] for each in stored]
            with self._database.writing() as connection:
                drop_others(connection, session, turn.uid, ids)
        spool.remove(turn.file.name)
        self.result.turns += 1
        # Only now that no drain can take the turn again, so that a model is asked once.
        if self._compression:
            for each in stored:
                self._compression.add(*each)

    def _store_piece(self, piece: Distilled, checkout: Checkout, uid: str) -> int | None:
        project = checkout.project()
        # The hook cannot know a clone that was made since its project was switched off.
        if switch.is_off_in(checkout, project.name):
            return None
        if piece.errand and piece.draft.files_modified:
            self._survey(piece.location)  # which tells the edits that its commit has left out
        draft = replace(_anchored(piece, checkout), uid=uid)
        with self._database.writing() as connection:
            id_ = follow_ups.store(connection, project.id, piece, draft)
        self._stored_in[checkout] = piece.location
        self.result.observations += id_ is not None
        return id_

    def _within_reach(self, events: list[Event]) -> list[Event]:
        """The events, with any in a repository that is gone or unreadable moved to their neighbour.

        A scratch repository must not take the turn with it. If none is left, nothing is moved.
        """
        if len({event.get("repository") for event in events}) == 1:
            return events
        usable = [self._is_usable(event) for event in events]
        if not any(usable):
            return events
        neighbour, moved = events[usable.index(True)], []
        for event, is_usable in zip(events, usable, strict=True):
            neighbour = event if is_usable else neighbour
            location = {name: neighbour.get(name) for name in LOCATION}
            nothing: Event = {"edits": {}, "read": [], "commits": []}
            moved.append(event if is_usable else event | location | nothing)
        return moved

    def _is_usable(self, event: Event) -> bool:
        with suppress(GitError, NotFoundError):
            return bool(self._checkout_of(event))
        return False

    def _checkout_of(self, event: Event) -> Checkout:
        key = (event.get("project"), event.get("repository"), top_of(event))
        known = self._checkouts.get(key)
        # A worktree may be removed while a drain runs.
        if not known or (isinstance(known, Checkout) and key[1] and not known.cwd.is_dir()):
            try:
                known = _open_checkout(event, self._database)
                _ = known.repository  # which fails if git cannot read it
            except (GitError, NotFoundError) as error:
                known = error
            self._checkouts[key] = known
        if isinstance(known, BranchmemError):
            raise known
        return known

    def _seconds_left(self) -> float | None:
        return None if self._deadline is None else max(0, self._deadline - time.monotonic())


def _open_checkout(event: Event, database: Database, timeout: float | None = None) -> Checkout:
    """The checkout that an event was made in or, if that worktree is gone, its clone."""
    folder, project = _folder_of(event), event.get("project")
    if not project and not os.path.isdir(folder):
        if event.get("repository"):
            raise NotFoundError(f"{folder} is gone; put it back, and run `branchmem drain --retry`")
        project = identity.of_folder(database, Path(folder)).name
    checkout = Checkout(database, folder, timeout=timeout)
    # BRANCHMEM_PROJECT counts where the event was captured, and not where it is drained.
    checkout.project_name = project
    return checkout


def _folder_of(event: Event) -> str:
    repository: str | None = event.get("repository")
    if not repository:
        # A sender on another machine may name no folder, or one that means nothing here.
        return str(event["cwd"]) if os.path.isabs(event["cwd"]) else os.path.join(home(), _GONE)
    if _worktree_remains(event):
        return str(event["worktree"])
    if os.path.basename(repository) == ".git" and os.path.isdir(repository):
        return os.path.dirname(repository)
    return repository


def _worktree_remains(event: Event) -> bool:
    worktree = event.get("worktree") or ""
    return os.path.isdir(worktree) and switch.project_folder(worktree) == event["repository"]


def _anchored(piece: Distilled, checkout: Checkout) -> Draft:
    """A piece's draft, with its anchor."""
    failed = bool(piece.location.get("git_failed"))
    draft = checkout.anchor_captured(piece.draft, piece.edits, git_failed=failed)
    anchor = draft.anchor
    if not anchor or not anchor.origin or _worktree_remains(piece.location):
        return draft
    # The clone's main worktree only stands in for it, and must not take the work for its own.
    return replace(draft, anchor=anchor._replace(origin=replace(anchor.origin, worktree=_GONE)))


def _compression() -> Batch | None:
    if not setting("MODEL"):
        return None
    from branchmem.capture.compression import Batch

    return Batch()
