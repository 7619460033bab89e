"""Asks the search index which observations match, with the visibility filter in the query."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakSet

from sqlalchemy import Engine, Integer, Result, Select, bindparam, func, literal_column, select
from sqlalchemy.orm import Session

from branchmem.store import reading
from branchmem.store.database import Database
from branchmem.store.models import observations
from branchmem.store.search_index import catch_up, has_backlog, search_index
from branchmem.store.search_patterns import MATCHES, Pattern, expression, recheck
from branchmem.store.selection import Selection
from branchmem.store.sql import is_sqlite

_BATCH = 250  # entries in memory at a time
_FEW = 500  # matches, up to which each is looked up among the observations

_id = search_index.c.rowid
# The sum stops SQLite from walking the observations, and asking the index about each.
_ID = {True: _id + literal_column("0"), False: _id}

_complete: WeakSet[Engine] = WeakSet()
# Building the filter takes longer than running it, and it seldom changes between searches.
_last_built: WeakKeyDictionary[object, tuple[Selection, Select[Any]]] = WeakKeyDictionary()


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
    session: Session, selection: Selection, pattern: Pattern, limit: int, *, in_title: bool = False
) -> Iterator[Entries]:
    """The last `limit` stored of the selected observations that match."""
    built = _last_built.get(session.get_bind())
    if built is None or built[0] != selection:
        query = _joined(session, _id, search_index.c.title, search_index.c.body)
        query = query.where(*selection.conditions(session)).order_by(_id.desc())
        built = selection, query.limit(bindparam("limit", type_=Integer))
        _last_built[session.get_bind()] = built
    for rows in _run(session, built[1], pattern, in_title, limit=limit).partitions(_BATCH):
        yield Entries(*map(list, zip(*rows, strict=True)))


def count_hidden(session: Session, selection: Selection, pattern: Pattern) -> int:
    """The matches that pass the selection's filters, but belong to other branches."""
    conditions = selection.hidden_conditions(session)
    if len(ids := _first(session, pattern, _FEW)) < _FEW:
        return reading.count(session, [observations.c.id.in_(ids), *conditions])
    # Listing the hidden ids takes one small index, and looking matches up takes their rows.
    hidden = _ID[is_sqlite(session)].in_(select(observations.c.id).where(*conditions))
    return int(_run(session, _counting(session).where(hidden), pattern).scalar_one())


def occurs(session: Session, project_id: int, pattern: Pattern) -> bool:
    """Whether any of the project's observations matches, on any branch."""
    return bool(_first(session, pattern, 1, project_id))


class Frequencies(dict[Pattern, int]):
    """How many of a project's observations, on any branch, match each pattern."""

    def __init__(self, session: Session, project_id: int) -> None:
        self._session = session
        self._project_id = project_id

    def __missing__(self, pattern: Pattern) -> int:
        found = len(_first(self._session, pattern, _FEW, self._project_id))
        if found == _FEW:
            # An estimate will do for a common word, and the index alone can give one.
            found = max(found, round(_count_everywhere(self._session, pattern) * self._share))
        self[pattern] = found
        return found

    @cached_property
    def size(self) -> int:
        return reading.count(self._session, [observations.c.project_id == self._project_id])

    @cached_property
    def _share(self) -> float:
        return self.size / (self._session.scalar(select(func.max(observations.c.id))) or 1)


def _count_everywhere(session: Session, pattern: Pattern) -> int:
    return int(_run(session, _counting(session), pattern).scalar_one())


def _counting(session: Session) -> Select[Any]:
    return select(func.count()).select_from(search_index).where(MATCHES[is_sqlite(session)])


def _first(
    session: Session, pattern: Pattern, limit: int, project_id: int | None = None
) -> Sequence[int]:
    """The ids of some matches, whichever come first."""
    sqlite = is_sqlite(session)
    query = select(_id).where(MATCHES[sqlite])
    if project_id is not None:
        query = _joined(session, _id).where(observations.c.project_id == project_id)
    if not sqlite:
        # Given a limit, PostgreSQL would read the table in the hope of an early match.
        query = select(query.where(recheck(pattern, False)).cte().prefix_with("MATERIALIZED"))
    parameters = {"pattern": expression(pattern, sqlite, False)}
    return session.connection().scalars(query.limit(limit), parameters).all()


def _joined(session: Session, *columns: Any) -> Select[Any]:
    sqlite = is_sqlite(session)
    tables = search_index.join(observations, observations.c.id == _ID[sqlite])
    return select(*columns).select_from(tables).where(MATCHES[sqlite])


def _run(
    session: Session, query: Select[Any], pattern: Pattern, in_title: bool = False, **values: int
) -> Result[Any]:
    sqlite = is_sqlite(session)
    if not sqlite:
        query = query.where(recheck(pattern, in_title))
    parameters = {"pattern": expression(pattern, sqlite, in_title), **values}
    return session.connection().execute(query, parameters)
