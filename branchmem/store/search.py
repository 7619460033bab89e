"""What a search looks for, as each database and Python itself can test it against terms."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple
from weakref import WeakSet

from sqlalchemy import (
    ColumnElement,
    Connection,
    Engine,
    Executable,
    Integer,
    Result,
    Select,
    Text,
    and_,
    bindparam,
    func,
    literal_column,
    or_,
    select,
    text,
    true,
)

from branchmem.store.database import Database
from branchmem.store.dialect import built_once, count_up_to, is_sqlite
from branchmem.store.models import observations
from branchmem.store.search_index import catch_up, has_backlog, search_index
from branchmem.store.selection import Selection

# Quoted into the statement: PostgreSQL would else reuse one plan for rare words and common ones.
_TSQUERY = bindparam("pattern", type_=Text, literal_execute=True)
_IN_TITLE = text("search_index.heading @@ CAST(:pattern AS tsquery)").bindparams(_TSQUERY)
# The condition on `search_index`, by whether the database is SQLite.
MATCHES = {
    True: text("search_index MATCH :pattern"),
    False: text("search_index.document @@ CAST(:pattern AS tsquery)").bindparams(_TSQUERY),
}


@dataclass(frozen=True)
class Phrase:
    """Terms in a row. With `prefix`, the last may go on."""

    terms: tuple[str, ...]
    prefix: bool = False

    @property
    def needle(self) -> str:
        """How it appears within an Entry."""
        return f" {' '.join(self.terms)}{'' if self.prefix else ' '}"

    def counts(self, texts: list[str]) -> list[int]:
        needle = self.needle
        return [text.count(needle) for text in texts]

    def phrases(self) -> Iterator[Phrase]:
        yield self


@dataclass(frozen=True)
class Group:
    """All of its members, or any one."""

    members: tuple[Pattern, ...]
    needs_all: bool

    def counts(self, texts: list[str]) -> list[int]:
        each = (member.counts(texts) for member in self.members)
        return list(map(min if self.needs_all else max, zip(*each, strict=True)))

    def phrases(self) -> Iterator[Phrase]:
        for member in self.members:
            yield from member.phrases()


Pattern = Phrase | Group


def all_of(patterns: Iterable[Pattern]) -> Pattern:
    return _grouped(patterns, needs_all=True)


def any_of(patterns: Iterable[Pattern]) -> Pattern:
    return _grouped(patterns, needs_all=False)


def _grouped(patterns: Iterable[Pattern], needs_all: bool) -> Pattern:
    members = tuple(dict.fromkeys(patterns))
    return members[0] if len(members) == 1 else Group(members, needs_all)


def expression(pattern: Pattern, sqlite: bool, in_title: bool) -> str:
    """The parameter of MATCHES. A term holds no quote, backslash or wildcard."""
    if sqlite:
        return f"{'title: ' if in_title else ''}({_for_sqlite(pattern)})"
    return _tsquery(pattern)


def recheck(pattern: Pattern, in_title: bool) -> ColumnElement[bool]:
    """What PostgreSQL adds to MATCHES. It reads a phrase in the text: positions end at 16,383."""
    in_text = _in_text(pattern, in_title) if has_phrase(pattern) else true()
    return and_(_IN_TITLE, in_text) if in_title else in_text


def has_phrase(pattern: Pattern) -> bool:
    return any(len(phrase.terms) > 1 for phrase in pattern.phrases())


def _for_sqlite(pattern: Pattern) -> str:
    if isinstance(pattern, Phrase):
        return f'"{" ".join(pattern.terms)}"{"*" if pattern.prefix else ""}'
    operator = " AND " if pattern.needs_all else " OR "
    return f"({operator.join(map(_for_sqlite, pattern.members))})"


def _tsquery(pattern: Pattern) -> str:
    if isinstance(pattern, Phrase):
        terms = " & ".join(f"'{term}'" for term in pattern.terms)
        return f"({terms}{':*' if pattern.prefix else ''})"
    return f"({(' & ' if pattern.needs_all else ' | ').join(map(_tsquery, pattern.members))})"


def _in_text(pattern: Pattern, in_title: bool) -> ColumnElement[bool]:
    if isinstance(pattern, Phrase):
        columns = ("title",) if in_title else ("title", "body")
        return or_(*(search_index.c[name].like(f"%{pattern.needle}%") for name in columns))
    members = (_in_text(member, in_title) for member in pattern.members)
    return and_(*members) if pattern.needs_all else or_(*members)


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


_EXACT = 100  # matches, up to which each is looked up among the observations
_SAMPLED = 3_000  # entries of an index that are counted
_PROBES = 200  # ids that are tried, to tell a large project's share of the store

_IDS = bindparam("ids", type_=Integer, expanding=True)


class Frequencies(dict[Pattern, int]):
    """How many of a project's observations, on any branch, match each pattern."""

    def __init__(self, connection: Connection, project_id: int) -> None:
        self._connection = connection
        self._project_id = project_id

    def __missing__(self, pattern: Pattern) -> int:
        found = sample(self._connection, pattern, _EXACT, self._project_id).size
        if found == _EXACT:
            found = max(found, round(self._share_of_store(pattern) * self.size))
        self[pattern] = found
        return found

    @cached_property
    def size(self) -> int:
        """The number of the project's observations."""
        counted, last_id = self._extent
        if counted < _SAMPLED:
            return counted
        probes = [1 + number * last_id // _PROBES for number in range(_PROBES)]
        probing = _probing(self._connection, self._project_id)
        own: int = self._connection.execute(probing, {"ids": probes}).scalar_one()
        return max(counted, last_id * own // _PROBES)

    @cached_property
    def _extent(self) -> tuple[int, int]:
        """The project's size up to the sample's, and the last id in the store."""
        counted, last_id = self._connection.execute(
            _extent(self._connection, self._project_id)
        ).one()
        return counted, last_id or 1

    def _share_of_store(self, pattern: Pattern) -> float:
        first = sample(self._connection, pattern, _SAMPLED)
        return first.size / (first.last_id if first.size == _SAMPLED else self._extent[1])


@built_once
def _extent(_connection: Connection, project_id: int) -> Executable:
    own = select(observations.c.id).where(observations.c.project_id == project_id)
    return select(count_up_to(_SAMPLED, own), select(func.max(observations.c.id)).scalar_subquery())


@built_once
def _probing(_connection: Connection, project_id: int) -> Executable:
    own = func.count().filter(observations.c.project_id == project_id)
    return select(own).where(observations.c.id.in_(_IDS))
