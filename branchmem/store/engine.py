"""Turns a database URL into an engine that is safe under threads, processes and forks."""

from __future__ import annotations

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, cast
from weakref import WeakSet

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from branchmem.core import settings
from branchmem.core.errors import InputError, StoreError

LOCK_WAIT = 60  # seconds that a writer waits for another
_ONE_TRY = 0.2  # seconds. Within a try, SQLite is deaf to Ctrl-C.
# A server that vanishes from the network says no goodbye, and TCP alone would wait for hours.
_POSTGRESQL_DEFAULTS = {
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "90000",
}
_URL_FORMS = "use sqlite:///PATH or postgresql://USER:PASSWORD@HOST/DATABASE"

_engines: WeakSet[Engine] = WeakSet()


def resolve_url(url: str | URL | None, default: str | None = None) -> URL:
    """`url`, or else BRANCHMEM_DATABASE_URL, or else the store in the home."""
    chosen = url or settings.setting("DATABASE_URL") or default
    if not chosen:
        return URL.create("sqlite", database=str(Path(settings.private_folder(), "branchmem.db")))
    # No message repeats a URL that was not understood: it may hold a password.
    try:
        parsed = make_url(chosen)
    except (ArgumentError, ValueError):
        raise InputError(f"the database URL cannot be read; {_URL_FORMS}") from None
    if "@" in f"{parsed.host}{parsed.database}" and parsed.password:
        raise InputError("the database URL has an @ in its password; write it as %40")
    if parsed.get_backend_name() in ("postgresql", "postgres"):
        return parsed.set(drivername="postgresql+psycopg")
    if parsed.get_backend_name() != "sqlite" or parsed.database in (None, "", ":memory:"):
        raise InputError(f"the database URL names no SQLite file or PostgreSQL; {_URL_FORMS}")
    return URL.create("sqlite", database=str(Path(parsed.database or "").expanduser().absolute()))


def sqlite_path(url: URL) -> Path | None:
    """The file of a SQLite store. None means PostgreSQL."""
    return Path(url.database or "") if url.get_backend_name() == "sqlite" else None


def shown(url: URL) -> str:
    """How messages name a database: never with its password, which a query can hold too."""
    path = sqlite_path(url)
    bare = url.set(drivername="postgresql", query={})
    return str(path) if path else bare.render_as_string(hide_password=True)


def connect(url: str | URL | None = None) -> Engine:
    """An engine on the store, whatever the state of its schema."""
    resolved = resolve_url(url)
    options: dict[str, Any] = {
        "hide_parameters": True,
        "json_serializer": partial(json.dumps, ensure_ascii=False),
        "max_overflow": -1,
    }
    path = sqlite_path(resolved)
    engine = _sqlite(resolved, path, options) if path else _postgresql(resolved, options)
    _engines.add(engine)
    return engine


def _postgresql(url: URL, options: dict[str, Any]) -> Engine:
    url = url.set(query={**_POSTGRESQL_DEFAULTS, **url.query})
    try:
        engine = create_engine(url, pool_pre_ping=True, **options)
    except ImportError as error:
        raise StoreError(
            "PostgreSQL needs psycopg; reinstall branchmem with its `postgres` extra"
        ) from error
    event.listen(engine, "connect", _configure_postgresql)
    return engine


def _configure_postgresql(connection: Any, _record: object) -> None:
    """The server waits for a lock for ever, unless its operator has chosen a limit.

    And it would spend longer on compiling a search than on running it.
    """
    connection.autocommit = True
    connection.execute(
        f"SET jit = off; SELECT set_config('lock_timeout', '{LOCK_WAIT}s', false)"
        " WHERE current_setting('lock_timeout') = '0'"
    )
    connection.autocommit = False


def _sqlite(url: URL, path: Path, options: dict[str, Any]) -> Engine:
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
    except OSError as error:
        raise StoreError(
            f"cannot create the database at {path}: {error.strerror}; make its folder writable"
        ) from error
    # The driver begins a transaction only at the first write, and then takes the lock at once.
    # So no transaction has to upgrade from reading, which SQLite refuses without waiting.
    arguments = {"isolation_level": "IMMEDIATE", "timeout": LOCK_WAIT}
    engine = create_engine(url, connect_args=arguments, **options)
    event.listen(engine, "connect", _configure_sqlite)
    return engine


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.executescript(
        "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = FULL;"
        "PRAGMA cache_size = -32000; PRAGMA journal_size_limit = 16000000"
    )


def begin_writing(connection: Connection, wait: float | None = None) -> None:
    """Start a write that waits `wait` seconds for another, instead of the usual minute."""
    if sqlite_path(connection.engine.url):
        _when_unlocked(connection, "BEGIN IMMEDIATE", LOCK_WAIT if wait is None else wait)
    elif wait is not None:
        # To PostgreSQL, zero means for ever.
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = {max(1, int(wait * 1000))}")


def use_wal(connection: Connection) -> None:
    """Switch a SQLite store to WAL, for good."""
    _when_unlocked(connection, "PRAGMA journal_mode = WAL", LOCK_WAIT)


def _when_unlocked(connection: Connection, statement: str, wait: float) -> None:
    """In short tries: Ctrl-C works between them, and a switch to WAL does not wait by itself."""
    driver = cast(sqlite3.Connection, connection.connection.driver_connection)
    deadline = time.monotonic() + wait
    driver.execute(f"PRAGMA busy_timeout = {int(min(wait, _ONE_TRY) * 1000)}").close()
    try:
        while True:
            try:
                driver.execute(statement).close()
                return
            except sqlite3.OperationalError as error:
                if "locked" not in str(error) or time.monotonic() >= deadline:
                    raise
                time.sleep(0.005)
    finally:
        driver.execute(f"PRAGMA busy_timeout = {int(LOCK_WAIT * 1000)}").close()


def _close_sqlite_before_fork() -> None:
    """A child that inherits an open SQLite file believes in locks that it does not hold."""
    for engine in list(_engines):
        if sqlite_path(engine.url):
            engine.dispose()


def _drop_connections_in_child() -> None:
    for engine in list(_engines):
        engine.dispose(close=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_sqlite_before_fork, after_in_child=_drop_connections_in_child)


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
