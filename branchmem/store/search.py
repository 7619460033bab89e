"""Asks the search index which observations match, with the visibility filter in the query."""

from __future__ import annotations

from collections.abc import Container, Iterator
from itertools import compress
from typing import Any, NamedTuple
from weakref import WeakSet

from sqlalchemy import (
    Connection,
    Engine,
    Executable,
    Integer,
    Result,
    Select,
    bindparam,
    func,
    literal_column,
    select,
)

from branchmem.store.database import Database
from branchmem.store.models import observations
from branchmem.store.search_index import catch_up, has_backlog, search_index
from branchmem.store.search_patterns import MATCHES, Pattern, expression, has_phrase, recheck
from branchmem.store.selection import Selection
from branchmem.store.sql import built_once, is_sqlite

_BATCH = 250  # entries in memory at a time
_FEW = 500  # matches, up to which each is looked up among the observations

_id = search_index.c.rowid
# The sum stops SQLite from walking the observations, and asking the index about each.
_ID = {True: _id + literal_column("0"), False: _id}
_LIMIT = bindparam("limit", type_=Integer)

_complete: WeakSet[Engine] = WeakSet()


class Entries(NamedTuple):
    """Some matches, as columns."""

    ids: list[int]
    titles: list[str]
    bodies: list[str]

    def without(self, ids: Container[int]) -> Entries:
        kept = [id_ not in ids for id_ in self.ids]
        return Entries._make(list(compress(column, kept)) for column in self)


class Sample(NamedTuple):
    """The earliest matches."""

    size: int
    last_id: int


def ensure_complete(database: Database) -> None:
    """Index whatever an upgrade by SQL script had to leave."""
    if database.engine not in _complete:
        with database.reading() as connection:
            is_behind = has_backlog(connection)
        if is_behind:
            with database.writing() as connection:
                catch_up(connection)
        _complete.add(database.engine)


def newest(
    connection: Connection,
    selection: Selection,
    pattern: Pattern,
    limit: int,
    *,
    in_title: bool = False,
) -> Iterator[Entries]:
    """The last `limit` stored of the selected observations that match."""
    found = _run(connection, _newest(connection, selection), pattern, in_title, limit=limit)
    for rows in found.partitions(_BATCH):
        yield Entries(*map(list, zip(*rows, strict=True)))


@built_once
def _newest(connection: Connection, selection: Selection) -> Select[Any]:
    query = _joined(connection, _id, search_index.c.title, search_index.c.body)
    return query.where(*selection.conditions(connection)).order_by(_id.desc()).limit(_LIMIT)


def count_hidden(connection: Connection, selection: Selection, pattern: Pattern) -> int:
    """The matches that pass the selection's filters, but belong to other branches."""
    conditions = selection.hidden_conditions(connection)
    if sample(connection, pattern, _FEW).size < _FEW:
        counting = _joined(connection, func.count()).where(*conditions)
    else:
        # Listing the hidden ids takes one small index, and looking matches up takes their rows.
        hidden = _ID[is_sqlite(connection)].in_(select(observations.c.id).where(*conditions))
        counting = _matching(connection, func.count()).where(hidden)
    return int(_run(connection, counting, pattern).scalar_one())


def occurs(connection: Connection, project_id: int, pattern: Pattern) -> bool:
    """Whether any of the project's observations matches, on any branch."""
    return bool(sample(connection, pattern, 1, project_id).size)


def sample(
    connection: Connection, pattern: Pattern, limit: int, project_id: int | None = None
) -> Sample:
    """The first `limit` matches on any branch, in one project or, from the index alone, in all."""
    sqlite = is_sqlite(connection)
    query = _sampling(
        connection, pattern if has_phrase(pattern) and not sqlite else None, project_id
    )
    values = {"pattern": expression(pattern, sqlite, False), "limit": limit}
    return Sample._make(connection.execute(query, values).one())


@built_once
def _sampling(
    connection: Connection, rechecked: Pattern | None, project_id: int | None
) -> Executable:
    query = _matching(connection, _id)
    if project_id is not None:
        # Asked of one match after another. For a join, PostgreSQL would first read them all.
        owner = select(observations.c.project_id).where(observations.c.id == _id)
        query = query.where(owner.scalar_subquery() == project_id)
    if rechecked:
        query = query.where(recheck(rechecked, False))
    if not is_sqlite(connection):
        # Given a limit, PostgreSQL would read the table in the hope of an early match.
        query = select(query.cte().prefix_with("MATERIALIZED"))
    first = query.limit(_LIMIT).subquery()
    return select(func.count(), func.coalesce(func.max(first.c.rowid), 0))


def _matching(connection: Connection, *columns: Any) -> Select[Any]:
    return select(*columns).select_from(search_index).where(MATCHES[is_sqlite(connection)])


def _joined(connection: Connection, *columns: Any) -> Select[Any]:
    by_id = observations.c.id == _ID[is_sqlite(connection)]
    return _matching(connection, *columns).join(observations, by_id)


def _run(
    connection: Connection,
    query: Select[Any],
    pattern: Pattern,
    in_title: bool = False,
    **values: int,
) -> Result[Any]:
    sqlite = is_sqlite(connection)
    if not sqlite:
        query = query.where(recheck(pattern, in_title))
    parameters = {"pattern": expression(pattern, sqlite, in_title), **values}
    return connection.execute(query, parameters)
