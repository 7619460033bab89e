"""An open store, and the unit of work on it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import URL, Engine
from sqlalchemy.orm import Session

from branchmem.store.engine import connect, shown
from branchmem.store.failures import explained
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
    """Hands out sessions whose failures are StoreErrors."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.name = shown(engine.url)

    @classmethod
    def open(cls, url: str | URL | None = None) -> Database:
        return cls(open_engine(url))

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Session]:
        with explained(self.engine.url), Session(self.engine) as session:
            yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """Commits when the block ends, unless it raises."""
        with self.reading() as session, session.begin():
            yield session
