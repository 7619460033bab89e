"""Keeps the search index: FTS5 on SQLite, and a GIN-indexed tsvector on PostgreSQL.

An entry leaves with its observation, by a trigger or a cascade. The revision that creates the
index also calls this module, which therefore uses no model.
"""

from __future__ import annotations

from collections.abc import Iterable

from sqlalchemy import JSON, Connection, Integer, TableClause, Text, column, delete, select, table

from branchmem.core.records import LIST_FIELDS
from branchmem.store.dialect import insert_rows, is_sqlite
from branchmem.store.search_terms import IndexEntry, entry_of

_BATCH = 500

# `rowid` is the observation's id.
search_index: TableClause = table(
    "search_index",
    column("rowid", Integer),
    column("title", Text),
    column("body", Text),
)
# Observations that were stored before there was an index, and are not in it yet.
_backlog = table("search_backlog", column("id", Integer))
_observations = table(
    "observations",
    *(column(name) for name in ("id", "title", "subtitle", "narrative")),
    *(column(name, JSON) for name in LIST_FIELDS),
)


def add(connection: Connection, entries: Iterable[tuple[int, IndexEntry]]) -> None:
    rows = ((id_, *entry) for id_, entry in entries)
    insert_rows(connection, search_index.name, ("rowid", "title", "body"), rows)


def has_backlog(connection: Connection) -> bool:
    return connection.scalar(select(_backlog.c.id).limit(1)) is not None


def catch_up(connection: Connection) -> None:
    """Index the backlog. Each batch is locked, so two processes can do this at once."""
    batch = select(_backlog.c.id).order_by(_backlog.c.id).limit(_BATCH).with_for_update()
    while ids := connection.scalars(batch).all():
        connection.execute(delete(_backlog).where(_backlog.c.id.in_(ids)))
        claimed = _observations.c.id.in_(ids)
        rows = connection.execute(select(_observations).where(claimed).order_by("id"))
        add(connection, ((row.id, entry_of(row)) for row in rows))


def compact(connection: Connection) -> None:
    """Rewrite the index without what was deleted from it, in the caller's transaction.

    FTS5 only marks a deletion, and keeps the terms until then. PostgreSQL has nothing to do
    here: the entries are dead rows like any other, until it vacuums.
    """
    if is_sqlite(connection):
        connection.exec_driver_sql("INSERT INTO search_index (search_index) VALUES ('optimize')")
