"""Links lines of work to the commits that they landed as, by content."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass

from branchmem.core.anchors import Link, Step
from branchmem.git.commits import Commit
from branchmem.git.containment import Trial, contained
from branchmem.git.diffs import Diffs, Pair
from branchmem.git.patches import Change
from branchmem.git.renames import EarlierNames
from branchmem.git.repository import Repository
from branchmem.visibility.runs import Run, parents_in, runs_of
from branchmem.visibility.terrain import Terrain

_LOOSE = 2  # the level of a fingerprint that leaves out paths and places
_SOON = 30 * 24 * 60 * 60  # seconds within which a larger commit is suspected of holding a branch
_TRIALS_FOR_A_TIP = 3


def steps_for(commits: Iterable[Commit], terrain: Terrain, diffs: Diffs) -> list[Step]:
    """Fingerprint commits against each parent.

    Where a branch merges the default branch in, its own work is the diff from that side.
    """
    plan = []
    for commit in commits:
        merged_in = [parent for parent in commit.parents if parent not in terrain.side]
        plan += [(commit, p, p in merged_in or not merged_in) for p in commit.parents]
    changes = diffs.changes((commit.sha, parent) for commit, parent, own in plan if own)
    steps = []
    for commit, parent, own in plan:
        if change := changes.get((commit.sha, parent)):
            paths = tuple(file.path for file in change.files)
            steps.append(Step(commit.sha, parent, commit.authored, paths, change.fingerprint))
        elif not own:
            steps.append(Step(commit.sha, parent, commit.authored, (), None))
    return steps


@dataclass(frozen=True)
class Landings:
    repository: Repository
    terrain: Terrain
    diffs: Diffs

    def find(self, steps: Sequence[Step], new: Set[str], linked: Set[str]) -> list[Link]:
        """Compare runs that have `new` commits with history, and the others with what arrived."""
        terrain = self.terrain
        runs = runs_of(steps)
        fresh = {run for run in runs if not new.isdisjoint(run.commits)}
        window = terrain.since(min(run.earliest for run in fresh)) if fresh else set()
        candidates = [terrain.known[sha] for sha in sorted(window | terrain.arrived)]
        candidates = [commit for commit in candidates if len(commit.parents) == 1]
        files = self.diffs.files(commit.pair for commit in candidates)
        earlier_names = EarlierNames(files.values())

        by_path: dict[str, list[Run]] = {}
        for run in runs:
            for path in run.paths:
                by_path.setdefault(path, []).append(run)
        within: list[tuple[Run, Commit]] = []
        around: list[tuple[Run, Commit]] = []
        for commit in candidates:
            names = [earlier_names(file.path) for file in files.get(commit.pair, ())]
            for run in {run for some in names for name in some for run in by_path.get(name, ())}:
                is_news = commit.sha in terrain.arrived or run in fresh
                if not is_news or not terrain.could_hold(commit, run.earliest):
                    continue
                is_soon = commit.committed < run.earliest + _SOON or commit.sha in terrain.arrived
                shared = sum(not run.paths.isdisjoint(some) for some in names)
                if shared == len(names):
                    within.append((run, commit))
                elif shared == len(run.paths) and len(names) <= 2 * shared + 3 and is_soon:
                    around.append((run, commit))

        # A commit of a run can hold an earlier stretch of it only in odd histories.
        within = [(run, commit) for run, commit in within if commit.sha not in run.commits]
        changes = self.diffs.changes(commit.pair for _, commit in within)
        parents = parents_in(steps)
        links = [
            link
            for run, commit in within
            for link in self._by_fingerprint(run, commit, changes[commit.pair], parents)
        ]
        done = {*linked, *(link.old for link in links if link.new not in terrain.side)}
        return links + self._by_containment(within + around, done)

    def _by_fingerprint(
        self, run: Run, commit: Commit, change: Change, parents: dict[str, list[str]]
    ) -> list[Link]:
        for level in range(_LOOSE + 1):
            stretches = [
                commits
                for tip, commits in run.stretches(change.fingerprint, level)
                if self._follows(commit, tip, run, parents)
            ]
            if stretches and level == _LOOSE:
                # It cannot tell a commit that only moves lines from none, so claim the fewest.
                stretches = [min(stretches, key=len)] if change.is_distinctive else []
            for commits in stretches:
                if len(commits) == 1 and self._is_copy(commit, min(commits), run):
                    return [Link(min(commits), commit.sha, "cherry-pick")]
            if stretches:
                return [Link(sha, commit.sha, "squash") for sha in set.union(*stretches)]
        return []

    def _follows(self, commit: Commit, tip: str, run: Run, parents: dict[str, list[str]]) -> bool:
        """Work cannot land in its own past, nor on a branch before it was written."""
        if commit.sha in self.terrain.side and commit.sha not in self.terrain.local_default:
            written = max(step.authored for step in run.steps if step.commit == tip)
            if commit.committed < written:
                return False
        return not self.terrain.is_ancestor(commit, tip, parents)

    def _is_copy(self, commit: Commit, sha: str, run: Run) -> bool:
        if original := self.terrain.known.get(sha):
            return original.identity == commit.identity
        return any(step.commit == sha and step.authored == commit.authored for step in run.steps)

    def _by_containment(self, suspects: Sequence[tuple[Run, Commit]], done: Set[str]) -> list[Link]:
        """For a squash that holds more than the branch, or less since some was there already."""
        side = self.terrain.side
        open_tips = {run: (run.tips & side.keys()) - done for run, _ in suspects}
        suspects = [
            (run, commit)
            for run, commit in suspects
            if open_tips[run]
            and (commit.sha not in side or commit.sha in self.terrain.local_default)
        ]
        own: dict[Run, list[Pair]] = {
            run: [(step.commit, step.parent) for step in run.steps] for run, _ in suspects
        }
        changes = self.diffs.changes(
            [
                *(commit.pair for _, commit in suspects),
                *(p for pairs in own.values() for p in pairs),
            ]
        )
        lines = {run: _lines_of(pairs, changes) for run, pairs in own.items()}
        ranked: dict[Run, list[tuple[float, Commit]]] = {}
        for run, commit in suspects:
            theirs = changes[commit.pair].lines
            shared = len(theirs & lines[run])
            if shared and 2 * shared >= min(len(theirs), len(lines[run])):
                ranked.setdefault(run, []).append((-shared / len(theirs | lines[run]), commit))
        trials = {
            Trial(run.base_of(tip, side), tip, commit.sha): run
            for run, best in ranked.items()
            for _, commit in sorted(best)[:_TRIALS_FOR_A_TIP]
            for tip in sorted(open_tips[run])
            if self._follows(commit, tip, run, {})
        }
        return [
            Link(sha, trial.commit, "squash")
            for trial in contained(self.repository, self.diffs, list(trials))
            for sha in trials[trial].leading_to(trial.tip) & side.keys()
        ]

    def backports(self, tracked: Set[str]) -> Iterator[Step]:
        """Steps for the default branch's newest commits, where a branch may have copied them."""
        terrain = self.terrain
        recent = [commit for commit in terrain.recent if len(commit.parents) == 1]
        if not terrain.side or tracked.isdisjoint(commit.sha for commit in recent):
            return
        oldest = min(commit.authored for commit in recent if commit.sha in tracked)
        copies = [c for c in terrain.side.values() if len(c.parents) == 1 and c.committed >= oldest]
        files = self.diffs.files(commit.pair for commit in (*recent, *copies) if copies)
        paths = {sha: frozenset(file.path for file in some) for (sha, _), some in files.items()}
        wanted = {paths[copy.sha] for copy in copies if copy.sha in paths}
        sources = [c for c in recent if c.sha in paths and any(paths[c.sha] <= p for p in wanted)]
        if not tracked.isdisjoint(commit.sha for commit in sources):
            yield from steps_for(sources, terrain, self.diffs)


def _lines_of(
    pairs: Iterable[Pair], changes: Mapping[Pair, Change]
) -> set[tuple[str, bool, bytes]]:
    return {line for pair in pairs if pair in changes for line in changes[pair].lines}
