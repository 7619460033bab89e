"""Seals, sets aside and erases spooled turns, under the spool's lock.

From then on the turn has one id and fixed contents. A drain that starts over makes the same
observations under the same uids, and the store takes each uid once. Callers hold the lock.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from branchmem.capture import log, spool
from branchmem.capture.events import is_within
from branchmem.capture.sessions import SESSIONS
from branchmem.capture.spool import EARLIER, PROMPT, SET_ASIDE, SPOOL, STOP, TURN, Entry
from branchmem.core.errors import StoreError
from branchmem.core.records import in_utc
from branchmem.core.settings import private_folder

if TYPE_CHECKING:
    from branchmem.capture.spool import Event


class SpoolLock:
    """A context manager that says whether it got the lock within `wait` seconds.

    The system lets go of it when its holder dies, so a killed drain leaves nothing to clear.
    """

    def __init__(self, wait: float) -> None:
        self._wait = wait

    def __enter__(self) -> bool:
        path = os.path.join(private_folder(), "spool.lock")
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        deadline = time.monotonic() + self._wait
        while True:
            try:
                _lock(self._descriptor)
            except (BlockingIOError, PermissionError):
                if time.monotonic() >= deadline:
                    return False
                time.sleep(0.01)
            else:
                return True

    def __exit__(self, *exception: object) -> None:
        os.close(self._descriptor)


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


_DAY = 24 * 60 * 60
# Calls of a paused turn that are kept for the rest of it.
_REMEMBERED = 200
_UNREADABLE = (ValueError, PermissionError, IsADirectoryError)


def seal(sources: list[Entry]) -> Entry:
    """Gather a turn's files into one. Those that cannot be read are set aside."""
    events: list[Event] = []
    for source in sources:
        try:
            events += events_in(spool.read(source.name))
        except _UNREADABLE as error:
            set_aside(source, error)
    events.sort(key=lambda event: event["time"])
    last = sources[-1]
    turn = Entry(f"{last.stamp[:20]}-{os.urandom(6).hex()}.{last.session}.{TURN}.json")
    content = {"sources": [source.name for source in sources], "events": events}
    spool.write(turn.name, content)
    _release(turn, content)
    return turn


def sealed_turns() -> list[Entry]:
    """The turns that earlier drains left, with any sealing that was cut short completed."""
    turns = []
    for entry in spool.entries():
        if entry.kind == TURN:
            try:
                content = spool.read(entry.name)
                events_in(content)
            except _UNREADABLE as error:
                set_aside(entry, error)
            else:
                _release(entry, content)
                turns.append(entry)
    return turns


def events_in(content: object) -> list[Event]:
    """The events in a file's JSON: itself, or those gathered in it."""
    events = content.get("events", [content]) if isinstance(content, dict) else None
    if not isinstance(events, list) or not all(map(_is_event, events)):
        raise ValueError("this is not an event")
    return events


def set_aside(entry: Entry, error: Exception) -> None:
    os.replace(spool.path_of(entry.name), os.path.join(private_folder(SET_ASIDE), entry.name))
    log.failure(f"set aside {entry.name}", error)


def restore() -> None:
    """Put back all that was set aside, for another try."""
    for entry in spool.entries(SET_ASIDE):
        target = os.path.join(private_folder(SPOOL), entry.name)
        os.replace(spool.path_of(entry.name, SET_ASIDE), target)


def sweep() -> None:
    """Clear away half-written files, and what is kept for sessions that never came back."""
    now = time.time()
    for turn in spool.split_turns(spool.entries())[1]:
        if now - turn[-1].time > _DAY and not spool.has_work(turn):
            for entry in turn:
                spool.remove(entry.name)
    for folder, suffix, age in (SPOOL, ".tmp", 600), (SESSIONS, "", 30 * _DAY):
        for name in spool.names(folder):
            try:
                stale = name.endswith(suffix) and (
                    now - os.path.getmtime(spool.path_of(name, folder)) > age
                )
            except FileNotFoundError:
                continue
            if stale:
                spool.remove(name, folder)


def _release(turn: Entry, content: Event) -> None:
    """Remove the files that a sealed turn was made from."""
    left = [name for name in content.get("sources", ()) if os.path.exists(spool.path_of(name))]
    events = content.get("events", ())
    if left and not any(event["kind"] == STOP for event in events):
        # The turn may go on. Its conclusion must then be anchored with the work it speaks of.
        asked = [event for event in events if event["kind"] == PROMPT]
        work = [event for event in events if event.get("edits") or event.get("command")]
        earlier = [{**event, "stored": True} for event in (*asked, *work[-_REMEMBERED:])]
        if earlier and not _has_new_prompt(turn):
            spool.write(f"{turn.stamp}.{turn.session}.{EARLIER}.json", {"events": earlier})
    for name in left:
        spool.remove(name)


def _has_new_prompt(turn: Entry) -> bool:
    """Whether the session's next turn has begun, so that this one cannot go on."""
    later = (e for e in spool.entries() if e.session == turn.session and e.time > turn.time)
    return any(entry.kind == PROMPT for entry in later)


def _is_event(event: object) -> bool:
    shape = {"kind": str, "time": float, "contentSessionId": str, "cwd": str}
    return isinstance(event, dict) and all(
        isinstance(event.get(name), kind) for name, kind in shape.items()
    )


_WAIT = 60.0


@dataclass(frozen=True, kw_only=True)
class EventFilter:
    """The events of a project that meet every condition given."""

    project: str
    # Most events know their project only by where they were made: these are its project folders.
    folders: Collection[str]
    session: str | None = None
    branch: str | None = None
    before: datetime | None = None

    def holds(self, event: Event) -> bool:
        return (
            self.session in (None, event["contentSessionId"])
            and self.branch in (None, event.get("branch"))
            and self._is_old(event["time"])
            and self._is_in_project(event)
        )

    def may_hold(self, path: str) -> bool:
        """For a file that cannot be read, and would never be stored: when in doubt, erase."""
        named = self.session is None or spool.session_key(self.session) in path
        return named and self._is_old(os.path.getmtime(path))

    def _is_old(self, time: float) -> bool:
        return self.before is None or time < in_utc(self.before).timestamp()

    def _is_in_project(self, event: Event) -> bool:
        if event.get("project"):
            return bool(event["project"] == self.project)
        return is_within(event, self.folders)


def erase_events(doomed: EventFilter) -> int:
    """Erase the events that a filter holds, and say how many there were."""
    with SpoolLock(_WAIT) as locked:
        if not locked:
            raise StoreError("a drain is still running; try again when it has finished")
        sealed_turns()
        for name in spool.names(SESSIONS):
            _erase_in(name, SESSIONS, doomed)
        return sum(
            _erase_in(name, folder, doomed)
            for folder in (spool.SPOOL, spool.SET_ASIDE)
            for name in spool.names(folder)
        )


def _erase_in(name: str, folder: str, doomed: EventFilter) -> int:
    try:
        try:
            events = events_in(spool.read(name, folder))
        except ValueError:
            if not doomed.may_hold(spool.path_of(name, folder)):
                return 0
            spool.remove(name, folder)
            return 1
    except FileNotFoundError:
        return 0  # a hook has just renamed it
    kept = [event for event in events if not doomed.holds(event)]
    if not kept:
        spool.remove(name, folder)
    elif len(kept) < len(events):
        spool.write(name, {"events": kept}, folder)
    return len(events) - len(kept)
