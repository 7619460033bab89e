"""Finds the observations that a briefing chooses from. No query reads more as the store grows."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, and_, func, select
from sqlalchemy.orm import Session

from branchmem.store.models import observation_files, observations
from branchmem.store.reading import NEWEST_FIRST
from branchmem.store.selection import Condition, Selection
from branchmem.store.sql import one_of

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

    def __init__(self, session: Session, selection: Selection, size: int) -> None:
        self._session, self._selection, self.size = session, selection, size
        self._selected = and_(*selection.conditions(session))

    def newest(self) -> list[Candidate]:
        """Twice as many, since repeats are to be taken out."""
        return self._newest(2 * self.size)

    def of_type(self, name: str, limit: int | None = None) -> list[Candidate]:
        return self._newest(limit or self.size, _columns.type == name)

    def recent_from_other_than(self, branch: str) -> list[Candidate]:
        """Those within the horizon that were stored on some other branch."""
        times = select(_columns.created_at).where(self._selected).order_by(*NEWEST_FIRST)
        start = self._session.scalar(times.offset(HORIZON).limit(1))
        recent = [_columns.created_at >= start] if start else []
        return self._newest(self.size, _columns.branch != branch, *recent)

    def anchored_at(self, anchor_ids: Collection[int]) -> list[Candidate]:
        return self._by_way_of(_columns.id, _columns.anchor_id, anchor_ids)

    def about(self, paths: Collection[str]) -> list[Candidate]:
        return self._by_way_of(observation_files.c.observation_id, observation_files.c.path, paths)

    def counts(self) -> tuple[int, int]:
        """How many are selected, and how many other branches hold, up to just past the horizon."""
        hidden = self._selection.hidden_conditions(self._session)
        return self._count(self._selected), 0 if self._selection.filters.all else self._count(
            *hidden
        )

    def _count(self, *conditions: Condition) -> int:
        some = select(_columns.id).where(*conditions).limit(HORIZON + 1)
        return self._session.scalar(select(func.count()).select_from(some.subquery())) or 0

    def _newest(self, limit: int, *conditions: Condition) -> list[Candidate]:
        query = _CANDIDATES.where(self._selected, *conditions).order_by(*NEWEST_FIRST)
        return list(map(Candidate._make, self._session.execute(query.limit(limit)).all()))

    def _by_way_of(
        self, id_: ColumnElement[int], key: ColumnElement[Any], values: Collection[Any]
    ) -> list[Candidate]:
        if not values:
            return []
        last = select(id_).where(one_of(self._session, key, values)).order_by(id_.desc())
        # As a mere test, the selection cannot tempt the planner to walk the whole project.
        query = _CANDIDATES.where(
            _columns.id.in_(last.limit(HORIZON).correlate(None)), self._selected.is_(True)
        )
        rows = self._session.execute(query.order_by(_columns.id.desc()).limit(self.size))
        return list(map(Candidate._make, rows.all()))
