"""Reads claude-mem's database or its JSON export, without changing either."""

from __future__ import annotations

import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from branchmem.core.errors import InputError

SQLITE_HEADER = b"SQLite format 3\0"
# Its version numbers differ between its branches, so it is told by its columns.
SESSION_COLUMNS = ("memory_session_id", "sdk_session_id")

_LISTS = {
    "observations": "observations",
    "session_summaries": "summaries",
    "sdk_sessions": "sessions",
    "user_prompts": "prompts",
}


class ClaudeMemDatabase:
    """Tables that this version of claude-mem lacks are empty."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        listed = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        self._tables = {name for (name,) in listed}
        columns = {row[1] for row in connection.execute("PRAGMA table_info(observations)")}
        if {"alembic_version", "projects"} <= self._tables:
            raise InputError(
                "this is a branchmem store; run `branchmem export` with BRANCHMEM_DATABASE_URL "
                "set to it, and import that"
            )
        if "project" not in columns or columns.isdisjoint(SESSION_COLUMNS):
            raise InputError(
                "this database is not claude-mem's; that is usually ~/.claude-mem/claude-mem.db"
            )

    def rows(self, table: str) -> Iterator[dict[str, Any]]:
        """Oldest first."""
        if table in self._tables:
            cursor = self._connection.execute(f'SELECT * FROM "{table}" ORDER BY rowid')
            columns = [column[0] for column in cursor.description]
            for row in cursor:
                yield dict(zip(columns, row, strict=True))

    def count(self, table: str) -> int:
        if table not in self._tables:
            return 0
        return int(self._connection.execute(f'SELECT count(*) FROM "{table}"').fetchone()[0])


@contextmanager
def open_database(path: Path) -> Iterator[ClaudeMemDatabase]:
    """The database as it is now, even while claude-mem's worker writes to it."""
    try:
        with ExitStack() as stack:
            connection = stack.enter_context(
                closing(sqlite3.connect(_address(path.resolve(), stack), uri=True))
            )
            # JavaScript cuts text in the middle of an emoji, and SQLite stores the half.
            connection.text_factory = lambda data: data.decode(errors="replace")
            connection.execute("BEGIN")
            yield ClaudeMemDatabase(connection)
    except sqlite3.Error as error:
        raise InputError(
            f"SQLite cannot read it ({error}); import a whole copy, with its -wal file"
        ) from error


def _address(path: Path, stack: ExitStack) -> str:
    """Even a read-only connection creates the -wal and -shm files where they are missing."""
    log = Path(f"{path}-wal")
    if not log.exists():
        return f"{_uri(path)}?immutable=1"
    if not Path(f"{path}-shm").exists():
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="branchmem-")))
        shutil.copyfile(log, folder / log.name)
        path = shutil.copyfile(path, folder / path.name)
    return f"{_uri(path)}?mode=ro"


def _uri(path: Path) -> str:
    """SQLite refuses a URI with a host, and takes a Windows share as part of the path."""
    return re.sub("^file://(?!/)", "file:////", path.as_uri())


def is_export(value: object) -> bool:
    if not isinstance(value, dict) or value.get("title") or value.get("narrative"):
        return False
    return isinstance(value.get("observations"), list) and not value.keys().isdisjoint(
        ("exportedAt", "sessions", "summaries")
    )


class JsonExport:
    def __init__(self, document: dict[str, Any]) -> None:
        self._tables = {table: document.get(name) or [] for table, name in _LISTS.items()}
        for table, rows in self._tables.items():
            if not (isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
                raise InputError(
                    f'"{_LISTS[table]}" is not a list of objects; export from claude-mem again'
                )
            rows.sort(key=lambda row: row["id"] if isinstance(row.get("id"), int) else 0)

    def rows(self, table: str) -> Iterator[dict[str, Any]]:
        return iter(self._tables.get(table, ()))

    def count(self, table: str) -> int:
        return len(self._tables.get(table, ()))


# Either gives rows by the names of the database's tables, oldest first.
Source = ClaudeMemDatabase | JsonExport
