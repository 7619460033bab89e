"""An open store, and the unit of work on it."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import URL, Connection, Engine, event

from branchmem.core.errors import SchemaError
from branchmem.store import schema
from branchmem.store.engine import LOCK_WAIT, begin_writing, connect, explained, shown, sqlite_path

_REVISION = "SELECT version_num FROM alembic_version"
# PostgreSQL would spend longer on compiling a search than on running it, and would wait for a
# lock for ever unless its operator has chosen a limit.
_SETTINGS_AND_REVISION = (
    "SELECT version_num, set_config('jit', 'off', true),"
    " CASE current_setting('lock_timeout')"
    f" WHEN '0' THEN set_config('lock_timeout', '{LOCK_WAIT}s', true) END FROM alembic_version"
)


def open_engine(url: str | URL | None = None) -> Engine:
    """An engine on a store with the current schema. SQLite is created and upgraded as needed.

    The schema is checked again at each use, since an upgrade or a restore may change it.
    """
    engine = connect(url)
    try:
        with explained(engine.url):
            _make_current(engine)
    except BaseException:
        engine.dispose()
        raise
    url, head = engine.url, schema.head_revision()

    def check_again() -> None:
        with schema.connected(url) as other:
            _make_current(other)

    def on_checkout(connection: sqlite3.Connection, *_: object) -> None:
        with suppress(sqlite3.Error):  # a new, empty file has no such table
            if connection.execute(_REVISION).fetchall() == [(head,)]:
                return
        check_again()

    def on_begin(connection: Connection) -> None:
        if connection.exec_driver_sql(_SETTINGS_AND_REVISION).scalar() != head:
            check_again()

    if sqlite_path(url):
        event.listen(engine, "checkout", on_checkout)
    else:
        event.listen(engine, "begin", on_begin)
    return engine


def _make_current(engine: Engine) -> None:
    """Bring a SQLite store up to date. PostgreSQL is shared, so its operator chooses when."""
    with engine.connect() as connection:
        revision = schema.current_revision(connection)
    if revision == schema.head_revision():
        return
    schema.refuse_if_newer(engine, revision)
    if not sqlite_path(engine.url):
        state = f"is at schema {revision}" if revision else "has no schema yet"
        raise SchemaError(
            f"the database at {shown(engine.url)} {state} and this program needs "
            f"{schema.head_revision()}; run `branchmem db upgrade` (or `alembic upgrade head`)"
        )

    from branchmem.store.migrate import upgrade  # Alembic is slow to import

    upgrade(engine)


class _Sharing(threading.local):
    is_on = False
    # The connection that this thread's last read has left for its next.
    idle: Connection | None = None


class Database:
    """Hands out connections whose failures are StoreErrors."""

    def __init__(self, engine: Engine, wait: float | None = None) -> None:
        """`wait` is that of each `writing` which names none."""
        self.engine = engine
        self._wait = wait
        self._sharing = _Sharing()
        self.name = shown(engine.url)

    @classmethod
    def open(cls, url: str | URL | None = None) -> Database:
        return cls(open_engine(url))

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def sharing(self, is_on: bool = True) -> Iterator[None]:
        """In this block, reads and writes use one connection in turn. Turn it off for slow work.

        Taking a connection costs more than most queries: on PostgreSQL, four round trips.
        """
        was_on = self._sharing.is_on
        try:
            self._share(is_on)
            yield
        finally:
            self._share(was_on)

    def _share(self, is_on: bool) -> None:
        sharing = self._sharing
        sharing.is_on = is_on
        if sharing.idle and not is_on:
            with explained(self.engine.url), sharing.idle:
                sharing.idle = None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        sharing = self._sharing
        with explained(self.engine.url):
            connection, sharing.idle = sharing.idle or self.engine.connect(), None
            try:
                yield connection
                if sharing.is_on and not sharing.idle:
                    sharing.idle = connection
            finally:
                if sharing.idle is not connection:
                    connection.close()

    @contextmanager
    def writing(self, wait: float | None = None) -> Iterator[Connection]:
        """Commits when the block ends, unless it raises.

        It waits `wait` seconds for another writer, by default a minute, and is then a StoreError.
        """
        with self.reading() as connection:
            connection.rollback()  # that of the reads which have shared it
            with connection.begin():
                begin_writing(connection, self._wait if wait is None else wait)
                yield connection
