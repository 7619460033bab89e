"""Inserts many rows at the driver's own speed, which is several times SQLAlchemy's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection

# A COPY costs one more round trip than an INSERT, and far less for each row.
_WORTH_COPYING = 20


def insert_rows(
    connection: Connection, table: str, columns: Sequence[str], rows: list[tuple[Any, ...]]
) -> None:
    """`rows` hold values as the driver takes them. The names are ours, never a user's."""
    if not rows:
        return
    target = f"{table} ({', '.join(columns)})"
    sqlite = connection.dialect.name == "sqlite"
    if sqlite or len(rows) < _WORTH_COPYING:
        marks = ", ".join(["?" if sqlite else "%s"] * len(columns))
        connection.exec_driver_sql(f"INSERT INTO {target} VALUES ({marks})", rows)
        return

    import psycopg
    from sqlalchemy.exc import DBAPIError

    driver: Any = connection.connection.driver_connection
    try:
        with driver.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    except psycopg.Error as error:
        raise DBAPIError.instance(f"COPY {target}", None, error, psycopg.Error) from error
