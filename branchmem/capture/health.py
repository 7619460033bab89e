"""Reports how capture is doing in this home, for `status`."""

from __future__ import annotations

import os
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from branchmem.capture import log, sessions, spool, turns
from branchmem.capture.sessions import HEARD_FROM
from branchmem.capture.switch import is_within
from branchmem.clients import NAMES

_RECENT = timedelta(days=7)
_FAILURES = 5
_EARLIER = "earlier"  # the kind of a file in which 0.2.0 copied events that were stored already


@dataclass(frozen=True)
class Health:
    """The state of capture in this home, across its projects."""

    # Events that are not stored yet, and those that could not be.
    waiting: int
    set_aside: int
    # Files in the spool that were captured for another database than the configured one.
    elsewhere: int
    # The newest lines of the log from the past week, oldest first. Each begins with its time.
    failures: tuple[str, ...]
    # When each client's hook last ran. One that never did is left out.
    last_event: dict[str, datetime]


@dataclass(frozen=True)
class LastSession:
    """What the latest session in a project was told, since its context was last cut."""

    client: str | None
    last_event: datetime
    # The observations in its briefing, and those that came at a prompt, a read or a failure.
    briefed: tuple[int, ...]
    reminded: tuple[int, ...]
    # Whether the briefing came after the start, and whether it has yet to come in whole.
    late: bool
    due: bool


def last_session(project: str, folders: Collection[str]) -> LastSession | None:
    """The latest session in a project with these project folders, if this home has a record."""
    for time, session in sessions.newest_first():
        named = session.location["project"]
        if named == project if named else is_within(session.location, folders):
            return LastSession(
                session.location["platformSource"],
                datetime.fromtimestamp(time, timezone.utc),
                briefed=tuple(session.briefed),
                reminded=tuple(id for id in session.told if id not in session.briefed),
                late=session.briefing_late,
                due=session.briefing_due,
            )
    return None


def health() -> Health:
    since = (datetime.now(timezone.utc) - _RECENT).strftime(log.TIME_FORMAT)
    ours = (None, spool.store_key())
    heard = spool.names(HEARD_FROM)
    return Health(
        waiting=_count(spool.SPOOL),
        set_aside=_count(spool.SET_ASIDE),
        elsewhere=sum(file.store not in ours for file in spool.files()),
        failures=tuple([line for line in log.lines() if line >= since][-_FAILURES:]),
        last_event={client: _last_event(client) for client in NAMES if client in heard},
    )


def _last_event(client: str) -> datetime:
    return datetime.fromtimestamp(os.path.getmtime(spool.path_of(client, HEARD_FROM)), timezone.utc)


def _count(folder: str) -> int:
    return sum(_events_in(entry, folder) for entry in spool.entries(folder))


def _events_in(entry: spool.SpoolFile, folder: str) -> int:
    if entry.kind != spool.TURN:
        return entry.kind not in (_EARLIER, spool.PAUSE)
    try:
        events = turns.events_in(spool.read(entry.name, folder))
    except FileNotFoundError:
        return 0  # a drain has just stored it
    except (OSError, ValueError):
        return 1
    return sum(not event.get("stored") for event in events)
