"""Turns what the database drivers raise into one line with the cause and the cure."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import URL
from sqlalchemy.exc import DBAPIError

from branchmem.core.errors import StoreError
from branchmem.store.engine import shown

_WRITABLE = "make it and its folder writable, or set BRANCHMEM_HOME to another folder"
_RESTORE = "restore a backup, or move the file away to start a new store"
_REACH = "check that the server is running and that BRANCHMEM_DATABASE_URL is right"
_CURES = {
    "disk is full": "free some disk space",
    "no space left": "free some disk space",
    "disk i/o error": "check that the disk has space and is writable",
    "readonly": _WRITABLE,
    "read-only": _WRITABLE,
    "unable to open": _WRITABLE,
    "not a database": _RESTORE,
    "malformed": _RESTORE,
    "locked": "another process is holding it; try again when that has finished",
    "authentication": "check the user and password in BRANCHMEM_DATABASE_URL",
    "connection": _REACH,
    "resolve host": _REACH,
    "permission denied": "give this user the right to read and write it",
}


@contextmanager
def explained(url: URL) -> Iterator[None]:
    """Within this block, a failure of the database is a StoreError."""
    try:
        yield
    except (DBAPIError, sqlite3.Error) as error:
        raise explanation(url, getattr(error, "orig", error)) from error


def explanation(url: URL, error: BaseException) -> StoreError:
    cause = str(error).strip().partition("\n")[0]
    cure = next(
        (cure for sign, cure in _CURES.items() if sign in cause.lower()),
        "`branchmem status` checks the store",
    )
    return StoreError(f"cannot use the database at {shown(url)}: {cause}; {cure}")
