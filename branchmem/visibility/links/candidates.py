"""Narrows history to the commits that a range could have landed as, without diffing any.

A diff of contents costs twenty times one of paths, and a long history has years of them.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from functools import cache

from branchmem.core.anchors import SUM_MODULUS
from branchmem.git.commits import Commit
from branchmem.git.diffs import Diffs, EarlierNames, file_growths
from branchmem.git.repository import Repository
from branchmem.visibility.history import History
from branchmem.visibility.links.ranges import Parents, Run


def is_early(commit: Commit, written: int, history: History) -> bool:
    """Work cannot land on a branch before it was written. The default one may have it already."""
    return commit.committed < written and not history.is_on_default(commit.sha)


class Ordering:
    """Answers for `commits` alone. `parents` knows the commits that the clone lacks."""

    def __init__(self, history: History, commits: Iterable[Commit], parents: Parents) -> None:
        self._history = history
        self._parents = parents
        self._places = {sha: n for n, sha in enumerate({commit.sha for commit in commits})}
        # For each commit that was walked, one bit for each of `commits` in its history.
        self._pasts: dict[str, int] = {}

    def can_follow(self, commit: Commit, tip: str, run: Run) -> bool:
        """Work cannot land early, nor in its own past."""
        history = self._history
        if is_early(commit, run.written[tip], history) or commit.sha == tip:
            return False
        if tip in history.commits and commit.committed > history.commits[tip].committed:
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
        commit = self._history.commits.get(sha)
        return commit.parents if commit else self._parents.get(sha, ())


Suspects = list[tuple[Run, Commit]]
# Runs to compare with history. One that has only grown at its end was compared before, so each
# comes with when that end was written, or else with 0.
Fresh = Mapping[Run, int]

SOON = 30 * 24 * 60 * 60  # seconds within which a larger commit is suspected of holding a run
_WORTH_WEIGHING = 50  # commits


def fresh_among(runs: Iterable[Run], new: Set[str], history: History) -> Fresh:
    """The runs that have `new` commits."""
    own = {run: commits for run in runs if (commits := run.commits & new)}
    return {
        run: min(map(run.written.__getitem__, commits)) if commits <= history.new else 0
        for run, commits in own.items()
    }


def candidates_for(fresh: Fresh, history: History) -> list[Commit]:
    """By dates: what has arrived, and what could hold a run that is `fresh`.

    Newest first, which is the order that git reads fastest.
    """
    window = history.since(min(run.earliest for run in fresh)) if fresh else set()
    # Work can take years to reach the default branch, but is not looked for so long elsewhere.
    periods = {s.authored // SOON + n for run in fresh for s in run.steps for n in (-1, 0, 1)}
    written = min(fresh.values(), default=0)
    found = [
        commit
        for commit in map(history.commits.__getitem__, window | history.new)
        if len(commit.parents) == 1
        if (commit.committed // SOON in periods and commit.committed >= written)
        or commit.sha in history.new
        or history.is_on_default(commit.sha)
    ]
    return sorted(found, key=lambda commit: (-commit.committed, commit.sha))


class Sieve:
    """Pairs runs with those of some candidates that touch their files."""

    def __init__(
        self, repository: Repository, history: History, diffs: Diffs, candidates: Sequence[Commit]
    ) -> None:
        self._repository = repository
        self._history = history
        self._diffs = diffs
        self._files = diffs.files(commit.pair for commit in candidates)
        self._candidates = [commit for commit in candidates if self._files.get(commit.pair)]
        self._earlier_names = EarlierNames(self._files.values())

    def by_paths(self, runs: Sequence[Run], fresh: Fresh) -> tuple[Suspects, Suspects]:
        """Commits that touch only a run's files, and those that touch them all and a few more."""
        history = self._history
        by_path: dict[str, set[Run]] = {}
        by_one_path: dict[str, list[Run]] = {}
        for run in runs:
            for path in run.paths:
                by_path.setdefault(path, set()).add(run)
            if run.paths:
                by_one_path.setdefault(max(run.paths), []).append(run)

        @cache
        def touching(path: str) -> set[Run]:
            return {run for name in self._earlier_names(path) for run in by_path.get(name, ())}

        def is_news(run: Run, commit: Commit) -> bool:
            if run not in fresh or is_early(commit, fresh[run], history):
                return False
            is_own = fresh[run] and commit.sha in run.commits
            return history.could_hold(commit, run.earliest) and not is_own

        within: Suspects = []
        around: Suspects = []
        for commit in self._candidates:
            paths = [file.path for file in self._files[commit.pair]]
            names = set().union(*map(self._earlier_names, paths))
            has_arrived = commit.sha in history.new
            wider = set.intersection(*map(touching, paths))
            for run in wider.union(*(by_one_path.get(name, ()) for name in names)):
                if not (has_arrived or is_news(run, commit)):
                    continue
                is_soon = has_arrived or commit.committed < run.latest + SOON
                if run in wider:
                    if is_soon or run.has_step_within(names):
                        within.append((run, commit))
                elif is_soon and run.paths <= names and len(paths) <= 2 * len(run.paths) + 3:
                    around.append((run, commit))
        return within, around

    def by_sizes(self, suspects: Suspects) -> Suspects:
        """A commit with the lines of a stretch makes each file grow as much as the stretch did."""
        by_run: dict[Run, list[Commit]] = {}
        for run, commit in suspects:
            by_run.setdefault(run, []).append(commit)
        pairs = dict.fromkeys(commit.pair for _, commit in suspects)
        if len(pairs) < _WORTH_WEIGHING:
            return suspects
        files = self._diffs.files([*pairs, *(step[:2] for run in by_run for step in run.steps)])
        growths = file_growths(self._repository, files)

        kept: Suspects = []
        for run, commits in by_run.items():
            weights = {c: self._weight(growths.get(c.pair), run) for c in commits}
            steps = [self._weight(growths.get(step[:2]), run) for step in run.steps]
            found = run.sums_among({w for w in weights.values() if w is not None}, steps)
            # What it deletes it may have renamed, along with others' changes to that file.
            kept += [
                (run, commit)
                for commit, weight in weights.items()
                if weight is None
                or weight in found
                or any(file.is_deleted for file in files[commit.pair])
            ]
        return kept

    def _weight(self, growths: Mapping[str, int] | None, run: Run) -> int | None:
        """A sum that adds up along a run as fingerprints do. None where it cannot be told."""
        if growths is None:
            return None
        weight = 0
        for path, growth in growths.items():
            if path not in run.paths:
                names = self._earlier_names(path) & run.paths
                if len(names) != 1:
                    return None
                [path] = names
            weight += hash(path) * growth
        return weight % SUM_MODULUS
