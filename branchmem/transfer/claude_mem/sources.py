"""The two forms that claude-mem's data comes in: its database, and its JSON export."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Protocol

from branchmem.core.errors import InputError

_LISTS = {
    "observations": "observations",
    "session_summaries": "summaries",
    "sdk_sessions": "sessions",
    "user_prompts": "prompts",
}


class Source(Protocol):
    """Gives rows by the names of the database's tables, oldest first."""

    def rows(self, table: str) -> Iterator[dict[str, Any]]: ...

    def count(self, table: str) -> int: ...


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
