"""Starts `sync` in the background, for the projects whose person has asked for that."""

from __future__ import annotations

import os
import sys
import time

from branchmem.capture import spool
from branchmem.core import settings

_INTERVAL = 180  # seconds


def start(location: spool.Event) -> None:
    """Have an event's clone synced, now or as soon as it may be again. It never waits."""
    times = os.path.join(settings.home(), "sync", "auto")
    if not (location.get("repository") and os.path.isdir(times)):
        return
    # The file's time is that of the last sync, or of the one that a process is waiting to make.
    path, now = os.path.join(times, spool.key(location["repository"])), time.time()
    last = os.path.getmtime(path) if os.path.exists(path) else 0
    if now < last <= now + _INTERVAL:
        return
    due = max(now, last + _INTERVAL) if last <= now else now
    with open(path, "w"):
        os.utime(path, (due, due))

    from branchmem.core import process

    program = f"from {__name__} import wait; wait(); from branchmem.sync import main; main()"
    process.detach(program, path, location["cwd"])


def wait() -> None:
    """Sleep until the sync is due, before anything large is imported."""
    try:
        while time.time() < os.path.getmtime(sys.argv[1]):
            time.sleep(1)
    except OSError:
        sys.exit()  # it was switched off
