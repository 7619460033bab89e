"""The background drain. A home has one at work at most, and one more that waits for it."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from branchmem.checkout import Checkout

_PROGRAM = "from branchmem.cli.hook import drain; drain()"
_WAIT = 600.0  # seconds, for the drain at work
_MANY = 1_000  # observations, whose stale marks are worth working out before any read asks


def start(folder: str | None = None) -> None:
    """Store the finished turns in another process, and then prepare the briefing for `folder`."""
    from branchmem.core import process

    process.detach(_PROGRAM, *filter(None, [folder]))


def start_after_import(checkout: Checkout, added: int) -> None:
    if added >= _MANY and checkout.repository:
        start(str(checkout.cwd))


def run(prepare_briefing: Callable[[str], None]) -> None:
    """The work of that process."""
    from branchmem.capture import log

    try:
        if _drain():
            for folder in filter(os.path.isdir, sys.argv[1:]):
                prepare_briefing(folder)
    except Exception as error:
        log.failure("drain", error)


def _drain() -> bool:
    """False if the work was left to another process."""
    from filelock import Timeout

    from branchmem.capture import spool, turns

    try:
        with turns.lock(f"queue-{spool.store_key()}").acquire(0):
            held = turns.lock().acquire(_WAIT)
    except Timeout:
        return False  # the one that is waiting already will find this turn too
    with held:
        # First of all, since the files may change at any moment and the database may be down.
        if not (sealed := turns.finished()):
            return True

        from branchmem.capture.drain import Drain
        from branchmem.store.database import Database

        database = Database.open()
        drain = Drain(database)
        drain.store(sealed)
    drain.finish()
    database.close()
    return True
