"""A clone's branches, worktrees and reflogs, read once for each survey."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from branchmem.core.errors import GitError
from branchmem.git.glance import glance_at_head
from branchmem.git.refs import Entry, Refs, default_branch, read_reflogs, read_refs
from branchmem.git.repository import Repository, Worktree

_SETTLED = 2_000_000_000  # nanoseconds


@dataclass(frozen=True)
class Journal:
    repository: Repository
    refs: Refs
    default: str | None
    worktrees: dict[str, Worktree]
    # The reflogs of each worktree's HEAD, by worktree id, and of each local branch.
    head_logs: dict[str, list[Entry]]
    branch_logs: dict[str, list[Entry]]
    last_stash: int
    _marks: dict[str, int]

    @classmethod
    def read(cls, repository: Repository, saved: Any) -> Journal:
        """Of the branches' reflogs, only those are read that changed since they were `saved`."""
        started = time.time_ns()
        refs = read_refs(repository)
        worktrees = {worktree.id: worktree for worktree in repository.worktrees()}
        marks = {name: repository.reflog_mark(f"refs/heads/{name}") for name in refs.local}
        branch_logs = {
            name: list(map(Entry._make, log))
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
            max((entry.time for entry in logs["refs/stash"]), default=0),
            # A log that was written just now could change again and keep its time.
            {name: mark for name, mark in marks.items() if 0 < mark < started - _SETTLED},
        )

    def to_cache(self) -> list[Any]:
        return [(name, mark, self.branch_logs[name]) for name, mark in self._marks.items()]

    @property
    def trunk(self) -> str | None:
        """The tip of the default branch as teammates have it, or else as it is here."""
        published = self.refs.remote_default or f"origin/{self.default}"
        return self.refs.remote.get(published) or self.refs.local.get(self.default or "")

    @cached_property
    def logged(self) -> set[str]:
        """Every commit that a reflog names."""
        logs = (*self.head_logs.values(), *self.branch_logs.values())
        return {entry.commit for log in logs for entry in log}

    @cached_property
    def made_in(self) -> dict[str, str]:
        """The worktree in which each commit was made."""
        logs = self.head_logs.items()
        return {entry.commit: id_ for id_, log in logs for entry in log if entry.makes_commit}

    @cached_property
    def made(self) -> set[str]:
        """Every commit that a reflog says was made in this clone."""
        logs = (*self.head_logs.values(), *self.branch_logs.values())
        return {e.commit for log in logs for e in log if e.makes_commit or e.replays_commit}

    def is_detached(self, worktree: str) -> bool:
        with suppress(GitError):
            return glance_at_head(str(self.worktrees[worktree].top))[0] is None
        return False

    @cached_property
    def renames(self) -> list[tuple[int, str, str]]:
        logs = (*self.head_logs.values(), *self.branch_logs.values())
        entries = (entry for log in logs for entry in log if entry.message.startswith("Branch:"))
        return [(entry.time, *names) for entry in entries if (names := entry.rename)]

    def birth(self, branch: str) -> Entry | None:
        """The entry that made the branch which has this name now."""
        log = reversed(self.branch_logs.get(branch, ()))
        return next((entry for entry in log if entry.created_from), None)
