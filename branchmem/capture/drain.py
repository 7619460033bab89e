"""Moves finished turns from the spool into the store, each exactly once."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from branchmem import projects
from branchmem.capture import log, spool
from branchmem.capture import turns as sealing
from branchmem.capture.distil import Distilled, distil
from branchmem.capture.events import project_folder, switch, switched_off, top_of
from branchmem.capture.turns import SpoolLock
from branchmem.checkout import Checkout
from branchmem.core.anchors import Anchor, State
from branchmem.core.errors import BranchmemError, GitError, NotFoundError, StoreError
from branchmem.core.settings import home, setting
from branchmem.projects import identity
from branchmem.store.engine import resolve_url, shown
from branchmem.store.write import write_observations

if TYPE_CHECKING:
    from branchmem.capture.compression import Batch
    from branchmem.capture.distil import Distilled
    from branchmem.capture.spool import Event
    from branchmem.checkout import Checkout
    from branchmem.core.records import Draft
    from branchmem.store.database import Database

_GONE = "gone"
# By the monotonic clock, when a drain on this thread is to begin no further turn.
drain_deadline: ContextVar[float | None] = ContextVar("drain_deadline", default=None)


def checkout_of(event: Event, database: Database, patience: float | None = None) -> Checkout:
    """The checkout that an event was made in, as near as it can be found now."""
    folder, project = _where_made(event), event.get("project")
    if not project and not os.path.isdir(folder):
        if event.get("repository"):
            raise NotFoundError(f"{folder} is gone; put it back, and run `branchmem drain --retry`")
        project = identity.of_folder(database, Path(folder)).name
    checkout = Checkout(database, folder, patience=patience)
    # BRANCHMEM_PROJECT counts where the event was captured, and not where it is drained.
    checkout.project_name = project
    return checkout


def placed(piece: Distilled, checkout: Checkout) -> Draft:
    """A piece's plain draft, with its anchor."""
    draft = checkout.anchor_captured(
        piece.draft, piece.edits, git_failed=bool(piece.place.get("git_failed"))
    )
    anchor = draft.anchor
    if not anchor or not anchor.origin or _worktree_remains(piece.place):
        return draft
    if piece.closing_commit and anchor.state is State.AHEAD:
        # The reflog that would lead to the commit went with the worktree.
        return replace(draft, anchor=Anchor(State.COMMITTED, piece.closing_commit))
    # The clone's main worktree only stands in for it, and must not take the work for its own.
    return replace(draft, anchor=anchor._replace(origin=replace(anchor.origin, worktree=_GONE)))


def switch_project(checkout: Checkout, *, on: bool) -> str:
    """Switch capture for a checkout's project, and give its name."""
    name = checkout.project_name or checkout.project().name
    switch(name, folders_of(checkout, name), on=on)
    return name


def folders_of(checkout: Checkout, project: str) -> set[str]:
    """The project folders by which the hook knows a checkout's project, on this machine."""
    known = projects.summaries(checkout.database)
    clones = [path for each in known if each.name == project for path in each.paths]
    here = [] if checkout.project_name else [str(checkout.cwd)]
    return {project_folder(folder) for folder in (*clones, *here)}


def _where_made(event: Event) -> str:
    """Where an event was made or, if that worktree is gone, the clone that it belonged to."""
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
    return os.path.isdir(worktree) and project_folder(worktree) == event["repository"]


# Seconds that a read waits for another process's drain, and that a turn waits for git to mend.
BRIEFLY = 5.0
_GIT_OUTAGE = 7 * 24 * 60 * 60


@dataclass
class Drained:
    """What a drain did."""

    turns: int = 0
    observations: int = 0
    set_aside: int = 0
    # Why finished turns are still waiting, if any are.
    problem: str | None = None


def drain(database: Database, *, wait: float = BRIEFLY) -> Drained:
    """Store every finished turn. What goes wrong is logged and reported, never raised.

    `wait` is how long to wait for another drain. In a start hook there is less time for both.
    """
    if database.name != shown(resolve_url(None)):
        # A store that a program opened for its own ends must not swallow the agents' turns.
        return Drained(problem="turns are stored only in the configured database")
    run, patience = _Drain(database), _seconds_left()
    try:
        with SpoolLock(wait if patience is None else min(wait, patience)) as locked:
            if locked:
                run.store_all()
            else:
                run.result.problem = "another drain is still running; try again in a moment"
    except (StoreError, OSError) as error:
        run.leave_waiting(error)
    run.learn()
    if run.compression:
        run.compression.hand_over()
    return run.result


class _Drain:
    def __init__(self, database: Database) -> None:
        self.result = Drained()
        self.compression = _compression()
        self._database = database
        # Folders where git has failed, which is not asked again in this drain.
        self._unreadable: set[str] = set()
        self._checkouts: dict[tuple[str | None, ...], Checkout] = {}
        # Those that were stored in, each with an event that leads there.
        self._stored_in: dict[Checkout, Event] = {}

    def store_all(self) -> None:
        set_aside = len(spool.names(spool.SET_ASIDE))
        try:
            for turn in _turns():
                self._take(turn)
                if _seconds_left() == 0:
                    if spool.has_finished_turns():
                        self.result.problem = "there was no time for all turns"
                    return
            sealing.sweep()
        finally:
            self.result.set_aside = len(spool.names(spool.SET_ASIDE)) - set_aside

    def learn(self) -> None:
        """Learn about the new observations' commits while git has them, once for each checkout.

        They are safe already. If this fails, the next read says so and tries again.
        """
        for place in self._stored_in.values():
            with suppress(BranchmemError, OSError):
                checkout_of(place, self._database, _seconds_left()).view()

    def leave_waiting(self, error: Exception) -> None:
        self.result.problem = log.describe(error)
        log.failure("drain", error)

    def _take(self, turn: spool.Entry) -> None:
        try:
            pieces = distil(sealing.events_in(spool.read(turn.name)))
            if any(piece.place["cwd"] in self._unreadable for piece in pieces):
                return
            stored = []
            for number, piece in enumerate(pieces):
                stored += self._store(piece, f"turn:{turn.stamp}:{number}")
        except StoreError:
            raise  # every other turn would meet the same
        except GitError as error:
            self._unreadable.add(piece.place["cwd"])
            if time.time() - turn.time < _GIT_OUTAGE:
                self.leave_waiting(error)
            else:
                sealing.set_aside(turn, error)
        except Exception as error:
            sealing.set_aside(turn, error)
        else:
            spool.remove(turn.name)
            self.result.turns += 1
            # Only now that no drain can take the turn again, so that a model is asked once.
            if self.compression:
                for each in stored:
                    self.compression.add(*each)

    def _store(self, piece: Distilled, uid: str) -> list[tuple[Distilled, Checkout, int, str]]:
        checkout = self._checkout_of(piece.place)
        project = checkout.project()
        # The hook cannot know a clone that was made since its project was switched off.
        if project.name in switched_off():
            return []
        draft = replace(placed(piece, checkout), uid=uid)
        with self._database.writing() as connection:
            [id] = write_observations(connection, project.id, [draft]).ids
        self._stored_in[checkout] = piece.place
        self.result.observations += 1
        return [(piece, checkout, id, uid)]

    def _checkout_of(self, place: Event) -> Checkout:
        key = (place.get("project"), place.get("repository"), top_of(place))
        known = self._checkouts.get(key)
        # A worktree may be removed while a drain runs.
        if not known or (place.get("repository") and not known.cwd.is_dir()):
            self._checkouts[key] = checkout_of(place, self._database)
        return self._checkouts[key]


def _compression() -> Batch | None:
    if not setting("MODEL"):
        return None
    from branchmem.capture.compression import Batch

    return Batch()


def _seconds_left() -> float | None:
    deadline = drain_deadline.get()
    return None if deadline is None else max(0, deadline - time.monotonic())


def _turns() -> Iterator[spool.Entry]:
    """Each turn that is due, sealed."""
    yield from sealing.sealed_turns()
    # Later events are left to a later drain, or busy senders could keep this one for ever.
    present = set(spool.names())
    while True:
        # One turn of a session at a time, since sealing it may leave something for the next.
        firsts: dict[str, list[spool.Entry]] = {}
        for sources in spool.split_turns(spool.entries())[0]:
            if any(source.name in present for source in sources):
                firsts.setdefault(sources[0].session, sources)
        if not firsts:
            return
        for sources in firsts.values():
            yield sealing.seal(sources)
