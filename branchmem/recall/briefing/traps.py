"""Finds the commands that failed in the same way before, and what worked then."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import Connection

from branchmem.core.commands import error_line, essence, without_cd
from branchmem.core.parts import Failure, Parts
from branchmem.core.text import one_line
from branchmem.store import search
from branchmem.store.search import Occurrences
from branchmem.store.search_patterns import Phrase
from branchmem.store.search_terms import FAILED, cause_of, failure_label
from branchmem.store.selection import Selection

_SEARCHED = 80  # observations with a failure
_ALIKE = 10  # observations with one cause
# Sessions that must have met a failure for it to be a trap: with a known cure, and without.
_CURED_IN, _UNCURED_IN = 2, 3
_WIDTH = 100  # characters of a command or an error


class Trap(NamedTuple):
    """A failure, the observation that records it, and the number of sessions that met it."""

    id: int
    failure: Failure
    sessions: int = 1

    def __str__(self) -> str:
        command, error = (one_line(t, _WIDTH) for t in (self.failure.command, self.failure.error))
        often = f" Seen in {self.sessions} sessions." if self.sessions > 1 else ""
        return f"{Failure(command, error, self.failure.then)}.{often}"


def known_traps(connection: Connection, selection: Selection) -> list[Trap]:
    """The failures that one session after another has met, the commonest first."""
    alike: dict[str, list[tuple[int, int | None, Failure]]] = {}
    for id_, session, failure in _failures(connection, selection, FAILED, _SEARCHED):
        alike.setdefault(failure_label(failure), []).append((id_, session, failure))
    traps: dict[int, Trap] = {}
    for met in sorted(alike.values(), key=len):
        sessions = len({session for _, session, _ in met})
        id_, _, failure = next((each for each in met if each[2].cure), met[0])
        # A failure that an edit mends is the work itself, and so is a test that is being written.
        is_uncured = cause_of(failure) and not any(each.then for _, _, each in met)
        if (failure.cure and sessions >= _CURED_IN) or (is_uncured and sessions >= _UNCURED_IN):
            traps[id_] = Trap(id_, failure, sessions)
    return sorted(traps.values(), key=lambda trap: (-trap.sessions, -trap.id))


def what_worked(
    connection: Connection, selection: Selection, command: str, output: str
) -> Trap | None:
    """The last failure like this one that another command cured, or the one that a turn did."""
    now = Failure(without_cd(essence(command)), error_line(output))
    label, program = failure_label(now), now.command.split()[:1]
    overcome = [
        Trap(id_, failure)
        for id_, _, failure in _failures(connection, selection, label, _ALIKE)
        if failure.then and failure_label(failure) == label
        if failure.cure or (cause_of(now) and without_cd(failure.command).split()[:1] == program)
    ]
    cured = next((trap for trap in overcome if trap.failure.cure), None)
    # An error that one edit after another has mended says nothing of how to mend it this time.
    return cured or (overcome[0] if len({trap.id for trap in overcome}) == 1 else None)


def _failures(
    connection: Connection, selection: Selection, label: str, limit: int
) -> Iterator[tuple[int, int | None, Failure]]:
    """Each failure with the ids of its observation and session, the newest first."""
    term, found = Phrase((label,)), Occurrences(connection, selection.project_id, limit)
    if share := found.share(term):
        for id_, session, facts in search.newest_facts(connection, selection, term, limit, share):
            yield from ((id_, session, failure) for failure in Parts.read(None, facts).failures)
