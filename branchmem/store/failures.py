"""Turns what the database drivers raise into one line with the cause and the cure."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import URL
from sqlalchemy.exc import DBAPIError

from branchmem.core.errors import StoreError
from branchmem.store.engine import shown, sqlite_path

# The files that SQLite makes beside a read-only store are read-only too, and stay behind.
_WRITABLE = "make it, its -wal and -shm files and its folder writable, or move BRANCHMEM_HOME"
_RESTORE = "restore a backup, or move the file away to start a new store"
_HELD = "another process is holding it; try again when that has finished"
_REACH = "check that the server is running and that BRANCHMEM_DATABASE_URL is right"

# By words in the message, since Python 3.10 does not give SQLite's codes.
_SQLITE_CURES = {
    "disk is full": "free some disk space",
    "disk i/o error": "check that the disk has space and is writable",
    "readonly": _WRITABLE,
    "unable to open": _WRITABLE,
    "not a database": _RESTORE,
    "malformed": _RESTORE,
    "corrupt": _RESTORE,
    "vtable constructor": _RESTORE,
    "locked": _HELD,
}
# By the start of the SQLSTATE, since a server may speak any language.
_POSTGRESQL_CURES = {
    "08": _REACH,
    "25006": "name a server and a role that may write in BRANCHMEM_DATABASE_URL",
    "40": "it clashed with another writer; try again",
    "42501": "ask the database's owner to grant this role that right",
    "53100": "free some disk space on the server",
    "55P03": _HELD,
    "57P": _REACH,
}
# A connection that fails, or is lost, has no SQLSTATE.
_CONNECTION_CURES = {
    "authentication": "check the user and password in BRANCHMEM_DATABASE_URL",
    "no password": "give one in BRANCHMEM_DATABASE_URL, or in PostgreSQL's password file",
    "does not exist": "create it, or correct BRANCHMEM_DATABASE_URL",
    "permission denied": _POSTGRESQL_CURES["42501"],
    "too many": "try again, or raise the server's connection limit",
    "": _REACH,
}
_UNKNOWN = "`branchmem status` checks the store"


@contextmanager
def explained(url: URL) -> Iterator[None]:
    """Within this block, a failure of the database is a StoreError."""
    try:
        yield
    except (DBAPIError, sqlite3.Error) as error:
        raise explanation(url, getattr(error, "orig", error)) from error


def explanation(url: URL, error: BaseException) -> StoreError:
    cause = str(error).strip().partition("\n")[0]
    if state := getattr(error, "sqlstate", None):
        cures = [cure for start, cure in _POSTGRESQL_CURES.items() if state.startswith(start)]
    else:
        signs = _SQLITE_CURES if sqlite_path(url) else _CONNECTION_CURES
        cures = [cure for sign, cure in signs.items() if sign in cause.lower()]
    cure = cures[0] if cures else _UNKNOWN
    return StoreError(f"cannot use the database at {shown(url)}: {cause}; {cure}")
