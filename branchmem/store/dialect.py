"""Builds and runs the statements that SQLite and PostgreSQL spell differently."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from functools import wraps
from importlib import import_module
from itertools import chain, islice
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import (
    ARRAY,
    ColumnElement,
    Connection,
    Insert,
    ScalarSelect,
    Select,
    Table,
    any_,
    func,
    literal,
    select,
)
from sqlalchemy.exc import DBAPIError

MAX_ID = 2**31 - 1
_FEW = 500
_KEPT = 32

_Key = ParamSpec("_Key")
_Built = TypeVar("_Built")


def is_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"


def is_writing(connection: Connection) -> bool:
    """Whether the connection's transaction has written, and so may hold locks."""
    if is_sqlite(connection):
        driver: Any = connection.connection.driver_connection
        return bool(driver.in_transaction)
    return connection.scalar(select(func.txid_current_if_assigned())) is not None


def built_once(
    build: Callable[Concatenate[Connection, _Key], _Built],
) -> Callable[Concatenate[Connection, _Key], _Built]:
    """Keeps what `build` made of the same arguments: building a query takes longer than a page.

    `build` may ask its connection which database it is, and nothing else.
    """
    kept: dict[Hashable, _Built] = {}

    @wraps(build)
    def reuse(connection: Connection, /, *values: _Key.args, **named: _Key.kwargs) -> _Built:
        key = (is_sqlite(connection), values, *named.items())
        if (built := kept.get(key)) is None:
            if len(kept) >= _KEPT:
                kept.clear()
            built = kept[key] = build(connection, *values, **named)
        return built

    return reuse


def one_of(
    connection: Connection, column: ColumnElement[Any], values: Collection[Any]
) -> ColumnElement[bool]:
    """`column IN values`, for more values than a statement may have parameters."""
    if len(values) <= _FEW:
        return column.in_(list(values))
    if is_sqlite(connection):
        each = func.json_each(json.dumps(list(values))).table_valued("value")
        return column.in_(select(each.c.value))
    return column == any_(literal(list(values), ARRAY(column.type)))


def count_up_to(most: int, query: Select[Any]) -> ScalarSelect[int]:
    """The number of a query's rows, of which no more than `most` are read."""
    return select(func.count()).select_from(query.limit(most).subquery()).scalar_subquery()


def insert_new(connection: Connection, table: Table) -> Insert:
    """An INSERT that passes over rows whose key is taken."""
    dialect = import_module(f"sqlalchemy.dialects.{connection.dialect.name}")
    statement: Insert = dialect.insert(table).on_conflict_do_nothing()
    return statement


Row = tuple[Any, ...]

# A COPY costs one more round trip than an INSERT, and far less for each row.
_WORTH_COPYING = 20


def insert_rows(
    connection: Connection, table: str, columns: Sequence[str], rows: Iterable[Row]
) -> None:
    """`rows` hold values as the driver takes them. The names are ours, never a user's.

    Give a generator that runs no SQL: PostgreSQL then stores rows while later ones are made.
    """
    target = f"{table} ({', '.join(columns)})"
    sqlite, rest = is_sqlite(connection), iter(rows)
    first = list(islice(rest, None if sqlite else _WORTH_COPYING))
    if not sqlite and len(first) == _WORTH_COPYING:
        _copy(connection, target, chain(first, rest))
    elif first:
        marks = ", ".join(["?" if sqlite else "%s"] * len(columns))
        connection.exec_driver_sql(f"INSERT INTO {target} VALUES ({marks})", first)


def _copy(connection: Connection, target: str, rows: Iterable[Row]) -> None:
    import psycopg

    driver: Any = connection.connection.driver_connection
    try:
        with driver.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    except psycopg.Error as error:
        raise DBAPIError.instance(f"COPY {target}", None, error, psycopg.Error) from error
