"""Reports how capture is doing in this home, for `status`."""

from __future__ import annotations

import os
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from branchmem.capture import log, spool, turns
from branchmem.capture.events import switched_off
from branchmem.capture.sessions import HEARD_FROM
from branchmem.clients import NAMES

_RECENT = timedelta(days=7)
_FAILURES = 5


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
    switched_off: tuple[str, ...]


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
        switched_off=tuple(sorted(switched_off())),
    )


def _last_event(client: str) -> datetime:
    return datetime.fromtimestamp(os.path.getmtime(spool.path_of(client, HEARD_FROM)), timezone.utc)


def _count(folder: str) -> int:
    return sum(_events_in(entry, folder) for entry in spool.entries(folder))


def _events_in(entry: spool.SpoolFile, folder: str) -> int:
    if entry.kind != spool.TURN:
        return entry.kind not in ("earlier", spool.PAUSE)
    try:
        events = turns.events_in(spool.read(entry.name, folder))
    except FileNotFoundError:
        return 0  # a drain has just stored it
    except (OSError, ValueError):
        return 1
    return sum(not event.get("stored") for event in events)
