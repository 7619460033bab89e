"""Lets one process at a time take events out of the spool. Adding one needs no lock."""

from __future__ import annotations

import os
import sys
import time

from branchmem.core.settings import private_folder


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
