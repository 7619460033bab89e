"""Compares a database's schema revision with this program's, without importing Alembic."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, inspect, text

from branchmem.core.errors import SchemaError
from branchmem.store.engine import connect, explained, shown, sqlite_path


def migrations_folder() -> Path:
    """Inside the package once installed, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    installed = package / "migrations"
    return installed if installed.is_dir() else package.parent / "migrations"


@cache
def known_revisions() -> list[str]:
    """Oldest first. A revision's id is the number that its file name starts with."""
    names = os.listdir(migrations_folder() / "versions")
    return sorted(name.partition("_")[0] for name in names if name.endswith(".py"))


def head_revision() -> str:
    return known_revisions()[-1]


def current_revision(connection: Connection) -> str | None:
    """None for a database that was never migrated."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


@contextmanager
def connected(url: str | URL | None) -> Iterator[Engine]:
    """An engine for work on the schema itself, whatever state that is in."""
    engine = connect(url)
    try:
        with explained(engine.url):
            yield engine
    finally:
        engine.dispose()


def revision_of_store(url: str | URL | None = None) -> str | None:
    with connected(url) as engine, engine.connect() as connection:
        return current_revision(connection)


def refuse_if_newer(engine: Engine, revision: str | None) -> None:
    if revision is not None and revision not in known_revisions():
        raise SchemaError(
            f"the database at {shown(engine.url)} has schema {revision}, newer than this "
            f"program's {head_revision()}; upgrade branchmem"
        )


def ensure_current(engine: Engine) -> None:
    """Bring a SQLite store up to date. PostgreSQL is shared, so its operator chooses when."""
    with engine.connect() as connection:
        revision = current_revision(connection)
    if revision == head_revision():
        return
    refuse_if_newer(engine, revision)
    if not sqlite_path(engine.url):
        state = f"is at schema {revision}" if revision else "has no schema yet"
        raise SchemaError(
            f"the database at {shown(engine.url)} {state} and this program needs "
            f"{head_revision()}; run `branchmem db upgrade` (or `alembic upgrade head`)"
        )

    from branchmem.store.migrate import upgrade

    upgrade(engine)
