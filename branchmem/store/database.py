"""An open store, and the unit of work on it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import URL, Connection, Engine

from branchmem.store.engine import begin_writing, connect, explained, shown
from branchmem.store.schema import ensure_current


def open_engine(url: str | URL | None = None) -> Engine:
    """An engine on a store with the current schema. SQLite is created and upgraded as needed."""
    engine = connect(url)
    try:
        with explained(engine.url):
            ensure_current(engine)
    except BaseException:
        engine.dispose()
        raise
    return engine


class Database:
    """Hands out connections whose failures are StoreErrors."""

    def __init__(self, engine: Engine, wait: float | None = None) -> None:
        """`wait` is that of each `writing` which names none."""
        self.engine = engine
        self._wait = wait
        self.name = shown(engine.url)

    @classmethod
    def open(cls, url: str | URL | None = None) -> Database:
        return cls(open_engine(url))

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with explained(self.engine.url), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self, wait: float | None = None) -> Iterator[Connection]:
        """Commits when the block ends, unless it raises.

        It waits `wait` seconds for another writer, by default a minute, and is then a StoreError.
        """
        with self.reading() as connection, connection.begin():
            begin_writing(connection, self._wait if wait is None else wait)
            yield connection
