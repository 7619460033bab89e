"""Links lines of work to the commits that they landed as, by content."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass

from branchmem.core.anchors import Link, Step
from branchmem.git.commits import Commit
from branchmem.git.diffs import Diffs
from branchmem.git.patches import Change
from branchmem.git.renames import EarlierNames
from branchmem.git.repository import Repository
from branchmem.visibility.absorbing import Absorbing, Suspects, can_follow
from branchmem.visibility.runs import Run, parents_in, runs_of
from branchmem.visibility.terrain import Terrain

_LOOSE = 2  # the level of a fingerprint that leaves out paths and places
_SOON = 30 * 24 * 60 * 60  # seconds within which a larger commit is suspected of holding a branch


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
        fresh = {run for run in runs if not new.isdisjoint(run.commits)}
        within, around = self._suspects(runs, fresh, self._candidates(fresh), new)
        links = self._by_fingerprints(within, steps)
        done = {*linked, *(link.old for link in links if link.new not in self.terrain.side)}
        explained = {link.new for link in links}
        others = [(run, commit) for run, commit in within + around if commit.sha not in explained]
        return links + Absorbing(self.repository, self.terrain, self.diffs).find(others, done)

    def among(self, steps: Sequence[Step], candidates: Sequence[Commit]) -> list[Link]:
        """Compare steps with these commits, by fingerprint alone."""
        runs = runs_of(steps)
        return self._by_fingerprints(self._suspects(runs, set(runs), candidates, set())[0], steps)

    def _suspects(
        self, runs: Sequence[Run], fresh: Set[Run], candidates: Sequence[Commit], new: Set[str]
    ) -> tuple[Suspects, Suspects]:
        """By paths alone: commits that touch only a run's files, and those with a few more."""
        terrain = self.terrain
        files = self.diffs.files(commit.pair for commit in candidates)
        earlier_names = EarlierNames(files.values())
        by_path: dict[str, list[Run]] = {}
        for run in runs:
            for path in run.paths:
                by_path.setdefault(path, []).append(run)

        # A run that has only grown at its end has been compared with its own older commits.
        grown = {run for run in fresh if run.commits & new <= terrain.arrived}
        within: Suspects = []
        around: Suspects = []
        for commit in candidates:
            names = [earlier_names(file.path) for file in files.get(commit.pair, ())]
            every_name = set().union(*names)
            has_arrived = commit.sha in terrain.arrived
            for run in {run for name in every_name for run in by_path.get(name, ())}:
                is_news = has_arrived or (run in fresh and terrain.could_hold(commit, run.earliest))
                if not is_news or (run in grown and not has_arrived and commit.sha in run.commits):
                    continue
                is_soon = has_arrived or commit.committed < run.latest + _SOON
                shared = sum(not run.paths.isdisjoint(some) for some in names)
                if shared == len(names) and (is_soon or run.has_step_within(every_name)):
                    within.append((run, commit))
                elif shared == len(run.paths) and len(names) <= 2 * shared + 3 and is_soon:
                    around.append((run, commit))
        return within, around

    def _candidates(self, fresh: Set[Run]) -> list[Commit]:
        """Newest first, which is the order that git reads fastest."""
        terrain = self.terrain
        window = terrain.since(min(run.earliest for run in fresh)) if fresh else set()
        # Work can take years to reach the default branch, but is not looked for so long elsewhere.
        periods = {s.authored // _SOON + n for r in fresh for s in r.steps for n in (-1, 0, 1)}
        found = [
            commit
            for commit in map(terrain.known.__getitem__, window | terrain.arrived)
            if len(commit.parents) == 1
            if commit.committed // _SOON in periods
            or commit.sha in terrain.arrived
            or terrain.is_on_default(commit.sha)
        ]
        return sorted(found, key=lambda commit: (-commit.committed, commit.sha))

    def _by_fingerprints(self, suspects: Suspects, steps: Sequence[Step]) -> list[Link]:
        changes = self.diffs.changes(commit.pair for _, commit in suspects)
        parents = parents_in(steps)
        return [
            link
            for run, commit in suspects
            for link in self._by_fingerprint(run, commit, changes[commit.pair], parents)
        ]

    def _by_fingerprint(
        self, run: Run, commit: Commit, change: Change, parents: dict[str, list[str]]
    ) -> list[Link]:
        for level in range(_LOOSE + 1):
            matches = [
                (run.written[tip], commits)
                for tip, commits in run.stretches(change.fingerprint, level, commit.sha)
                if can_follow(commit, tip, run, self.terrain, parents)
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
