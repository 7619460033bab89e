"""Fingerprints commits, and finds the range of a line of work that has a given fingerprint.

Fingerprints add up. So each commit gets a running total, and any stretch is the difference of two.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence, Set
from functools import cached_property

from branchmem.core.anchors import SUM_MODULUS, Fingerprint, Sums
from branchmem.git.ancestry import closure
from branchmem.git.commits import Commit
from branchmem.git.diffs import Diffs
from branchmem.visibility.history import History

Parents = Mapping[str, Sequence[str]]


class Run:
    """Steps that are joined to one another, such as the commits of a branch."""

    def __init__(self, steps: Sequence[Fingerprint], parents: Parents) -> None:
        self.steps = steps
        self.written = {step.commit: step.authored for step in steps}
        self.commits = set(self.written)
        self.paths = {path for step in steps for path in step.paths}
        self.earliest = min(step.authored for step in steps)
        self.latest = max(step.authored for step in steps)
        self._below = {step.parent for step in steps}
        self._parents = parents
        self._histories: dict[str, set[str]] = {}
        self._lines: dict[str, set[str]] = {}
        self._stretches: dict[tuple[int, int], list[tuple[str, set[str]]]] = {}

    @property
    def tips(self) -> set[str]:
        return self.commits - self._below

    def leading_to(self, tip: str) -> set[str]:
        """`tip` and the commits of its line before it."""
        if tip not in self._lines:
            self._lines[tip] = self._parents.keys() & self._history(tip)
        return self._lines[tip]

    def touches(self, commit: str) -> bool:
        """Whether `commit` is part of the run, or one that it starts from."""
        return commit in self.commits or commit in self._below

    def has_step_within(self, paths: set[str]) -> bool:
        by_path = self._steps_by_first_path
        return any(paths.issuperset(own) for path in paths for own in by_path.get(path, ()))

    def base_of(self, tip: str, unmerged: Container[str]) -> str:
        """The commit of the default branch that the work up to `tip` is a change to."""
        parents = {step.commit: step.parent for step in self.steps}
        while tip in parents and tip in unmerged:
            tip = parents[tip]
        return tip

    def stretches(self, fingerprint: Sums, level: int) -> list[tuple[str, set[str]]]:
        """The tip and the commits of each stretch that matches in that one of the three sums."""
        wanted, totals = fingerprint[level], self._totals[level]
        if not wanted or not totals:
            return []
        if (level, wanted) not in self._stretches:
            by_total = self._by_total[level]
            self._stretches[level, wanted] = [
                (tip, self.leading_to(tip) - self._history(base))
                for tip in self.commits
                for base in by_total.get((totals[tip] - wanted) % SUM_MODULUS, ())
                if base in self._history(tip)
            ]
        return self._stretches[level, wanted]

    def sums_among(self, wanted: Set[int], amounts: Sequence[int | None]) -> Set[int]:
        """Those of `wanted` that some stretch may add up to, given the amount of each step."""
        totals = self._total_up(amounts)
        if not totals:
            return wanted
        ends = set(totals.values())
        if len(wanted) < len(ends):
            found = {w for w in wanted if not ends.isdisjoint(_less(ends, w))}
        else:
            found = {w for base in ends for w in _less(ends, base) if w in wanted}
        # Every total differs by nothing from itself.
        return found if len(ends) < len(totals) else found - {0}

    def _history(self, tip: str) -> set[str]:
        if tip not in self._histories:
            self._histories[tip] = closure([tip], lambda sha: self._parents.get(sha, ()))
        return self._histories[tip]

    @cached_property
    def _steps_by_first_path(self) -> dict[str, set[tuple[str, ...]]]:
        found: dict[str, set[tuple[str, ...]]] = {}
        for step in self.steps:
            if step.paths:
                found.setdefault(step.paths[0], set()).add(step.paths)
        return found

    @cached_property
    def _totals(self) -> list[dict[str, int]]:
        return [
            self._total_up([step.sums and step.sums[level] for step in self.steps])
            for level in range(len(Sums._fields))
        ]

    @cached_property
    def _by_total(self) -> list[dict[int, list[str]]]:
        found: list[dict[int, list[str]]] = [{} for _ in self._totals]
        for by_total, totals in zip(found, self._totals, strict=True):
            for commit, total in totals.items():
                by_total.setdefault(total, []).append(commit)
        return found

    def _total_up(self, amounts: Sequence[int | None]) -> dict[str, int]:
        """Empty if any step's amount is not known."""
        moves: dict[str, list[tuple[str, int]]] = {}
        for step, amount in zip(self.steps, amounts, strict=True):
            if amount is None:
                return {}
            moves.setdefault(step.parent, []).append((step.commit, amount))
            moves.setdefault(step.commit, []).append((step.parent, -amount))
        totals = {self.steps[0].parent: 0}
        pending = list(totals)
        for here in pending:
            for there, amount in moves[here]:
                if there not in totals:
                    totals[there] = (totals[here] + amount) % SUM_MODULUS
                    pending.append(there)
        return totals


def _less(totals: Iterable[int], amount: int) -> list[int]:
    return [(total - amount) % SUM_MODULUS for total in totals]


def parents_in(steps: Iterable[Fingerprint]) -> dict[str, list[str]]:
    parents: dict[str, list[str]] = {}
    for step in steps:
        parents.setdefault(step.commit, []).append(step.parent)
    return parents


def runs_of(steps: Sequence[Fingerprint]) -> list[Run]:
    """Branches that only start from the same commit are separate runs."""
    parents = parents_in(steps)
    own: dict[str, list[Fingerprint]] = {}
    neighbours: dict[str, list[str]] = {}
    for step in steps:
        if step.sums:
            own.setdefault(step.commit, []).append(step)
            if step.parent in parents:
                neighbours.setdefault(step.commit, []).append(step.parent)
                neighbours.setdefault(step.parent, []).append(step.commit)
    runs = []
    while own:
        members = closure([next(iter(own))], lambda sha: neighbours.get(sha, ()))
        runs.append(Run([step for sha in members for step in own.pop(sha, ())], parents))
    return runs


_LARGEST_MERGE = 400  # files: with more, it is a view of another branch and not this one's work


def steps_for(commits: Mapping[str, bool], history: History, diffs: Diffs) -> list[Fingerprint]:
    """The steps to commits, which are given as by `relatives`."""
    chosen = [history.commits[sha] for sha in commits]
    chosen.sort(key=lambda commit: -commit.committed)  # the order that git reads fastest
    own = {
        (commit.sha, parent): len(commit.parents) == 1
        for commit in chosen
        for parent in _own_sides(commit, commits[commit.sha], history)
    }
    files = diffs.files(own)
    changes = diffs.changes(p for p, its in files.items() if own[p] or len(its) <= _LARGEST_MERGE)
    steps = []
    for commit in chosen:
        for parent in commit.parents:
            if change := changes.get((commit.sha, parent)):
                paths = tuple(file.path for file in change.files)
                steps.append(Fingerprint(commit.sha, parent, commit.authored, paths, change.sums))
            elif len(commit.parents) > 1:
                steps.append(Fingerprint(commit.sha, parent, commit.authored, (), None))
    return steps


def _own_sides(commit: Commit, is_near: bool, history: History) -> tuple[str, ...]:
    """Where a branch merges its target in, its own work is the diff from that side."""
    merged_in = tuple(parent for parent in commit.parents if parent not in history.unmerged)
    if len(commit.parents) == 1 or is_near:
        return merged_in or commit.parents
    return () if merged_in else commit.parents[:1]


def backported(
    tracked: Set[str], newly_tracked: Set[str], history: History, diffs: Diffs
) -> tuple[list[Fingerprint], list[Commit]]:
    """Steps to the default branch's newest commits, and commits elsewhere that may copy them."""
    recent = [c for c in history.recent if len(c.parents) == 1] if history.unmerged else []
    if tracked.isdisjoint(commit.sha for commit in recent):
        return [], []
    since = min((c.authored for c in recent if c.sha in newly_tracked), default=float("inf"))
    copies = [
        commit
        for commit in history.unmerged.values()
        if (commit.committed >= since or commit.sha in history.new) and len(commit.parents) == 1
    ]
    if not copies:
        return [], []
    files = diffs.files(commit.pair for commit in (*recent, *copies))
    paths = {sha: frozenset(file.path for file in some) for (sha, _), some in files.items()}
    wanted = {paths[copy.sha] for copy in copies if copy.sha in paths}
    sources = [c.sha for c in recent if c.sha in paths and any(paths[c.sha] <= p for p in wanted)]
    if tracked.isdisjoint(sources):
        return [], []
    return steps_for(dict.fromkeys(sources, True), history, diffs), copies
