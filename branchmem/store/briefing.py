"""Finds the observations that a briefing chooses from. No query reads more as the store grows."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Executable, Select, and_, func, select

from branchmem.store.dialect import built_once, count_up_to, one_of
from branchmem.store.models import observation_files, observations
from branchmem.store.read import NEWEST_FIRST
from branchmem.store.selection import Selection

# Counts stop here, and what lies further back than this many observations is not recent.
HORIZON = 1_000
_START = 200  # characters

_columns = observations.c


class Candidate(NamedTuple):
    """As much of an observation as choosing takes."""

    id: int
    type: str
    # The title or, where there is none, the start of the narrative.
    opening: str | None
    branch: str | None
    anchor_id: int | None
    created_at: datetime


_CANDIDATES: Select[Any] = select(
    _columns.id,
    _columns.type,
    func.substr(func.coalesce(_columns.title, _columns.narrative), 1, _START),
    _columns.branch,
    _columns.anchor_id,
    _columns.created_at,
)


class Pool:
    """Several ways into one selection, each giving its newest `size` candidates."""

    def __init__(self, connection: Connection, selection: Selection, size: int) -> None:
        self._connection, self._selection, self.size = connection, selection, size

    def newest(self) -> list[Candidate]:
        """Twice as many, since repeats are to be taken out."""
        return self._read(_newest(self._connection, self._selection, 2 * self.size))

    def of_type(self, name: str, limit: int | None = None) -> list[Candidate]:
        return self._read(_newest(self._connection, self._selection, limit or self.size, name))

    def recent_from_other_than(self, branch: str) -> list[Candidate]:
        """Those within the horizon that were stored on some other branch."""
        return self._read(_from_elsewhere(self._connection, self._selection, self.size, branch))

    def anchored_at(self, anchor_ids: Collection[int]) -> list[Candidate]:
        return self._by_way_of(_columns.id, _columns.anchor_id, anchor_ids)

    def about(self, paths: Collection[str]) -> list[Candidate]:
        return self._by_way_of(observation_files.c.observation_id, observation_files.c.path, paths)

    def counts(self) -> tuple[int, int]:
        """How many are selected, and how many other branches hold, up to just past the horizon."""
        selected, hidden = self._connection.execute(
            _counts(self._connection, self._selection)
        ).one()
        return selected, 0 if self._selection.filters.all else hidden

    def _by_way_of(
        self, id_: ColumnElement[int], key: ColumnElement[Any], values: Collection[Any]
    ) -> list[Candidate]:
        if not values:
            return []
        last = select(id_).where(one_of(self._connection, key, values)).order_by(id_.desc())
        # As a mere test, the selection cannot tempt the planner to walk the whole project.
        selected = and_(*self._selection.conditions(self._connection)).is_(True)
        query = _CANDIDATES.where(_columns.id.in_(last.limit(HORIZON).correlate(None)), selected)
        return self._read(query.order_by(_columns.id.desc()).limit(self.size))

    def _read(self, query: Select[Any]) -> list[Candidate]:
        return list(map(Candidate._make, self._connection.execute(query).all()))


@built_once
def _newest(
    connection: Connection, selection: Selection, limit: int, type_: str | None = None
) -> Select[Any]:
    query = (
        _CANDIDATES.where(*selection.conditions(connection)).order_by(*NEWEST_FIRST).limit(limit)
    )
    return query.where(_columns.type == type_) if type_ else query


@built_once
def _from_elsewhere(
    connection: Connection, selection: Selection, limit: int, branch: str
) -> Select[Any]:
    ids = select(_columns.id).where(*selection.conditions(connection)).order_by(*NEWEST_FIRST)
    recent = _columns.id.in_(ids.limit(HORIZON).correlate(None))
    return _CANDIDATES.where(recent, _columns.branch != branch).order_by(*NEWEST_FIRST).limit(limit)


@built_once
def _counts(connection: Connection, selection: Selection) -> Executable:
    both = selection.conditions(connection), selection.hidden_conditions(connection)
    return select(*(count_up_to(HORIZON + 1, select(_columns.id).where(*each)) for each in both))
