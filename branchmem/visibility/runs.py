"""Finds the stretch of a line of work that has a given fingerprint. No git and no SQL here.

Fingerprints add up. So each commit gets a running total, and any stretch is the difference of two.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence, Set
from functools import cached_property

from branchmem.core.anchors import FINGERPRINT_MODULUS, Fingerprint, Step
from branchmem.git.commits import closure

Parents = Mapping[str, Sequence[str]]


class Run:
    """Steps that are joined to one another, such as the commits of a branch."""

    def __init__(self, steps: Sequence[Step], parents: Parents) -> None:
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

    def stretches(self, fingerprint: Fingerprint, level: int) -> list[tuple[str, set[str]]]:
        """The tip and the commits of each stretch that matches in that one of the three sums."""
        wanted, totals = fingerprint[level], self._totals[level]
        if not wanted or not totals:
            return []
        if (level, wanted) not in self._stretches:
            by_total = self._by_total[level]
            self._stretches[level, wanted] = [
                (tip, self.leading_to(tip) - self._history(base))
                for tip in self.commits
                for base in by_total.get((totals[tip] - wanted) % FINGERPRINT_MODULUS, ())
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
            self._total_up([step.fingerprint and step.fingerprint[level] for step in self.steps])
            for level in range(len(Fingerprint._fields))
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
                    totals[there] = (totals[here] + amount) % FINGERPRINT_MODULUS
                    pending.append(there)
        return totals


def _less(totals: Iterable[int], amount: int) -> list[int]:
    return [(total - amount) % FINGERPRINT_MODULUS for total in totals]


def parents_in(steps: Iterable[Step]) -> dict[str, list[str]]:
    parents: dict[str, list[str]] = {}
    for step in steps:
        parents.setdefault(step.commit, []).append(step.parent)
    return parents


def runs_of(steps: Sequence[Step]) -> list[Run]:
    """Branches that only start from the same commit are separate runs."""
    parents = parents_in(steps)
    own: dict[str, list[Step]] = {}
    neighbours: dict[str, list[str]] = {}
    for step in steps:
        if step.fingerprint:
            own.setdefault(step.commit, []).append(step)
            if step.parent in parents:
                neighbours.setdefault(step.commit, []).append(step.parent)
                neighbours.setdefault(step.parent, []).append(step.commit)
    runs = []
    while own:
        members = closure([next(iter(own))], lambda sha: neighbours.get(sha, ()))
        runs.append(Run([step for sha in members for step in own.pop(sha, ())], parents))
    return runs
