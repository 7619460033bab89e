"""Asks the search index which observations match a pattern, and how many do.

Every query but the count of hidden matches reads a bounded number of entries.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakSet

from sqlalchemy import (
    ColumnElement,
    Connection,
    Engine,
    Executable,
    Integer,
    Select,
    Text,
    and_,
    bindparam,
    cast,
    func,
    literal_column,
    or_,
    select,
    text,
)

from branchmem.store.database import Database
from branchmem.store.dialect import built_once, count_up_to, is_sqlite
from branchmem.store.models import observations
from branchmem.store.search_index import catch_up, has_backlog, search_index
from branchmem.store.search_patterns import Pattern, Phrase, for_fts5, for_tsquery
from branchmem.store.selection import Selection

_LONGEST_BODY = 65_536  # characters of an entry that are read for ranking
_FEW = 500  # matches, up to which each is looked up among the observations
_SAMPLED = 500  # matches from which a pattern's share of the store is estimated
_COUNTED = 3_000  # observations, above which a project's size is estimated
_PROBES = 200  # ids that are tried for that estimate

_id, _c = search_index.c.rowid, observations.c
_LIMIT = bindparam("limit", type_=Integer)
_IDS = bindparam("ids", type_=Integer, expanding=True)
_PATTERN = bindparam("pattern", type_=Text)
# Quoted into the statement: PostgreSQL would else reuse one plan for rare words and common ones.
_TSQUERY = bindparam("pattern", type_=Text, literal_execute=True)

_complete: WeakSet[Engine] = WeakSet()


class Match(NamedTuple):
    """As much of an observation as ranking takes. `title` and `body` are its terms."""

    id: int
    title: str
    body: str
    type: str
    subtitle: str | None
    files_modified: list[str]
    lines_written: int | None


_MATCH = (
    _c.id,
    search_index.c.title,
    func.substr(search_index.c.body, 1, _LONGEST_BODY),
    _c.type,
    _c.subtitle,
    _c.files_modified,
    _c.lines_written,
)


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
) -> list[Match]:
    """The last `limit` stored of the selected observations that match, the last first."""
    query = _newest(connection, selection, _recheck(connection, pattern), in_title)
    values = {"pattern": _expression(connection, pattern, in_title), "limit": limit}
    return list(map(Match._make, connection.execute(query, values).all()))


@built_once
def _newest(
    connection: Connection, selection: Selection, recheck: Pattern | None, in_title: bool
) -> Executable:
    query = _joined(connection, select(*_MATCH)).where(*selection.conditions(connection))
    query = query.where(_matches(connection, recheck, in_title))
    return query.order_by(_id.desc()).limit(_LIMIT)


def newest_facts(
    connection: Connection, selection: Selection, label: str, limit: int
) -> Sequence[Any]:
    """The id, session's id and facts of the last `limit` selected observations with a label."""
    values = {"pattern": _expression(connection, Phrase((label,))), "limit": limit}
    return connection.execute(_newest_facts(connection, selection), values).all()


@built_once
def _newest_facts(connection: Connection, selection: Selection) -> Executable:
    query = _joined(connection, select(_c.id, _c.session_id, _c.facts))
    query = query.where(*selection.conditions(connection), _matches(connection, None))
    return query.order_by(_id.desc()).limit(_LIMIT)


def by_ids(connection: Connection, selection: Selection, ids: Sequence[int]) -> list[Match]:
    """The selected observations among a page of `ids`, in no order."""
    rows = connection.execute(_by_ids(connection, selection), {"ids": ids}).all()
    return list(map(Match._make, rows))


@built_once
def _by_ids(connection: Connection, selection: Selection) -> Executable:
    # As a mere test, the selection cannot tempt the planner to walk the whole project.
    selected = and_(*selection.conditions(connection)).is_(True)
    return select(*_MATCH).where(_c.id.in_(_IDS), _id == _c.id, selected)


def count_hidden(connection: Connection, selection: Selection, pattern: Pattern) -> int:
    """The number of matches that pass the selection's filters, but belong to other branches."""
    hidden = selection.hidden_conditions(connection)
    counting = select(func.count()).select_from(search_index)
    [(sampled, _)] = _for_each(connection, _sample, [pattern], limit=_FEW)
    if sampled < _FEW:
        counting = _joined(connection, counting).where(*hidden)
    else:
        # Listing the hidden ids takes one small index, and looking matches up takes their rows.
        counting = counting.where(_rowid(connection).in_(select(_c.id).where(*hidden)))
    counting = counting.where(_matches(connection, _recheck(connection, pattern)))
    return connection.scalar(counting, {"pattern": _expression(connection, pattern)}) or 0


class Occurrences(dict[Pattern, list[int]]):
    """For each pattern, the ids of a project's newest `depth` matches on any branch."""

    def __init__(self, connection: Connection, project_id: int, depth: int) -> None:
        self._connection, self._project_id, self._depth = connection, project_id, depth
        self._shares: dict[Pattern, float] = {}

    def __missing__(self, pattern: Pattern) -> list[int]:
        self.load([pattern])
        return self[pattern]

    def load(self, patterns: Iterable[Pattern]) -> None:
        """Look several up at once, which is faster than one by one."""
        new = [pattern for pattern in dict.fromkeys(patterns) if pattern not in self]
        values = {"limit": self._depth, "project": self._project_id}
        self.update(zip(new, _for_each(self._connection, _last_ids, new, **values), strict=True))

    def occurs(self, pattern: Pattern) -> bool:
        """True if a pattern that was looked up, in either way, has a match."""
        return bool(self.get(pattern) or self._shares.get(pattern))

    def is_rare(self, pattern: Pattern) -> bool:
        """True if all its matches are listed."""
        return len(self[pattern]) < self._depth

    def frequencies(self, patterns: Sequence[Pattern]) -> dict[Pattern, int]:
        """How many observations match each: exactly if it is rare, and else roughly."""
        self.load(patterns)
        shares = self.shares([pattern for pattern in patterns if not self.is_rare(pattern)])
        return {p: max(len(self[p]), round(shares.get(p, 0) * self.size)) for p in patterns}

    def shares(self, patterns: Sequence[Pattern]) -> dict[Pattern, float]:
        """The share of the whole store that matches each, which the index alone can tell."""
        new = [pattern for pattern in patterns if pattern not in self._shares]
        samples = _for_each(self._connection, _sample, new, limit=_SAMPLED)
        for pattern, (size, last_id) in zip(new, samples, strict=True):
            self._shares[pattern] = size / (last_id if size == _SAMPLED else self.last_id)
        return {pattern: self._shares[pattern] for pattern in patterns}

    @cached_property
    def size(self) -> int:
        """The number of the project's observations."""
        counted, last_id = self._extent
        if counted < _COUNTED:
            return counted
        probes = [1 + number * last_id // _PROBES for number in range(_PROBES)]
        own = self._connection.scalar(_PROBING, {"ids": probes, "project": self._project_id})
        return max(counted, last_id * (own or 0) // _PROBES)

    @property
    def last_id(self) -> int:
        """The last id in the store."""
        return self._extent[1]

    @cached_property
    def _extent(self) -> tuple[int, int]:
        counted, last_id = self._connection.execute(_EXTENT, {"project": self._project_id}).one()
        return counted, last_id or 1


_IN_PROJECT = _c.project_id == bindparam("project", type_=Integer)
_EXTENT = select(
    count_up_to(_COUNTED, select(_c.id).where(_IN_PROJECT)),
    select(func.max(_c.id)).scalar_subquery(),
)
_PROBING = select(func.count().filter(_IN_PROJECT)).where(_c.id.in_(_IDS))

# Given the condition that a pattern matches, a query for one text of numbers and commas.
_Numbers = Callable[[Connection, ColumnElement[bool]], Select[Any]]


def _last_ids(connection: Connection, matches: ColumnElement[bool]) -> Select[Any]:
    ids = _joined(connection, select(_c.id)).where(matches, _IN_PROJECT).order_by(_id.desc())
    last = ids.limit(_LIMIT).correlate_except(search_index, observations).subquery()
    join = func.group_concat if is_sqlite(connection) else func.string_agg
    return select(join(cast(last.c.id, Text), ","))


def _sample(_connection: Connection, matches: ColumnElement[bool]) -> Select[Any]:
    """The number of the first matches, and the id of the last of them."""
    ids = select(_id).where(matches).order_by(_id).limit(_LIMIT)
    first = ids.correlate_except(search_index).subquery()
    last = func.coalesce(func.max(first.c.rowid), 0)
    return select(cast(func.count(), Text) + "," + cast(last, Text))


def _for_each(
    connection: Connection, query: _Numbers, patterns: Sequence[Pattern], **values: int
) -> list[list[int]]:
    """The numbers that `query` gives for each pattern."""
    expressions = [_expression(connection, pattern) for pattern in patterns]
    if patterns and is_sqlite(connection):
        listed = {"patterns": json.dumps(expressions), **values}
        results = connection.scalars(_for_all(connection, query), listed).all()
    else:
        # PostgreSQL must plan each by itself, as the best plan depends on how common it is.
        results = [
            connection.scalar(
                _for_one(connection, query, _recheck(connection, pattern)),
                {"pattern": expression, **values},
            )
            for pattern, expression in zip(patterns, expressions, strict=True)
        ]
    return [json.loads(f"[{result or ''}]") for result in results]


@built_once
def _for_all(connection: Connection, query: _Numbers) -> Executable:
    each = func.json_each(bindparam("patterns", type_=Text)).table_valued("value")
    return select(query(connection, _fts5_match(each.c.value)).scalar_subquery()).select_from(each)


@built_once
def _for_one(connection: Connection, query: _Numbers, recheck: Pattern | None) -> Executable:
    return query(connection, _matches(connection, recheck))


def _expression(connection: Connection, pattern: Pattern, in_title: bool = False) -> str:
    """The value of the parameter in `_matches`."""
    if not is_sqlite(connection):
        return for_tsquery(pattern)
    return f"title: ({for_fts5(pattern)})" if in_title else for_fts5(pattern)


def _matches(
    connection: Connection, recheck: Pattern | None, in_title: bool = False
) -> ColumnElement[bool]:
    """The condition that an index entry matches the parameter `pattern`."""
    if is_sqlite(connection):
        return _fts5_match(_PATTERN)
    column = "heading" if in_title else "document"
    holds = text(f"search_index.{column} @@ CAST(:pattern AS tsquery)").bindparams(_TSQUERY)
    return and_(holds, _in_text(recheck, in_title)) if recheck else and_(True, holds)


def _fts5_match(expression: ColumnElement[Any]) -> ColumnElement[bool]:
    return literal_column("search_index").bool_op("MATCH")(expression)


def _recheck(connection: Connection, pattern: Pattern) -> Pattern | None:
    """The pattern, if PostgreSQL must find its phrases in the text: its positions end at 16,383."""
    if is_sqlite(connection) or all(len(phrase.terms) == 1 for phrase in pattern.phrases()):
        return None
    return pattern


def _in_text(pattern: Pattern, in_title: bool) -> ColumnElement[bool]:
    if isinstance(pattern, Phrase):
        columns = ("title",) if in_title else ("title", "body")
        return or_(*(search_index.c[name].like(f"%{pattern.needle}%") for name in columns))
    members = (_in_text(member, in_title) for member in pattern.members)
    return and_(*members) if pattern.needs_all else or_(*members)


def _joined(connection: Connection, query: Select[Any]) -> Select[Any]:
    return query.join_from(search_index, observations, _c.id == _rowid(connection))


def _rowid(connection: Connection) -> ColumnElement[int]:
    # The sum stops SQLite from walking the observations, and asking the index about each.
    return _id + literal_column("0") if is_sqlite(connection) else _id
