"""Turns a database URL into an engine that is safe under threads, processes and forks."""

from __future__ import annotations

import json
import os
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote, unquote
from weakref import WeakSet

import msgspec
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, DisconnectionError
from sqlalchemy.pool import ConnectionPoolEntry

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
_NAMING_OPTIONS = ("host", "hostaddr", "port", "dbname", "service")
_URL_FORMS = "use sqlite:///PATH or postgresql://USER:PASSWORD@HOST/DATABASE"
# libpq takes several hosts before the slash, or a socket's folder with its slashes escaped.
_HOST_LIST = re.compile(r"(postgres[\w+]*://(?:[^/?]*@)?)([^/?@]*[,%][^/?@]*)([/?].*)?")
_HOST_AND_PORT = re.compile(r"\[?(.*?)\]?(?::(\d*))?", re.DOTALL)

_engines: WeakSet[Engine] = WeakSet()


def resolve_url(url: str | URL | None, default: str | None = None) -> URL:
    """`url`, or else BRANCHMEM_DATABASE_URL, or else the store in the home."""
    chosen = url or settings.setting("DATABASE_URL") or default
    if not chosen:
        return URL.create("sqlite", database=str(Path(settings.private_folder(), "branchmem.db")))
    # No message repeats a URL that was not understood: it may hold a password.
    try:
        parsed = _parse(chosen) if isinstance(chosen, str) else chosen
    except (ArgumentError, ValueError):
        raise InputError(f"the database URL cannot be read; {_URL_FORMS}") from None
    if "@" in f"{parsed.host}{parsed.database}" and parsed.password:
        raise InputError("the database URL has an @ in its password; write it as %40")
    if parsed.get_backend_name() in ("postgresql", "postgres"):
        return parsed.set(drivername="postgresql+psycopg")
    if parsed.get_backend_name() != "sqlite" or parsed.database in (None, "", ":memory:"):
        raise InputError(f"the database URL names no SQLite file or PostgreSQL; {_URL_FORMS}")
    return URL.create("sqlite", database=str(Path(parsed.database or "").expanduser().absolute()))


def _parse(text: str) -> URL:
    """The URL, with a list of hosts moved into the query, where SQLAlchemy takes one."""
    if found := _HOST_LIST.fullmatch(text):
        pairs = [cast(re.Match[str], _HOST_AND_PORT.fullmatch(h)) for h in found[2].split(",")]
        hosts, ports = (",".join(unquote(pair[part] or "") for pair in pairs) for part in (1, 2))
        url = make_url(found[1] + (found[3] or ""))
        return url.update_query_dict({"host": hosts, "port": ports})
    return make_url(text)


def sqlite_path(url: URL) -> Path | None:
    """The file of a SQLite store. None means PostgreSQL."""
    return Path(url.database or "") if url.get_backend_name() == "sqlite" else None


def shown(url: URL) -> str:
    """How messages name a database: never with its password, which a query can hold too."""
    path = sqlite_path(url)
    naming = {name: url.query[name] for name in _NAMING_OPTIONS if url.query.get(name)}
    bare = url.set(drivername="postgresql", query=naming)
    return str(path) if path else unquote(bare.render_as_string(hide_password=True))


def connect(url: str | URL | None = None) -> Engine:
    """An engine on the store, whatever the state of its schema."""
    resolved = resolve_url(url)
    options: dict[str, Any] = {
        "hide_parameters": True,
        "json_serializer": partial(json.dumps, ensure_ascii=False),
        "json_deserializer": msgspec.json.decode,
        "max_overflow": -1,
    }
    path = sqlite_path(resolved)
    engine = _sqlite(resolved, path, options) if path else _postgresql(resolved, options)
    _engines.add(engine)
    return engine


def _postgresql(url: URL, options: dict[str, Any]) -> Engine:
    # A pooler such as PgBouncer hands the connection to another client after each transaction,
    # so nothing may outlive one: no prepared statement, and no setting.
    arguments: dict[str, Any] = {**_POSTGRESQL_DEFAULTS, "prepare_threshold": None}
    # Single values go to libpq as they are. SQLAlchemy would refuse one port for two hosts.
    single = {name: value for name, value in url.query.items() if isinstance(value, str)}
    try:
        engine = create_engine(
            url.difference_update_query(single),
            connect_args=arguments | single,
            pool_pre_ping=True,
            **options,
        )
    except ImportError as error:
        raise StoreError(
            "PostgreSQL needs psycopg; reinstall branchmem with its `postgres` extra"
        ) from error
    engine.url = url
    return engine


def _sqlite(url: URL, path: Path, options: dict[str, Any]) -> Engine:
    engine = create_engine(url, **options)

    @event.listens_for(engine, "do_connect")
    def open_file(_dialect: object, record: ConnectionPoolEntry, *_: object) -> sqlite3.Connection:
        if not _file_id(path):
            _create_file(path)
        record.info["file"] = _file_id(path)
        try:
            return _open_sqlite(path, "mode=rw")
        except sqlite3.OperationalError as error:
            # A reader needs to make a -shm file, and in a sandbox cannot. While there is no WAL,
            # the store's own file holds everything, and can be read alone.
            if not re.search("readonly|unable to open", str(error)) or _wal_stat(path):
                raise
            record.info["read_only"] = True
            return _open_sqlite(path, "immutable=1")

    @event.listens_for(engine, "checkin")
    def close_if_read_only(_connection: object, record: ConnectionPoolEntry) -> None:
        """Such a connection would never see what others write."""
        if record.info.get("read_only"):
            record.invalidate()

    @event.listens_for(engine, "checkout")
    def reopen_if_replaced(old: sqlite3.Connection, record: ConnectionPoolEntry, _: object) -> None:
        if record.info["file"] != _file_id(path):
            _empty_stale_wal(old, path)
            engine.pool.dispose()
            raise DisconnectionError

    return engine


def _create_file(path: Path) -> None:
    """SQLite would make it readable by everyone."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    except OSError as error:
        raise StoreError(
            f"cannot create the database at {path}: {error.strerror}; make its folder writable"
        ) from error


def _open_sqlite(path: Path, mode: str) -> sqlite3.Connection:
    # The driver begins a transaction only at the first write, and then takes the lock at once.
    # So no transaction has to upgrade from reading, which SQLite refuses without waiting.
    connection = sqlite3.connect(
        f"file:{quote(os.fsencode(path))}?{mode}",
        uri=True,
        isolation_level="IMMEDIATE",
        timeout=LOCK_WAIT,
        check_same_thread=False,
    )
    try:
        connection.executescript(
            "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA synchronous = FULL;"
            "PRAGMA cache_size = -32000; PRAGMA journal_size_limit = 16000000"
        )
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _file_id(path: Path) -> tuple[int, int] | None:
    """What tells a file from another that takes its place. None if there is no file."""
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino


def _wal_stat(path: Path) -> os.stat_result | None:
    """The status of the store's WAL, or None if that is missing or empty."""
    with suppress(OSError):
        if (found := os.stat(f"{path}-wal")).st_size:
            return found
    return None


def _empty_stale_wal(old: sqlite3.Connection, path: Path) -> None:
    """Where only the main file was replaced, the old file's WAL would corrupt the new one."""
    with suppress(OSError, sqlite3.Error):
        if (wal := _wal_stat(path)) and wal.st_mtime_ns <= path.stat().st_ctime_ns:
            old.execute("PRAGMA wal_checkpoint(TRUNCATE)").close()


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
    "22P05": "copy it with pg_dump to a database that was created with ENCODING 'UTF8'",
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
        raise _explanation(url, getattr(error, "orig", error)) from error


def _explanation(url: URL, error: BaseException) -> StoreError:
    cause = str(error).strip().partition("\n")[0]
    if state := getattr(error, "sqlstate", None):
        cures = [cure for start, cure in _POSTGRESQL_CURES.items() if state.startswith(start)]
    else:
        signs = _SQLITE_CURES if sqlite_path(url) else _CONNECTION_CURES
        cures = [cure for sign, cure in signs.items() if sign in cause.lower()]
    cure = cures[0] if cures else _UNKNOWN
    return StoreError(f"cannot use the database at {shown(url)}: {cause}; {cure}")
