"""Asks the search index which observations match a pattern, and how many do.

Every query but the count of hidden matches reads a bounded number of entries.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakSet

from sqlalchemy import (
    JSON,
    ColumnElement,
    Connection,
    Engine,
    Executable,
    FromClause,
    Integer,
    Select,
    Text,
    and_,
    any_,
    bindparam,
    cast,
    func,
    literal_column,
    or_,
    select,
)
from sqlalchemy.types import UserDefinedType

from branchmem.store.briefing import IS_TURN
from branchmem.store.database import Database
from branchmem.store.dialect import built_once, count_up_to, is_sqlite, one_of
from branchmem.store.models import observations
from branchmem.store.search_index import catch_up, has_backlog, search_index
from branchmem.store.search_patterns import Pattern, Phrase, for_fts5, for_tsquery
from branchmem.store.selection import Selection

_LONGEST_BODY = 65_536  # characters of an entry that are read for ranking
_FEW = 500  # matches, up to which each is looked up among the observations
_DENSE = 0.1  # the share of matches above which reading the newest entries beats the index
_COUNTED = 2_000  # observations, above which a project's size is estimated
_PROBES = 100  # ids that are tried for that estimate
_COSTLY, _REMEMBERED = 1_000, 2_000  # matches from which a word's are remembered; such words

_id, _c = search_index.c.rowid, observations.c
_LIMIT = bindparam("limit", type_=Integer)
_PATTERN = bindparam("pattern", type_=Text)

_complete: WeakSet[Engine] = WeakSet()
# By project. A common word's first matches stay the same, and PostgreSQL reads all to list them.
_common: WeakKeyDictionary[Engine, dict[int, dict[tuple[Pattern, int], list[int]]]]
_common = WeakKeyDictionary()


class _TsQuery(UserDefinedType[str]):
    """PostgreSQL's type, without the import of its dialect."""

    cache_ok = True

    def get_col_spec(self, **_options: Any) -> str:
        return "tsquery"


class Match(NamedTuple):
    """As much of an observation as ranking takes. `title` and `body` are its terms."""

    id: int
    title: str
    body: str
    type: str
    is_turn: bool
    files_modified: list[str]
    lines_written: int | None
    anchor_id: int | None


_FACTS: Select[Any] = select(_c.id, _c.session_id, _c.facts)
_MATCH: Select[Any] = select(
    _c.id,
    search_index.c.title,
    func.substr(search_index.c.body, 1, _LONGEST_BODY),
    _c.type,
    IS_TURN,
    _c.files_modified,
    _c.lines_written,
    _c.anchor_id,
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
    share: Callable[[], float] = lambda: 0,
    in_title: bool = False,
    exactly: Pattern | None = None,
) -> list[Match]:
    """The last `limit` stored of the selected observations that match, the last first.

    `share` gives that of the project's observations which are expected to match. Only PostgreSQL
    needs it. It finds a phrase's terms in any order, but for those that must hold `exactly`.
    """
    recheck = exactly and _recheck(connection, exactly)
    in_order = is_sqlite(connection) or share() >= _DENSE
    query = _newest(connection, selection, _MATCH, in_order, recheck, in_title)
    values = {"pattern": _expression(connection, pattern, in_title), "limit": limit}
    return list(map(Match._make, connection.execute(query, values).all()))


def newest_facts(
    connection: Connection, selection: Selection, pattern: Pattern, limit: int, share: float
) -> Sequence[Any]:
    """As `newest`, with only the id, the session's id and the facts of each."""
    in_order = is_sqlite(connection) or share >= _DENSE
    query = _newest(connection, selection, _FACTS, in_order, None, False)
    values = {"pattern": _expression(connection, pattern), "limit": limit}
    return connection.execute(query, values).all()


@built_once
def _newest(
    connection: Connection,
    selection: Selection,
    columns: Select[Any],
    in_order: bool,
    recheck: Pattern | None,
    in_title: bool,
) -> Executable:
    matches, selected = _matches(connection, recheck, in_title), selection.conditions(connection)
    if (few := selection.among) is not None:
        # The bounds let the index skip, and the test saves looking each of its matches up.
        listed = one_of(connection, _rowid(connection), few)
        matches &= _id.between(min(few, default=0), max(few, default=0)) & listed
    elif until := selection.filters.until:
        # Or every later match would be looked up, only to be left out.
        earlier = (_c.project_id == selection.project_id, _c.created_at < until)
        last = select(func.max(_c.id + literal_column("0"))).where(*earlier).correlate(None)
        matches &= _id <= last.scalar_subquery()
    if in_order or few is not None:
        query = _joined(connection, columns).where(*selected, matches)
        return query.order_by(_id.desc()).limit(_LIMIT)
    # PostgreSQL takes any word for common enough to find by reading the newest entries one by one.
    # The sum hides the order from it, and the offset keeps the look-ups after the sort.
    id_ = (_id + literal_column("0")).label("id")
    every = select(id_).where(matches).order_by(id_.desc()).offset(0).subquery()
    passes = select(and_(*selected)).where(_c.id == every.c.id).correlate(every).scalar_subquery()
    ids = select(every.c.id).where(passes).order_by(every.c.id.desc()).limit(_LIMIT)
    listed = _id == any_(func.array(ids.correlate(None).scalar_subquery()))
    return _joined(connection, columns).where(listed).order_by(_id.desc())


def by_ids(connection: Connection, selection: Selection, ids: Sequence[int]) -> list[Match]:
    """The selected observations among `ids`, in no order."""
    rows = connection.execute(_by_ids(connection, selection), {"ids": json.dumps(ids)}).all()
    return list(map(Match._make, rows))


@built_once
def _by_ids(connection: Connection, selection: Selection) -> Executable:
    selected = selection.as_test(connection)
    return _MATCH.where(_is_listed(connection), _id == _c.id, selected)


def count_hidden(connection: Connection, selection: Selection, pattern: Pattern) -> int:
    """The number of matches that pass the selection's filters, but belong to other branches."""
    hidden = selection.hidden_conditions(connection)
    counting = select(func.count()).select_from(search_index)
    if Occurrences(connection, selection.project_id, _FEW).is_rare(pattern):
        counting = _joined(connection, counting).where(*hidden)
    else:
        # Listing the hidden ids takes one small index, and looking matches up takes their rows.
        counting = counting.where(_rowid(connection).in_(select(_c.id).where(*hidden)))
    counting = counting.where(_matches(connection, _recheck(connection, pattern)))
    return connection.scalar(counting, {"pattern": _expression(connection, pattern)}) or 0


class Occurrences(dict[Pattern, list[int]]):
    """For each pattern, the ids of a project's first `depth` matches on any branch."""

    def __init__(self, connection: Connection, project_id: int, depth: int) -> None:
        self._connection, self._project_id, self.depth = connection, project_id, depth
        self._common = _common.setdefault(connection.engine, {}).setdefault(project_id, {})

    def __missing__(self, pattern: Pattern) -> list[int]:
        self.load([pattern])
        return self[pattern]

    def load(self, patterns: Iterable[Pattern]) -> None:
        """Look several up at once, which is faster than one by one."""
        connection, batches = self._connection, defaultdict(list)
        for pattern in dict.fromkeys(patterns):
            if common := self._common.get((pattern, self.depth)):
                self[pattern] = common
            elif pattern not in self:
                batches[_recheck(connection, pattern)].append(pattern)
        for recheck, batch in batches.items():
            listed = json.dumps([_expression(connection, pattern) for pattern in batch])
            values = {"patterns": listed, "limit": self.depth, "project": self._project_id}
            results = connection.scalars(_first_ids(connection, recheck), values).all()
            self.update(zip(batch, (json.loads(f"[{ids or ''}]") for ids in results), strict=True))
            for pattern in batch:
                if len(self._common) < _REMEMBERED and self.count(pattern) >= _COSTLY:
                    self._common[pattern, self.depth] = self[pattern]

    def is_rare(self, pattern: Pattern) -> bool:
        """True if all its matches are listed."""
        return len(self[pattern]) < self.depth

    def count(self, pattern: Pattern) -> int:
        """How many observations match: exactly if it is rare, and else by how close they lie."""
        ids = self[pattern]
        if self.is_rare(pattern):
            return len(ids)
        # Not up to the last: PostgreSQL puts a few later entries in the gaps among early ones.
        first, *between, later = sorted(ids)[: len(ids) - len(ids) // 4]
        estimate = (len(between) + 1) * (self.last_id - first) // (later - first)
        return max(len(ids), min(estimate, self.size))

    def share(self, pattern: Pattern) -> float:
        """The share of the project's observations that match."""
        return self.count(pattern) / self.size if self[pattern] else 0

    @cached_property
    def size(self) -> int:
        """The number of the project's observations."""
        counted, last_id = self._extent
        if counted < _COUNTED:
            return counted
        probes = [1 + number * last_id // _PROBES for number in range(_PROBES)]
        values = {"ids": json.dumps(probes), "project": self._project_id}
        own = self._connection.scalar(_probing(self._connection), values)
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


@built_once
def _probing(connection: Connection) -> Executable:
    return select(func.count().filter(_IN_PROJECT)).where(_is_listed(connection))


def _is_listed(connection: Connection) -> ColumnElement[bool]:
    """The condition that an observation is in the JSON list `ids`. One statement serves any."""
    ids = select(cast(_each_of(connection, "ids").c.value, Integer))
    if is_sqlite(connection):
        return _c.id.in_(ids)
    return _c.id == any_(func.array(ids.scalar_subquery()))


def _each_of(connection: Connection, name: str) -> FromClause:
    """The parameter `name`, a JSON list, as a table with the column `value`."""
    given = bindparam(name, type_=Text)
    if is_sqlite(connection):
        return func.json_each(given).table_valued("value")
    return func.json_array_elements_text(cast(given, JSON)).table_valued("value")


@built_once
def _first_ids(connection: Connection, recheck: Pattern | None) -> Executable:
    """For each of the JSON list `patterns`, a text of ids and commas."""
    each = _each_of(connection, "patterns")
    if is_sqlite(connection):
        join, matches = func.group_concat, _fts5_match(each.c.value)
    else:
        join, matches = func.string_agg, _tsquery_match(each.c.value, recheck, False)
    # In no order, so that the index gives them as it has them: by id, or nearly so.
    own = select(_IN_PROJECT).where(_c.id == _id).correlate(search_index).scalar_subquery()
    ids = select(_id).where(matches, own).limit(_LIMIT).correlate(each).subquery()
    return select(select(join(cast(ids.c.rowid, Text), ",")).scalar_subquery()).select_from(each)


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
    return _tsquery_match(_PATTERN, recheck, in_title)


def _tsquery_match(
    expression: ColumnElement[Any], recheck: Pattern | None, in_title: bool
) -> ColumnElement[bool]:
    column = literal_column(f"search_index.{'heading' if in_title else 'document'}", Text)
    holds = column.bool_op("@@")(cast(expression, _TsQuery()))
    return and_(holds, _in_text(recheck)) if recheck else holds


def _fts5_match(expression: ColumnElement[Any]) -> ColumnElement[bool]:
    return literal_column("search_index").bool_op("MATCH")(expression)


def _recheck(connection: Connection, pattern: Pattern) -> Pattern | None:
    """The pattern, if PostgreSQL must find its phrases in the text: its positions end at 16,383."""
    if is_sqlite(connection) or all(len(phrase.terms) == 1 for phrase in pattern.phrases()):
        return None
    return pattern


def _in_text(pattern: Pattern) -> ColumnElement[bool]:
    if isinstance(pattern, Phrase):
        return or_(*(text.like(f"%{pattern.needle}%") for text in search_index.c["title", "body"]))
    members = (_in_text(member) for member in pattern.members)
    return and_(*members) if pattern.needs_all else or_(*members)


def _joined(connection: Connection, query: Select[Any]) -> Select[Any]:
    return query.join_from(search_index, observations, _c.id == _rowid(connection))


def _rowid(connection: Connection) -> ColumnElement[int]:
    # The sum stops SQLite from walking the observations, and asking the index about each.
    return _id + literal_column("0") if is_sqlite(connection) else _id
