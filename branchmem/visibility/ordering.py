"""Says whether a commit comes late enough to hold some work, with one walk for all questions."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from branchmem.git.commits import Commit
from branchmem.visibility.runs import Parents, Run
from branchmem.visibility.terrain import Terrain


def is_early(commit: Commit, written: int, terrain: Terrain) -> bool:
    """Work cannot land on a branch before it was written. The default one may have it already."""
    return commit.committed < written and not terrain.is_on_default(commit.sha)


class Ordering:
    """Answers for `commits` alone. `parents` knows the commits that the clone lacks."""

    def __init__(self, terrain: Terrain, commits: Iterable[Commit], parents: Parents) -> None:
        self._terrain = terrain
        self._parents = parents
        self._places = {sha: n for n, sha in enumerate({commit.sha for commit in commits})}
        # For each commit that was walked, one bit for each of `commits` in its history.
        self._pasts: dict[str, int] = {}

    def can_follow(self, commit: Commit, tip: str, run: Run) -> bool:
        """Work cannot land early, nor in its own past."""
        terrain = self._terrain
        if is_early(commit, run.written[tip], terrain) or commit.sha == tip:
            return False
        if tip in terrain.known and commit.committed > terrain.known[tip].committed:
            return True
        return not self._past(tip) >> self._places[commit.sha] & 1

    def _past(self, tip: str) -> int:
        pasts, entered, pending = self._pasts, set(), [tip]
        while pending:
            sha = pending.pop()
            if sha in pasts:
                continue
            parents = self._parents_of(sha)
            if sha not in entered:
                entered.add(sha)
                pending += [sha, *parents]
                continue
            past = 1 << self._places[sha] if sha in self._places else 0
            for parent in parents:
                past |= pasts.get(parent, 0)  # imported steps could form a circle
            pasts[sha] = past
        return pasts[tip]

    def _parents_of(self, sha: str) -> Sequence[str]:
        commit = self._terrain.known.get(sha)
        return commit.parents if commit else self._parents.get(sha, ())
