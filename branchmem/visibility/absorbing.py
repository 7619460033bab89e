"""Links a line of work to a squash that holds more than it, or less as some was there already."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from heapq import nsmallest

from branchmem.core.anchors import Link
from branchmem.git.commits import Commit
from branchmem.git.containment import Trial, contained
from branchmem.git.diffs import Diffs, Pair
from branchmem.git.patches import Change
from branchmem.git.repository import Repository
from branchmem.visibility.runs import Run
from branchmem.visibility.terrain import Terrain

_RUNS_FOR_A_COMMIT = 4
_TRIALS_FOR_A_TIP = 3
_TIPS_OF_A_RUN = 20

Suspects = list[tuple[Run, Commit]]


def can_follow(
    commit: Commit, tip: str, run: Run, terrain: Terrain, parents: dict[str, list[str]]
) -> bool:
    """Work cannot land in its own past, nor on a branch before it was written."""
    is_early = commit.committed < run.written[tip] and not terrain.is_on_default(commit.sha)
    if is_early or commit.sha == tip:
        return False
    return not terrain.is_ancestor(commit, tip, parents)


@dataclass(frozen=True)
class Absorbing:
    repository: Repository
    terrain: Terrain
    diffs: Diffs

    def find(self, suspects: Suspects, done: Set[str]) -> list[Link]:
        """Tips that are `done` have landed already."""
        side = self.terrain.side
        open_tips = {run: (run.tips & side.keys()) - done for run, _ in suspects}
        suspects = [
            (run, commit)
            for run, commit in suspects
            if self.terrain.is_on_default(commit.sha) or run.touches(commit.parents[0])
            if any(commit.sha not in run.leading_to(tip) for tip in open_tips[run])
        ]
        suspects = self._likeliest(suspects)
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
            for tip in sorted(open_tips[run], key=lambda tip: (-run.written[tip], tip))[
                :_TIPS_OF_A_RUN
            ]
            if can_follow(commit, tip, run, self.terrain, {})
        }
        return [
            Link(sha, trial.commit, "squash")
            for trial in contained(self.repository, self.diffs, list(trials))
            for sha in trials[trial].leading_to(trial.tip) & side.keys()
            if self.terrain.is_on_default(trial.commit) or self._repeats(trial.commit, sha, changes)
        ]

    def _likeliest(self, suspects: Suspects) -> Suspects:
        """Reading a run's diffs again is costly, and a busy file is in hundreds of runs."""
        by_commit: dict[Commit, list[Run]] = {}
        for run, commit in suspects:
            by_commit.setdefault(commit, []).append(run)
        files = self.diffs.files(commit.pair for commit in by_commit)
        chosen = []
        for commit, runs in by_commit.items():
            paths = {file.path for file in files[commit.pair]}
            unlike = {
                run: (len(paths ^ run.paths), abs(commit.committed - run.latest)) for run in runs
            }
            chosen += [
                (run, commit) for run in nsmallest(_RUNS_FOR_A_COMMIT, runs, unlike.__getitem__)
            ]
        return chosen

    def _repeats(self, sha: str, earlier: str, changes: Mapping[Pair, Change]) -> bool:
        """Off the default branch a commit may yet be picked alone, without what lies beneath it."""
        known = self.terrain.known
        own = changes.get(known[earlier].pair)
        return bool(own and own.lines and own.lines <= changes[known[sha].pair].lines)


def _lines_of(
    pairs: Iterable[Pair], changes: Mapping[Pair, Change]
) -> set[tuple[str, bool, bytes]]:
    return {line for pair in pairs if pair in changes for line in changes[pair].lines}
