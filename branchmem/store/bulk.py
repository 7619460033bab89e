"""Inserts many rows at the driver's own speed, which is several times SQLAlchemy's."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from branchmem.store.sql import is_sqlite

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
