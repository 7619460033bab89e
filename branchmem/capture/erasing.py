"""Erases events from every file that capture keeps."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from branchmem.capture import sealing, spool
from branchmem.capture.lock import SpoolLock
from branchmem.capture.places import is_within
from branchmem.capture.sessions import SESSIONS
from branchmem.core.errors import StoreError
from branchmem.core.records import in_utc

if TYPE_CHECKING:
    from branchmem.capture.spool import Event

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
        sealing.sealed_turns()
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
            events = sealing.events_in(spool.read(name, folder))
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
