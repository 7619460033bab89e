"""Asks the search index which observations match, with the visibility filter in the query."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from weakref import WeakSet

from sqlalchemy import Engine, Select, func, literal_column, select
from sqlalchemy.orm import Session

from branchmem.store import reading
from branchmem.store.database import Database
from branchmem.store.models import observations
from branchmem.store.search_index import catch_up, has_backlog, search_index
from branchmem.store.search_patterns import Pattern, matches
from branchmem.store.selection import Condition
from branchmem.store.sql import is_sqlite

_BATCH = 250  # entries in memory at a time
_EXACT_UP_TO = 2_000

_id = search_index.c.rowid
_JOINED = {
    False: search_index.join(observations, observations.c.id == _id),
    # The sum stops SQLite from walking the observations, and asking the index about each.
    True: search_index.join(observations, observations.c.id == _id + literal_column("0")),
}
_complete: WeakSet[Engine] = WeakSet()


class Entries(NamedTuple):
    """Some matches, as columns."""

    ids: list[int]
    titles: list[str]
    bodies: list[str]


def ensure_complete(database: Database) -> None:
    """Index whatever an upgrade by SQL script had to leave."""
    if database.engine not in _complete:
        with database.writing() as session:
            if has_backlog(session.connection()):
                catch_up(session.connection())
        _complete.add(database.engine)


def newest(
    session: Session,
    pattern: Pattern,
    conditions: Sequence[Condition],
    limit: int,
    *,
    in_title: bool = False,
) -> Iterator[Entries]:
    """The last `limit` stored of those that match and meet the conditions."""
    query = select(_id, search_index.c.title, search_index.c.body)
    query = _matching(session, query, pattern, in_title).where(*conditions)
    result = session.connection().execute(query.order_by(_id.desc()).limit(limit))
    for rows in result.partitions(_BATCH):
        yield Entries(*map(list, zip(*rows, strict=True)))


def count(session: Session, pattern: Pattern, conditions: Sequence[Condition]) -> int:
    return session.scalar(_matching(session, select(func.count()), pattern).where(*conditions)) or 0


def frequency(session: Session, project_id: int, pattern: Pattern) -> int:
    """How many of the project's observations match, on any branch.

    Past a few thousand it is the count for the whole store, which the index alone can give.
    """
    query = _matching(session, select(_id), pattern).where(observations.c.project_id == project_id)
    found = session.scalar(select(func.count()).select_from(query.limit(_EXACT_UP_TO).subquery()))
    if found == _EXACT_UP_TO:
        everywhere = select(func.count()).select_from(search_index)
        found = session.scalar(everywhere.where(matches(pattern, sqlite=is_sqlite(session))))
    return found or 0


def project_size(session: Session, project_id: int) -> int:
    return reading.count(session, [observations.c.project_id == project_id])


def _matching(
    session: Session, query: Select[Any], pattern: Pattern, in_title: bool = False
) -> Select[Any]:
    sqlite = is_sqlite(session)
    return query.select_from(_JOINED[sqlite]).where(
        matches(pattern, sqlite=sqlite, in_title=in_title)
    )
