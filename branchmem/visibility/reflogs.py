"""A clone's branches, worktrees and reflogs, read once for each survey."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from branchmem.core.anchors import Origin
from branchmem.core.errors import GitError
from branchmem.git.ancestry import closure
from branchmem.git.head import BranchInfo, head_at
from branchmem.git.jujutsu import Jujutsu, read_jujutsu
from branchmem.git.reflog import Entry, Kind, read_reflogs
from branchmem.git.refs import DefaultBranch, Refs, default_branch, read_refs
from branchmem.git.repository import MAIN_WORKTREE, Repository, Worktree

_SETTLED = 2_000_000_000  # nanoseconds


@dataclass(frozen=True)
class Reflogs:
    repository: Repository
    refs: Refs
    default: DefaultBranch
    worktrees: dict[str, Worktree]
    # The reflogs of each worktree's HEAD, by worktree id, and of each local branch.
    head_logs: dict[str, list[Entry]]
    branch_logs: dict[str, list[Entry]]
    stashes: list[Entry]
    _marks: dict[str, int]
    _heads: dict[str, BranchInfo | None] = field(default_factory=dict)

    @classmethod
    def read(cls, repository: Repository, saved: Any) -> Reflogs:
        """Of the branches' reflogs, only those are read that changed since they were `saved`."""
        started = time.time_ns()
        refs = read_refs(repository)
        worktrees = {worktree.id: worktree for worktree in repository.worktrees()}
        marks = {name: repository.reflog_mark(f"refs/heads/{name}") for name in refs.local}
        branch_logs = {
            name: [Entry(commit, time, Kind(kind), *names) for commit, time, kind, *names in log]
            for name, mark, log in saved or ()
            if marks.get(name) == mark
        }
        branches = {name: f"refs/heads/{name}" for name in refs.local if name not in branch_logs}
        heads = {id_: worktree.head_ref for id_, worktree in worktrees.items()}
        logs = read_reflogs(repository, [*heads.values(), *branches.values(), "refs/stash"])
        branch_logs |= {name: logs[ref] for name, ref in branches.items()}
        return cls(
            repository,
            refs,
            default_branch(repository, refs, branch_logs),
            worktrees,
            {id_: logs[ref] for id_, ref in heads.items()},
            branch_logs,
            logs["refs/stash"],
            # A log that was written just now could change again and keep its time.
            {name: mark for name, mark in marks.items() if 0 < mark < started - _SETTLED},
        )

    def to_cache(self) -> list[Any]:
        return [(name, mark, self.branch_logs[name]) for name, mark in self._marks.items()]

    @property
    def logs(self) -> list[list[Entry]]:
        return [*self.head_logs.values(), *self.branch_logs.values()]

    def entries(self) -> Iterator[Entry]:
        return (entry for log in self.logs for entry in log)

    @cached_property
    def logged(self) -> set[str]:
        """Every commit that a reflog names."""
        return {entry.commit for entry in self.entries()}

    @cached_property
    def made(self) -> set[str]:
        """Every commit that a reflog says was made in this clone."""
        return {e.commit for e in self.entries() if e.makes_commit or e.rebases_commit}

    @cached_property
    def jujutsu(self) -> Jujutsu | None:
        return read_jujutsu(self.repository)

    def head_of(self, worktree: str) -> BranchInfo | None:
        """None where the worktree is gone, or cannot be read."""
        if worktree not in self._heads and worktree in self.worktrees:
            try:
                head = head_at(str(self.worktrees[worktree].top))
            except GitError:
                head = None
            self._heads[worktree] = head
        return self._heads.get(worktree)

    @cached_property
    def worktree_times(self) -> dict[str, float]:
        """When each worktree was added, which its id tells, oldest first."""
        linked = self.worktrees.keys() - {MAIN_WORKTREE}
        added = sorted((int(id_.rpartition("@")[2]) / 1e9, id_) for id_ in linked)
        return {MAIN_WORKTREE: 0.0} | {id_: time for time, id_ in added}

    def born_with(self, worktree: str) -> str | None:
        """The worktree's branch, if one command made both from some HEAD."""
        added = self.worktree_times[worktree]
        names = [name for name, born in self._born_from_head.items() if 0 <= added - born < 2]
        head = self.head_of(worktree) if names else None
        return head.branch if head and head.branch in names else None

    @cached_property
    def _born_from_head(self) -> dict[str, int]:
        firsts = ((name, log[0]) for name, log in self.branch_logs.items() if log)
        return {n: e.time for n, e in firsts if e.kind is Kind.CREATED and e.source == "HEAD"}

    def birth(self, branch: str) -> Entry | None:
        """The entry that made the branch which has this name now."""
        log = reversed(self.branch_logs.get(branch, ()))
        return next((entry for entry in log if entry.kind is Kind.CREATED), None)

    def is_reborn(self, branch: str, joined: int, origin: Origin) -> bool:
        """Whether the name has been used again, for other work, since it joined origin's line."""
        birth = self.birth(branch)
        if birth is None or birth.time != joined or branch != origin.branch:
            return birth is not None and birth.time > joined
        # In the very same second, as in a script: only the ref's file can tell.
        has_moved = len(self.branch_logs[branch]) > 1
        return (
            not has_moved and origin.recorded < self.repository.branch_written(branch) < joined + 1
        )

    def later_names(self, branch: str | None, since: int) -> set[str]:
        """`branch`, and what it has been renamed to."""

        def renamed(name: str) -> list[str]:
            return [new for time, old, new in self._renames if old == name and time >= since]

        return closure([branch] if branch else [], renamed)

    @cached_property
    def _renames(self) -> list[tuple[int, str, str]]:
        return [(e.time, e.source, e.target) for e in self.entries() if e.kind is Kind.RENAMED]
