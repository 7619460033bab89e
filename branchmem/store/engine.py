"""Turns a database URL into an engine that is safe under threads, processes and forks."""

from __future__ import annotations

import json
import os
import sqlite3
import time
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakSet

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from branchmem.core import settings
from branchmem.core.errors import InputError, StoreError

LOCK_WAIT = 60  # seconds that a writer waits for another
_CONNECT_WAIT = 5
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
    defaults = {"connect_timeout": str(_CONNECT_WAIT), "client_encoding": "utf8"}
    try:
        return create_engine(
            url.set(query={**defaults, **url.query}), pool_pre_ping=True, **options
        )
    except ImportError as error:
        raise StoreError(
            "PostgreSQL needs psycopg; reinstall branchmem with its `postgres` extra"
        ) from error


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


def use_wal(connection: sqlite3.Connection) -> None:
    """Switch a store to WAL, for good. The switch ignores the busy timeout, so we wait here."""
    deadline = time.monotonic() + LOCK_WAIT
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL").close()
            return
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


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
