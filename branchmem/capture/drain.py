"""Moves finished turns from the spool into the store, each exactly once."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from branchmem.capture import log, sealing, spool
from branchmem.capture.checkouts import checkout_of, placed
from branchmem.capture.distilling import Distilled, distil
from branchmem.capture.haste import drain_deadline
from branchmem.capture.lock import SpoolLock
from branchmem.capture.switch import switched_off
from branchmem.core.errors import GitError, StoreError
from branchmem.core.records import Draft
from branchmem.store.engine import resolve_url, shown

if TYPE_CHECKING:
    from branchmem.store.database import Database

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
    return run.result


def drafts_for(piece: Distilled, *, first_try: bool) -> list[Draft]:
    """The observations that stand for one piece of a turn.

    This is where a model's compression may replace the plain draft, and only on a first try:
    a later one cannot know how many drafts an earlier one has stored. Branch, commit, time and
    files are taken from the plain draft whatever is returned.
    """
    return [piece.draft]


class _Drain:
    def __init__(self, database: Database) -> None:
        self.result = Drained()
        self._database = database
        # Folders where git has failed, which is not asked again in this drain.
        self._unreadable: set[str] = set()

    def store_all(self) -> None:
        set_aside = len(spool.names(spool.SET_ASIDE))
        try:
            for turn, first_try in _turns():
                self._take(turn, first_try)
                if _seconds_left() == 0:
                    if spool.has_finished_turns():
                        self.result.problem = "there was no time for all turns"
                    return
            sealing.sweep()
        finally:
            self.result.set_aside = len(spool.names(spool.SET_ASIDE)) - set_aside

    def leave_waiting(self, error: Exception) -> None:
        self.result.problem = log.describe(error)
        log.failure("drain", error)

    def _take(self, turn: spool.Entry, first_try: bool) -> None:
        try:
            pieces = distil(sealing.events_in(spool.read(turn.name)))
            if any(piece.place["cwd"] in self._unreadable for piece in pieces):
                return
            for number, piece in enumerate(pieces):
                self._store(piece, f"turn:{turn.stamp}:{number}", first_try)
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

    def _store(self, piece: Distilled, uid: str, first_try: bool) -> None:
        checkout = checkout_of(piece.place, self._database, _seconds_left())
        # The hook cannot know a clone that was made since its project was switched off.
        if (off := switched_off()) and checkout.project().name in off:
            return
        plain = placed(piece, checkout)
        drafts = [
            replace(
                plain,
                uid=f"{uid}.{number}",
                type=draft.type,
                title=draft.title,
                subtitle=draft.subtitle,
                narrative=draft.narrative,
                facts=draft.facts,
                concepts=draft.concepts,
            )
            for number, draft in enumerate(drafts_for(piece, first_try=first_try))
        ]
        self.result.observations += len(checkout.record(drafts))


def _seconds_left() -> float | None:
    deadline = drain_deadline.get()
    return None if deadline is None else max(0, deadline - time.monotonic())


def _turns() -> Iterator[tuple[spool.Entry, bool]]:
    """Each sealed turn, and whether this is the first try at it."""
    for turn in sealing.sealed_turns():
        yield turn, False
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
            yield sealing.seal(sources), True
