"""Builds statements: the constructs that SQLite and PostgreSQL spell differently, and reuse."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Hashable
from functools import wraps
from importlib import import_module
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import ARRAY, ColumnElement, Insert, Table, any_, func, literal, select
from sqlalchemy.orm import Session

MAX_ID = 2**31 - 1
_FEW = 500
_KEPT = 32

_Key = ParamSpec("_Key")
_Built = TypeVar("_Built")


def is_sqlite(session: Session) -> bool:
    return session.get_bind().dialect.name == "sqlite"


def built_once(
    build: Callable[Concatenate[Session, _Key], _Built],
) -> Callable[Concatenate[Session, _Key], _Built]:
    """Keeps what `build` made of the same arguments: building a query takes longer than a page.

    `build` may ask its session which database it is, and nothing else.
    """
    kept: dict[Hashable, _Built] = {}

    @wraps(build)
    def reuse(session: Session, /, *values: _Key.args, **named: _Key.kwargs) -> _Built:
        key = (is_sqlite(session), values, *named.items())
        if (built := kept.get(key)) is None:
            if len(kept) >= _KEPT:
                kept.clear()
            built = kept[key] = build(session, *values, **named)
        return built

    return reuse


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
