"""Links lines of work to the commits that they were squashed into, by content."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass

from branchmem.core.anchors import Fingerprint, Link
from branchmem.git.commits import Commit
from branchmem.git.diffs import Diffs, Pair, Trial, contained
from branchmem.git.fingerprints import Change
from branchmem.git.repository import Repository
from branchmem.visibility.history import History
from branchmem.visibility.links.candidates import (
    SOON,
    Ordering,
    Sieve,
    Suspects,
    candidates_for,
    fresh_among,
)
from branchmem.visibility.links.ranges import Run, parents_in, runs_of

_RUNS_FOR_A_COMMIT = 4
_COMMITS_FOR_A_RUN = 12  # of those that came soon after it, and as many of the later ones
_TRIALS_FOR_A_TIP = 3
_TIPS_OF_A_RUN = 20


@dataclass(frozen=True)
class Absorbing:
    repository: Repository
    history: History
    diffs: Diffs

    def find(self, suspects: Suspects, done: Set[str]) -> list[Link]:
        """Tips that are `done` have landed already."""
        side = self.history.unmerged
        runs = {run for run, _ in suspects}
        open_tips = {run: (side.keys() & run.tips) - done for run in runs}
        suspects = [
            (run, commit)
            for run, commit in suspects
            if self.history.is_on_default(commit.sha) or run.touches(commit.parents[0])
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
        ordering = Ordering(self.history, (commit for _, commit in suspects), {})
        trials = {
            Trial(run.base_of(tip, side), tip, commit.sha): run
            for run, best in ranked.items()
            for _, commit in sorted(best)[:_TRIALS_FOR_A_TIP]
            for tip in sorted(open_tips[run], key=lambda tip: (-run.written[tip], tip))[
                :_TIPS_OF_A_RUN
            ]
            if ordering.can_follow(commit, tip, run)
        }
        return [
            Link(sha, trial.commit, "squash")
            for trial in contained(self.repository, self.diffs, list(trials))
            for sha in trials[trial].leading_to(trial.tip) & side.keys()
            if self.history.is_on_default(trial.commit) or self._repeats(trial.commit, sha, changes)
        ]

    def _likeliest(self, suspects: Suspects) -> Suspects:
        """Reading diffs is costly, and a busy file is in hundreds of runs and of commits."""
        files = self.diffs.files(commit.pair for _, commit in suspects)
        paths = {pair[0]: {file.path for file in its} for pair, its in files.items()}

        def unlikeness(suspect: tuple[Run, Commit]) -> tuple[int, int, str]:
            run, commit = suspect
            own = paths[commit.sha]
            differing = len(own) + len(run.paths) - 2 * len(own & run.paths)
            return differing, abs(commit.committed - run.latest), commit.sha

        of_commit: Counter[str] = Counter()
        of_run: Counter[tuple[Run, bool]] = Counter()
        chosen = []
        for run, commit in sorted(suspects, key=unlikeness):
            period = run, commit.committed < run.latest + SOON
            if of_commit[commit.sha] < _RUNS_FOR_A_COMMIT and of_run[period] < _COMMITS_FOR_A_RUN:
                of_commit[commit.sha] += 1
                of_run[period] += 1
                chosen.append((run, commit))
        return chosen

    def _repeats(self, sha: str, earlier: str, changes: Mapping[Pair, Change]) -> bool:
        """Off the default branch a commit may yet be picked alone, without what lies beneath it."""
        known = self.history.commits
        own = changes.get(known[earlier].pair)
        return bool(own and own.lines and own.lines <= changes[known[sha].pair].lines)


def _lines_of(
    pairs: Iterable[Pair], changes: Mapping[Pair, Change]
) -> set[tuple[str, bool, bytes]]:
    return {line for pair in pairs if pair in changes for line in changes[pair].lines}


_LOOSE = 2  # the level of a fingerprint that leaves out paths and places


@dataclass(frozen=True)
class Landings:
    repository: Repository
    history: History
    diffs: Diffs

    def find(self, steps: Sequence[Fingerprint], new: Set[str], linked: Set[str]) -> list[Link]:
        """Compare runs that have `new` commits with history, and the others with what arrived.

        Runs whose tips are `linked` already are compared by fingerprint alone.
        """
        runs = runs_of(steps)
        fresh = fresh_among(runs, new, self.history)
        candidates = candidates_for(fresh, self.history)
        sieve = Sieve(self.repository, self.history, self.diffs, candidates)
        within, around = sieve.by_paths(runs, fresh)
        links = self._by_fingerprints(sieve.by_sizes(within), steps)
        done = {*linked, *(link.old for link in links if link.new not in self.history.unmerged)}
        explained = {link.new for link in links}
        others = [(run, commit) for run, commit in within + around if commit.sha not in explained]
        return links + Absorbing(self.repository, self.history, self.diffs).find(others, done)

    def among(self, steps: Sequence[Fingerprint], candidates: Sequence[Commit]) -> list[Link]:
        """Compare steps with these commits, by fingerprint alone."""
        runs = runs_of(steps)
        sieve = Sieve(self.repository, self.history, self.diffs, candidates)
        within, _ = sieve.by_paths(runs, dict.fromkeys(runs, 0))
        return self._by_fingerprints(sieve.by_sizes(within), steps)

    def _by_fingerprints(self, suspects: Suspects, steps: Sequence[Fingerprint]) -> list[Link]:
        changes = self.diffs.changes(commit.pair for _, commit in suspects)
        ordering = Ordering(self.history, (commit for _, commit in suspects), parents_in(steps))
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
                for tip, commits in run.stretches(change.sums, level)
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
        if original := self.history.commits.get(sha):
            return original.identity == commit.identity
        return run.written.get(sha) == commit.authored
