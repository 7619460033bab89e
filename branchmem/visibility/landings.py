"""Links lines of work to the commits that they landed as, by content."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass

from branchmem.core.anchors import Link, Step
from branchmem.git.commits import Commit
from branchmem.git.diffs import Diffs
from branchmem.git.patches import Change
from branchmem.git.repository import Repository
from branchmem.visibility.absorbing import Absorbing
from branchmem.visibility.ordering import Ordering
from branchmem.visibility.runs import Run, parents_in, runs_of
from branchmem.visibility.suspects import Sieve, Suspects, candidates_for, fresh_among
from branchmem.visibility.terrain import Terrain

_LOOSE = 2  # the level of a fingerprint that leaves out paths and places


@dataclass(frozen=True)
class Landings:
    repository: Repository
    terrain: Terrain
    diffs: Diffs

    def find(self, steps: Sequence[Step], new: Set[str], linked: Set[str]) -> list[Link]:
        """Compare runs that have `new` commits with history, and the others with what arrived.

        Runs whose tips are `linked` already are compared by fingerprint alone.
        """
        runs = runs_of(steps)
        fresh = fresh_among(runs, new, self.terrain)
        candidates = candidates_for(fresh, self.terrain)
        sieve = Sieve(self.repository, self.terrain, self.diffs, candidates)
        within, around = sieve.by_paths(runs, fresh)
        links = self._by_fingerprints(sieve.by_sizes(within), steps)
        done = {*linked, *(link.old for link in links if link.new not in self.terrain.side)}
        explained = {link.new for link in links}
        others = [(run, commit) for run, commit in within + around if commit.sha not in explained]
        return links + Absorbing(self.repository, self.terrain, self.diffs).find(others, done)

    def among(self, steps: Sequence[Step], candidates: Sequence[Commit]) -> list[Link]:
        """Compare steps with these commits, by fingerprint alone."""
        runs = runs_of(steps)
        sieve = Sieve(self.repository, self.terrain, self.diffs, candidates)
        within, _ = sieve.by_paths(runs, dict.fromkeys(runs, 0))
        return self._by_fingerprints(sieve.by_sizes(within), steps)

    def _by_fingerprints(self, suspects: Suspects, steps: Sequence[Step]) -> list[Link]:
        changes = self.diffs.changes(commit.pair for _, commit in suspects)
        ordering = Ordering(self.terrain, (commit for _, commit in suspects), parents_in(steps))
        return [
            link
            for run, commit in suspects
            for link in self._by_fingerprint(run, commit, changes[commit.pair], ordering)
        ]

    def _by_fingerprint(
        self, run: Run, commit: Commit, change: Change, ordering: Ordering
    ) -> list[Link]:
        for level in range(_LOOSE + 1):
            matches = [
                (run.written[tip], commits)
                for tip, commits in run.stretches(change.fingerprint, level)
                if ordering.can_follow(commit, tip, run)
            ]
            # Later commits that cancel each other out match too, but were no part of it.
            earlier = [commits for written, commits in matches if written <= commit.committed]
            stretches = earlier or [commits for _, commits in matches]
            if stretches and level == _LOOSE:
                renames = any(f.path not in run.paths or f.is_deleted for f in change.files)
                # It cannot tell a commit that only moves lines from none, so claim the fewest.
                stretches = [min(stretches, key=len)] if renames or change.is_distinctive else []
            for commits in stretches:
                if len(commits) == 1 and self._is_copy(commit, min(commits), run):
                    return [Link(min(commits), commit.sha, "cherry-pick")]
            if stretches:
                return [Link(sha, commit.sha, "squash") for sha in set.union(*stretches)]
        return []

    def _is_copy(self, commit: Commit, sha: str, run: Run) -> bool:
        if original := self.terrain.known.get(sha):
            return original.identity == commit.identity
        return run.written.get(sha) == commit.authored
