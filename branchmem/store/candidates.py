"""Finds the observations that a briefing chooses from. No query reads more as the store grows."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from branchmem.store.models import observation_files, observations
from branchmem.store.reading import NEWEST_FIRST
from branchmem.store.selection import Condition, Selection
from branchmem.store.sql import one_of

# Counts stop here, and what lies further back than this many observations is not recent.
HORIZON = 1_000
_EACH = 120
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
    """Several ways into one selection, each giving its newest candidates."""

    def __init__(self, session: Session, selection: Selection) -> None:
        self._session, self._selection = session, selection
        self._selected = selection.conditions(session)

    def newest(self, *conditions: Condition, limit: int = _EACH) -> list[Candidate]:
        query = _CANDIDATES.where(*self._selected, *conditions).order_by(*NEWEST_FIRST)
        return list(map(Candidate._make, self._session.execute(query.limit(limit)).all()))

    def of_type(self, name: str, limit: int = _EACH) -> list[Candidate]:
        return self.newest(_columns.type == name, limit=limit)

    def anchored_at(self, anchor_ids: Collection[int]) -> list[Candidate]:
        if not anchor_ids:
            return []
        anchored = one_of(self._session, _columns.anchor_id, anchor_ids)
        last = select(_columns.id).where(anchored).order_by(_columns.id.desc()).limit(_EACH)
        return self._among(self._session.scalars(last).all())

    def recent_from_other_than(self, branches: Iterable[str]) -> list[Candidate]:
        """Those within the horizon that were stored on some other branch."""
        times = select(_columns.created_at).where(*self._selected).order_by(*NEWEST_FIRST)
        start = self._session.scalar(times.offset(HORIZON).limit(1))
        recent = [_columns.created_at >= start] if start else []
        return self.newest(_columns.branch.not_in(list(branches)), *recent)

    def about(self, paths: Collection[str]) -> list[Candidate]:
        if not paths:
            return []
        id_, path = observation_files.c.observation_id, observation_files.c.path
        last = select(id_).where(one_of(self._session, path, paths)).order_by(id_.desc())
        return self._among(set(self._session.scalars(last.limit(HORIZON)).all()))

    def sizes(self) -> tuple[int, int]:
        """How many are selected, and how many other branches hold, up to just past the horizon."""
        counts = (
            select(func.count()).select_from(
                select(_columns.id).where(*conditions).limit(HORIZON + 1).subquery()
            )
            for conditions in (self._selected, self._selection.hidden_conditions(self._session))
        )
        selected, hidden = self._session.execute(
            select(*(c.scalar_subquery() for c in counts))
        ).one()
        return selected, 0 if self._selection.filters.all else hidden

    def _among(self, ids: Collection[int]) -> list[Candidate]:
        """In order of id, since an order in time would tempt the planner to walk that index."""
        query = _CANDIDATES.where(one_of(self._session, _columns.id, ids), *self._selected)
        rows = self._session.execute(query.order_by(_columns.id.desc()).limit(_EACH))
        return list(map(Candidate._make, rows.all()))
