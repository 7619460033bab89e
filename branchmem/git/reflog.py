"""Reads reflogs, git's own record of what happened in a clone, as typed entries.

No message leaves this file: one can hold a commit's subject, or a URL with a token in it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import IntEnum, auto
from typing import NamedTuple

from branchmem.git.commits import timestamp
from branchmem.git.repository import Repository


class Kind(IntEnum):
    """Why a ref moved. `source` and `target` are the fields of an Entry."""

    FIRST_COMMIT = auto()  # of a repository or an orphan branch
    COMMIT = auto()  # also by cherry-pick, revert and am
    AMEND = auto()
    RESOLVED_PICK = auto()  # a cherry-pick that was committed by hand
    MERGE = auto()  # a merge commit, of the branch `source` where one is named
    FAST_FORWARD = auto()  # to the branch `source`, where one is named
    RESET = auto()  # also by `git stash`
    CHECKOUT = auto()  # from `source` to `target`

    REBASE_START = auto()
    REBASE_PICK = auto()  # a step that is logged once for each old commit
    REBASE_EDIT = auto()  # any other step that makes a commit, which may be logged twice
    REBASE_MOVE = auto()  # a step that only moves to a commit
    REBASE_FINISH = auto()  # HEAD returns to the branch `target`
    REBASE_ABORT = auto()  # HEAD returns to the branch `target`, if it was on one
    REBASE_SWITCH = auto()  # a rebase with nothing to do but move to the branch `target`
    REBASED = auto()  # in a branch's own log: onto the commit `source`

    CREATED = auto()  # from `source`, as it was typed; `switch -C` creates a branch anew
    COPIED = auto()  # the entries before it are the original's
    RENAMED = auto()  # from `source` to `target`
    CLONED = auto()
    FETCHED = auto()
    FETCHED_REQUEST = auto()  # as in `fetch origin pull/7/head:review`
    JUJUTSU = auto()  # jj says no more than that it moved the ref
    OTHER = auto()


_COMMITS = {Kind.FIRST_COMMIT, Kind.COMMIT, Kind.AMEND, Kind.RESOLVED_PICK, Kind.MERGE}
_REBASE = r"(?:rebase|pull)\b(?:(?!: ).)*?"
# Git never translates these. The first that matches counts.
_WORDINGS = [
    (kind, re.compile(pattern).match)
    for kind, pattern in (
        (Kind.CHECKOUT, r"checkout: moving from (?P<source>\S*) to (?P<target>\S*)"),
        (Kind.FIRST_COMMIT, r"commit \(initial\)"),
        (Kind.AMEND, r"commit \(amend\)"),
        (Kind.RESOLVED_PICK, r"commit \(cherry-pick\)"),
        (Kind.MERGE, r"commit \(merge\): (?:Merge branch '(?P<source>\S+)')?"),
        (Kind.COMMIT, r"commit\b|(?:cherry-pick|revert|am(?=:))\b(?!.*: fast-forward$)"),
        (Kind.RESET, r"reset:"),
        (Kind.CREATED, r"branch: (?:Created from|Reset to) (?:refs/\w+/)?(?P<source>\S+)"),
        (Kind.REBASE_START, _REBASE + r"\(start\): "),
        (Kind.REBASE_PICK, _REBASE + r"\((?:pick|continue|fixup|squash)\): "),
        (Kind.REBASED, _REBASE + r"\(finish\): refs/heads/\S+ onto (?P<source>\w+)"),
        (Kind.REBASE_FINISH, _REBASE + r"\(finish\): returning to refs/heads/(?P<target>\S+)"),
        (Kind.REBASE_ABORT, _REBASE + r"\(abort\): (?:returning to refs/heads/(?P<target>\S+))?"),
        (Kind.REBASE_MOVE, _REBASE + r"\(reset\): |rebase: fast-forward$"),
        (Kind.REBASE_EDIT, _REBASE + r"\(\w+\): "),
        (Kind.REBASE_SWITCH, r"rebase: checkout (?P<target>\S+)"),
        (Kind.MERGE, r"(?:merge (?P<source>\S+)|(?:merge|pull)\b.*): Merge made by"),
        (Kind.FAST_FORWARD, r"(?:merge (?P<source>\S+)|pull\b.*): Fast-forward"),
        (Kind.FETCHED_REQUEST, r"fetch\b.*/head"),
        (Kind.FETCHED, r"fetch\b|pull\b"),
        (Kind.RENAMED, r"Branch: renamed refs/heads/(?P<source>\S+) to refs/heads/(?P<target>\S+)"),
        (Kind.COPIED, r"Branch: copied"),
        (Kind.CLONED, r"clone:|initial pull"),
        (Kind.JUJUTSU, r"export from jj"),
    )
]


class Entry(NamedTuple):
    """One move of a ref."""

    commit: str
    time: int
    kind: Kind
    source: str = ""
    target: str = ""

    @classmethod
    def parse(cls, commit: str, time: int, message: str) -> Entry:
        for kind, match in _WORDINGS:
            if found := match(message):
                return cls(commit, time, kind, **found.groupdict(""))
        return cls(commit, time, Kind.OTHER)

    @property
    def makes_commit(self) -> bool:
        """True if the commit was made by this move, other than as a step of a rebase."""
        return self.kind in _COMMITS

    @property
    def rebases_commit(self) -> bool:
        """True if the commit was made by this step of a rebase."""
        return self.kind in (Kind.REBASE_PICK, Kind.REBASE_EDIT)


def read_reflogs(repository: Repository, refs: Iterable[str]) -> dict[str, list[Entry]]:
    """The log of each ref, given by its full name, oldest entry first."""
    logs: dict[str, list[Entry]] = {ref: [] for ref in refs}
    if not logs:
        return logs
    options = ("--walk-reflogs", "--ignore-missing", "--date=unix", "--format=%H %gD %gs")
    output = repository.git("log", *options, "--no-follow", "--stdin", stdin=logs)
    for line in reversed(output.split("\n")[:-1]):
        commit, selector, message = line.split(" ", 2)
        ref, _, time = selector.rpartition("@{")
        logs.setdefault(ref, []).append(Entry.parse(commit, timestamp(time[:-1]), message))
    return logs


def branch_logs(repository: Repository, names: Iterable[str]) -> dict[str, list[Entry]]:
    """The log of each of these local branches."""
    logs = read_reflogs(repository, (f"refs/heads/{name}" for name in names))
    return {ref.removeprefix("refs/heads/"): log for ref, log in logs.items()}
