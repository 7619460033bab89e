"""Erases events from every file that capture keeps."""

from __future__ import annotations

import os
from collections.abc import Collection
from datetime import datetime
from typing import TYPE_CHECKING

from branchmem.capture import sealing, spool
from branchmem.capture.lock import SpoolLock
from branchmem.capture.places import is_within, project_folder
from branchmem.capture.sessions import SESSIONS
from branchmem.core.errors import StoreError
from branchmem.core.records import in_utc

if TYPE_CHECKING:
    from branchmem.capture.spool import Event

_WAIT = 60.0


class Selection:
    """The events that meet every condition given."""

    def __init__(
        self,
        session: str | None,
        branch: str | None,
        project: str | None,
        folders: Collection[str],
        before: datetime | None,
    ) -> None:
        self.session, self.branch, self.project = session, branch, project
        self.folders = [project_folder(folder) for folder in folders]
        self.before = in_utc(before).timestamp() if before else float("inf")

    def holds(self, event: Event) -> bool:
        return (
            self.session in (None, event["contentSessionId"])
            and self.branch in (None, event.get("branch"))
            and event["time"] < self.before
            and self._is_in_project(event)
        )

    def may_hold(self, path: str) -> bool:
        """For a file that cannot be read, and would never be stored: when in doubt, erase."""
        named = self.session is None or spool.session_key(self.session) in path
        return named and os.path.getmtime(path) < self.before

    def _is_in_project(self, event: Event) -> bool:
        if self.project is None and not self.folders:
            return True
        if event.get("project"):
            return bool(event["project"] == self.project)
        return is_within(event, self.folders)


def erase(selection: Selection) -> int:
    """Erase the selected events, and say how many there were."""
    with SpoolLock(_WAIT) as locked:
        if not locked:
            raise StoreError("a drain is still running; try again when it has finished")
        sealing.sealed_turns()
        for name in spool.names(SESSIONS):
            _erase_in(name, SESSIONS, selection)
        return sum(
            _erase_in(name, folder, selection)
            for folder in (spool.SPOOL, spool.SET_ASIDE)
            for name in spool.names(folder)
        )


def _erase_in(name: str, folder: str, selection: Selection) -> int:
    try:
        try:
            events = sealing.events_in(spool.read(name, folder))
        except ValueError:
            if not selection.may_hold(spool.path_of(name, folder)):
                return 0
            spool.remove(name, folder)
            return 1
    except FileNotFoundError:
        return 0  # a hook has just renamed it
    kept = [event for event in events if not selection.holds(event)]
    if not kept:
        spool.remove(name, folder)
    elif len(kept) < len(events):
        spool.write(name, {"events": kept}, folder)
    return len(events) - len(kept)
