"""The commits whose fate matters: those that anchors name, and those that they became."""

from __future__ import annotations

from collections.abc import Iterable, Set
from typing import Any

from branchmem.core.records import COMMIT_ID
from branchmem.git.commits import Graph
from branchmem.visibility.relatives import buried
from branchmem.visibility.terrain import Terrain


class Tracking:
    """Also remembers, from one survey to the next, which of them have been looked at."""

    def __init__(self, saved: Any) -> None:
        authored, passed_over = saved or ({}, ())
        self.commits: set[str] = set()
        # When each that was looked at was authored, or 0 if the clone lacks it.
        self.authored: dict[str, int] = authored
        self._passed_over = set(passed_over)

    @property
    def unseen(self) -> set[str]:
        return self.commits.difference(self.authored)

    def add(self, names: Iterable[str | None]) -> None:
        self.commits |= self.new_among(names)

    def add_copies(self, names: Iterable[str], side: Graph) -> bool:
        """Whether any is new. A rewritten history copies every commit, and is not followed."""
        new = self.new_copies(names)
        self._passed_over |= buried(side, new.difference(self.authored))
        new -= self._passed_over
        self.commits |= new
        return bool(new)

    def meet(self, terrain: Terrain) -> Set[str]:
        """Look at those that are unseen or have just arrived, and give those that the clone has."""
        unseen = self.unseen
        met = terrain.fetch(unseen | (self.commits & terrain.arrived))
        self.authored |= dict.fromkeys(unseen, 0) | {sha: c.authored for sha, c in met.items()}
        return met.keys()

    def new_copies(self, names: Iterable[str]) -> set[str]:
        return self.new_among(name for name in names if name not in self._passed_over)

    def new_among(self, names: Iterable[str | None]) -> set[str]:
        """Imports bring names that are no commit's id, and git must never be given those."""
        new = {name for name in names if name and name not in self.commits}
        unchecked = new.difference(self.authored)
        return new - {name for name in unchecked if not COMMIT_ID.fullmatch(name)}

    def to_cache(self) -> Any:
        return self.authored, self._passed_over
