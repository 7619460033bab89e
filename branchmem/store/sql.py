"""The few constructs that SQLite and PostgreSQL spell differently."""

from __future__ import annotations

import json
from collections.abc import Collection
from importlib import import_module
from typing import Any

from sqlalchemy import ARRAY, ColumnElement, Insert, Table, any_, func, literal, select
from sqlalchemy.orm import Session

MAX_ID = 2**31 - 1
_FEW = 500


def is_sqlite(session: Session) -> bool:
    return session.get_bind().dialect.name == "sqlite"


def one_of(
    session: Session, column: ColumnElement[Any], values: Collection[Any]
) -> ColumnElement[bool]:
    """`column IN values`, for more values than a statement may have parameters."""
    if len(values) <= _FEW:
        return column.in_(list(values))
    if is_sqlite(session):
        each = func.json_each(json.dumps(list(values))).table_valued("value")
        return column.in_(select(each.c.value))
    return column == any_(literal(list(values), ARRAY(column.type)))


def insert_new(session: Session, table: Table) -> Insert:
    """An INSERT that passes over rows whose key is taken."""
    dialect = import_module(f"sqlalchemy.dialects.{session.get_bind().dialect.name}")
    statement: Insert = dialect.insert(table).on_conflict_do_nothing()
    return statement
