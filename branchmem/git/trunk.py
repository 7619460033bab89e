"""The default branch as a straight line, and the places where other commits meet it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache

from branchmem.git import runner
from branchmem.git.commits import rev_list
from branchmem.git.repository import Repository

# Commits. What is older is drawn as coming from beyond the edge.
_REACH = 50_000

Parents = Mapping[str, list[str]]


@dataclass(frozen=True)
class Trunk:
    """A tip's chain of first parents. A depth counts the steps back from the tip."""

    chain: list[str]
    # For each commit in the tip's history, the depth at which it arrived.
    arrival: Mapping[str, int]
    parents: Parents

    def depth(self, commit: str) -> int | None:
        """None unless the commit is on the chain itself."""
        depth = self.arrival.get(commit)
        return depth if depth is not None and self.chain[depth] == commit else None

    def fork(self, commit: str, others: Parents) -> int | None:
        """Where `commit`'s first parents reach the chain. `others` knows those outside it."""
        seen = set()
        while (depth := self.depth(commit)) is None and commit not in seen:
            seen.add(commit)
            commit = (self.parents.get(commit) or others.get(commit) or [commit])[0]
        return depth


def read_trunk(repository: Repository, tip: str) -> Trunk:
    return _read_trunk(repository, tip, repository.history_depth())


@lru_cache(2)
def _read_trunk(repository: Repository, tip: str, _history_depth: int) -> Trunk:
    parents = read_parents(repository, [tip], [])
    chain = [tip]
    while (first := parents[chain[-1]][:1]) and first[0] in parents:
        chain += first
    arrival: dict[str, int] = {}
    for depth in reversed(range(len(chain))):
        pending = [chain[depth]]
        while pending:
            if (commit := pending.pop()) in parents and commit not in arrival:
                arrival[commit] = depth
                pending += parents[commit]
    return Trunk(chain, arrival, parents)


def read_parents(repository: Repository, tips: Collection[str], without: list[str]) -> Parents:
    """The parents of each commit in the history of `tips`, less that of `without`."""
    output = rev_list(repository, tips, without, ("--parents", f"--max-count={_REACH}"))
    return {commit: parents for commit, *parents in map(str.split, output.splitlines())}


def merge_base(repository: Repository, one: str, other: str) -> str | None:
    """None for unrelated histories."""
    result = runner.attempt(repository.folder, "merge-base", one, other)
    return runner.decode(result.stdout).strip() or None
