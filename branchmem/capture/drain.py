"""Moves finished turns from the spool into the store, each exactly once."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from branchmem.capture import log, sealing, spool
from branchmem.capture.checkouts import checkout_of, placed
from branchmem.capture.distilling import Distilled, distil
from branchmem.capture.haste import drain_deadline
from branchmem.capture.lock import SpoolLock
from branchmem.capture.places import top_of
from branchmem.capture.switch import switched_off
from branchmem.core.errors import BranchmemError, GitError, StoreError
from branchmem.core.settings import setting
from branchmem.store.engine import resolve_url, shown
from branchmem.store.writing import write_observations

if TYPE_CHECKING:
    from branchmem.capture.compression import Batch
    from branchmem.capture.spool import Event
    from branchmem.store.database import Database
    from branchmem.visibility.checkout import Checkout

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
