"""Compares a database's schema revision with this program's, without importing Alembic."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, inspect, text

from branchmem.core.errors import SchemaError
from branchmem.store.engine import connect, explained, shown
from branchmem.store.models import metadata


def migrations_folder() -> Path:
    """The folder of the revisions: in the package once installed, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    installed = package / "migrations"
    return installed if installed.is_dir() else package.parent / "migrations"


@cache
def known_revisions() -> list[str]:
    """The revisions' ids, oldest first. An id is the number that the file name starts with."""
    names = os.listdir(migrations_folder() / "versions")
    return sorted(name.partition("_")[0] for name in names if name.endswith(".py"))


def head_revision() -> str:
    return known_revisions()[-1]


def current_revision(connection: Connection) -> str | None:
    """The database's revision, or None if it was never migrated."""
    tables = set(inspect(connection).get_table_names())
    revision: str | None = None
    if "alembic_version" in tables:
        revision = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if "project_keys" not in tables and (revision or tables.intersection(metadata.tables)):
        raise SchemaError(
            f"the database at {shown(connection.engine.url)} holds another program's tables; "
            "give branchmem a database of its own in BRANCHMEM_DATABASE_URL"
        )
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
            f"program's {head_revision()}; upgrade branchmem, and restart any server or agent "
            "that was running before"
        )
