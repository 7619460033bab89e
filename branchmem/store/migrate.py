"""Runs Alembic revisions atomically, one migrator at a time, with a backup of a SQLite store."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, event, func, select

from branchmem.core.errors import InputError, StoreError
from branchmem.store.backups import back_up
from branchmem.store.engine import LOCK_WAIT, begin_writing, shown, sqlite_path, use_wal
from branchmem.store.schema import (
    connected,
    current_revision,
    migrations_folder,
    refuse_if_newer,
    revision_of_store,
)

_ADVISORY_LOCK = int.from_bytes(b"branchme", "big")
_alembic = threading.Lock()  # its context is a global


def upgrade(engine: Engine, revision: str = "head") -> None:
    with exclusively(engine) as connection:
        _run(command.upgrade, revision, _config(connection=connection))


def upgrade_store(revision: str = "head", url: str | URL | None = None) -> str | None:
    """Upgrade the configured store. Returns the revision that it is then at."""
    with connected(url) as engine:
        upgrade(engine, revision)
    return revision_of_store(url)


def downgrade_store(revision: str, url: str | URL | None = None) -> str | None:
    """Downgrade the configured store. Returns the revision that it is then at."""
    with connected(url) as engine, exclusively(engine) as connection:
        if sqlite_path(engine.url) and sqlite3.sqlite_version_info < (3, 35):
            raise StoreError(
                f"SQLite {sqlite3.sqlite_version} cannot drop a column; put the .backup file "
                "from before the upgrade in the store's place instead"
            )
        _run(command.downgrade, revision, _config(connection=connection))
    return revision_of_store(url)


def write_upgrade_script(revision: str, output: TextIO) -> None:
    """The SQL of an upgrade, for an operator to review and run."""
    config = _config()
    config.output_buffer = output
    _run(partial(command.upgrade, sql=True), revision, config)


@contextmanager
def exclusively(engine: Engine) -> Iterator[Connection]:
    """A transaction that covers schema changes too, and that other migrators wait for."""
    path = sqlite_path(engine.url)
    with engine.connect() as connection:
        refuse_if_newer(engine, current_revision(connection))
        if path:
            use_wal(connection)
            begin_writing(connection)
        else:
            begin_writing(connection, LOCK_WAIT)
            connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        revision = current_revision(connection)
        if not path and not revision:
            _require_unicode(connection)
        if path and revision:
            _back_up_before_first_change(connection, path, revision)
        yield connection
        connection.commit()


def is_modelled(name: str | None, kind: str, _parents: object) -> bool:
    """Tells autogenerate to pass over the search index, which differs between the databases."""
    return not (kind == "table" and (name or "").startswith("search_"))


def _require_unicode(connection: Connection) -> None:
    """SQL_ASCII stores whatever bytes it is given. Any other encoding would refuse some text."""
    encoding = connection.scalar(select(func.current_setting("server_encoding")))
    if encoding not in ("UTF8", "SQL_ASCII"):
        raise StoreError(
            f"the database at {shown(connection.engine.url)} is in {encoding}, which cannot hold "
            "all text; create one with ENCODING 'UTF8' TEMPLATE template0"
        )


def _back_up_before_first_change(connection: Connection, path: Path, revision: str) -> None:
    """Only Alembic knows whether there is anything to do, so wait for it to act."""
    pending = [revision]

    @event.listens_for(connection, "before_cursor_execute")
    def watch(_connection: object, _cursor: object, statement: str, *_: object) -> None:
        if pending and not statement.lstrip().startswith(("SELECT", "PRAGMA")):
            with closing(sqlite3.connect(path)) as source:
                back_up(source, path, pending.pop())


def _config(**attributes: Any) -> Config:
    config = Config(attributes=attributes)
    config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
    return config


def _run(action: Callable[[Config, str], None], revision: str, config: Config) -> None:
    try:
        with _alembic:
            action(config, revision)
    except CommandError as error:
        raise InputError(f"{error}; `branchmem db current` shows the revisions") from error
