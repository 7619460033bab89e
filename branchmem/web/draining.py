"""Drains the spool while the server runs, since a sender may never end its turn."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from branchmem.capture import log, spool
from branchmem.capture.drain import drain
from branchmem.store.database import Database

# In seconds: between looks at the spool, after a failure, and for a drain to end on exit.
_BEAT = 0.5
_RETRY = 5.0
_GOODBYE = 2.0


@contextmanager
def draining(database: Database) -> Iterator[None]:
    """Whatever is cut short at the end stays in the spool, as it does after a kill."""
    stop = threading.Event()

    def work() -> None:
        while not stop.wait(_drain_once(database)):
            pass

    thread = threading.Thread(target=work, name="drain", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(_GOODBYE)


def _drain_once(database: Database) -> float:
    """Returns how long to rest."""
    try:
        if spool.has_finished_turns() and (result := drain(database)).problem:
            return _BEAT if result.turns else _RETRY
    except Exception as error:
        log.failure("drain", error)
        return _RETRY
    return _BEAT
