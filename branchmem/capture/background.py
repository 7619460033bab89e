"""The background drain. A home has one at work at most, and one more that waits for it."""

from __future__ import annotations

import sys

_WAIT = 600.0  # seconds, for the drain at work


def start(refresh: str | None = None) -> None:
    """Store the finished turns in another process, and then learn about the folder `refresh`."""
    from branchmem.core import process

    process.detach(f"from {__name__} import main; main()", *filter(None, [refresh]))


def main() -> None:
    from branchmem.capture import log

    try:
        _drain()
        if sys.argv[1:]:
            _refresh(sys.argv[1])
    except Exception as error:
        log.failure("drain", error)


def _drain() -> None:
    from filelock import Timeout

    from branchmem.capture import spool, turns

    try:
        with turns.lock(f"queue-{spool.store_key()}").acquire(0):
            held = turns.lock().acquire(_WAIT)
    except Timeout:
        return  # the one that is waiting already will find this turn too
    with held:
        # First of all, since the files may change at any moment and the database may be down.
        if not (sealed := turns.finished()):
            return

        from branchmem.capture.drain import Drain
        from branchmem.store.database import Database

        database = Database.open()
        drain = Drain(database)
        drain.store(sealed)
    drain.finish()
    database.close()


def _refresh(folder: str) -> None:
    from branchmem.checkout import Checkout
    from branchmem.store.database import Database

    Checkout(Database.open(), folder).learn()
