"""Counts how common each word is in a project: exactly if it is rare, and else by a sample."""

from __future__ import annotations

from functools import cached_property

from sqlalchemy import Connection, Executable, Integer, bindparam, func, select

from branchmem.store.models import observations
from branchmem.store.search import sample
from branchmem.store.search_patterns import Pattern
from branchmem.store.sql import built_once, count_up_to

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
