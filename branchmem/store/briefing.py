"""Finds the observations that a briefing chooses from. No query reads more as the store grows."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Integer,
    Select,
    Text,
    bindparam,
    func,
    select,
)

from branchmem.store.dialect import built_once, count_up_to
from branchmem.store.models import observation_files, observations, sessions
from branchmem.store.read import NEWEST_FIRST
from branchmem.store.selection import Selection, under

# Counts stop here, and so does the search for the newest observations of some kind.
HORIZON = 1_000
_START = 200  # characters

_c = observations.c
# Whether it was captured from a turn, and not stored on purpose.
IS_TURN: ColumnElement[Any] = func.substr(_c.uid, 1, len("turn:")) == "turn:"
_LIMIT = bindparam("limit", type_=Integer)
_IDS = bindparam("ids", type_=Integer, expanding=True)


class Candidate(NamedTuple):
    """As much of an observation as choosing takes."""

    id: int
    type: str
    # The title or, where there is none, the start of the narrative.
    opening: str | None
    subtitle: str | None
    is_turn: bool
    files_modified: list[str]
    lines_written: int | None
    branch: str | None
    anchor_id: int | None
    created_at: datetime


_CANDIDATES: Select[Any] = select(
    _c.id,
    _c.type,
    func.substr(func.coalesce(_c.title, _c.narrative), 1, _START),
    func.substr(_c.subtitle, 1, _START),
    IS_TURN,
    _c.files_modified,
    _c.lines_written,
    _c.branch,
    _c.anchor_id,
    _c.created_at,
)
_OF_SESSION = (
    select(_c.id)
    .join(sessions)
    .where(sessions.c.project_id == bindparam("project", type_=Integer))
    .where(sessions.c.name == bindparam("name", type_=Text))
)


def ids_of_session(connection: Connection, project_id: int, name: str) -> Sequence[int]:
    """The ids of the observations that a session made."""
    return connection.scalars(_OF_SESSION, {"project": project_id, "name": name}).all()


class CandidateSource:
    """Several ways into one selection. Each gives its newest candidates, the newest first."""

    def __init__(self, connection: Connection, selection: Selection) -> None:
        self.connection, self.selection = connection, selection

    def newest(self, limit: int, type_: str | None = None) -> list[Candidate]:
        return self._read(_newest(self.connection, self.selection, type_), limit=limit)

    def by_ids(self, ids: Sequence[int]) -> list[Candidate]:
        query = _listed(self.connection, self.selection, "id")
        return self._read(query, ids=ids, limit=len(ids)) if ids else []

    def anchored_at(self, anchor_ids: Sequence[int], limit: int) -> list[Candidate]:
        query = _listed(self.connection, self.selection, "anchor_id")
        return self._read(query, ids=anchor_ids, limit=limit) if anchor_ids else []

    def about(self, paths: Collection[str], limit: int) -> list[Candidate]:
        """The candidates that read or changed one of these files, or a file in such a folder."""
        if not paths:
            return []
        files = observation_files.c.observation_id
        query = _among(self.connection, self.selection, files, under(self.connection, paths))
        return self._read(query, limit=limit)

    def counts(self) -> tuple[int, int]:
        """How many are selected, and how many other branches hold, up to just past the horizon."""
        selected, hidden = self.connection.execute(_counts(self.connection, self.selection)).one()
        return selected, 0 if self.selection.filters.all else hidden

    def _read(self, query: Executable, **values: object) -> list[Candidate]:
        return list(map(Candidate._make, self.connection.execute(query, values).all()))


@built_once
def _newest(connection: Connection, selection: Selection, type_: str | None) -> Executable:
    query = _CANDIDATES.where(*selection.conditions(connection)).order_by(*NEWEST_FIRST)
    return (query.where(_c.type == type_) if type_ else query).limit(_LIMIT)


@built_once
def _listed(connection: Connection, selection: Selection, column: str) -> Executable:
    return _among(connection, selection, _c.id, _c[column].in_(_IDS))


def _among(
    connection: Connection, selection: Selection, id_: ColumnElement[int], test: ColumnElement[bool]
) -> Executable:
    last = select(id_).where(test).order_by(id_.desc()).limit(HORIZON).correlate(None)
    selected = selection.as_test(connection)
    return _CANDIDATES.where(_c.id.in_(last), selected).order_by(_c.id.desc()).limit(_LIMIT)


@built_once
def _counts(connection: Connection, selection: Selection) -> Executable:
    both = selection.conditions(connection), selection.hidden_conditions(connection)
    return select(*(count_up_to(HORIZON + 1, select(_c.id).where(*each)) for each in both))
