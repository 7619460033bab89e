"""Reads branches and reflogs: git's own record of what happened in a clone."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from branchmem.git.commits import timestamp
from branchmem.git.repository import Repository

_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_MAKES_COMMIT = re.compile(
    r"(commit|cherry-pick|revert|am(?=:))\b(?!.*: fast-forward$)|(merge|pull)\b.*: Merge made by"
)
_REBASE_STEP = re.compile(r"(?:rebase|pull)\b[^:]*?\((\w+)\): (.*)")


class Entry(NamedTuple):
    """One move of a ref."""

    commit: str
    time: int
    message: str

    @property
    def makes_commit(self) -> bool:
        return bool(_MAKES_COMMIT.match(self.message))

    @property
    def replays_commit(self) -> bool:
        step = self.rebase_step
        return step is not None and step[0] not in ("start", "finish", "abort")

    @property
    def checkout(self) -> tuple[str, str] | None:
        """The names moved from and to."""
        words = self.message.split(" ")
        moved = self.message.startswith("checkout: moving from ") and len(words) > 5
        return (words[3], words[5]) if moved else None

    @property
    def rename(self) -> tuple[str, str] | None:
        """The old and the new name of a branch."""
        found = re.match(r"Branch: renamed refs/heads/(\S+) to refs/heads/(\S+)", self.message)
        return (found[1], found[2]) if found else None

    @property
    def created_from(self) -> str | None:
        """The start point of a branch, as it was typed. `switch -C` makes one anew."""
        found = re.match(r"branch: (?:Created from|Reset to) (?:refs/\w+/)?(\S+)", self.message)
        return found[1] if found else None

    @property
    def is_birth(self) -> bool:
        return self.created_from is not None or self.message.endswith(": storing head")

    @property
    def rebase_step(self) -> tuple[str, str] | None:
        """Such as "start", "pick" or "finish", and the rest of the message."""
        found = _REBASE_STEP.match(self.message)
        return (found[1], found[2]) if found else None


@dataclass(frozen=True)
class Refs:
    """Each branch with its tip. Remote ones are named as in "origin/main"."""

    local: dict[str, str]
    remote: dict[str, str]
    remote_default: str | None

    def tips(self) -> set[str]:
        return {*self.local.values(), *self.remote.values()}

    def namesakes(self, branch: str) -> list[str]:
        return [name for name in self.remote if name.partition("/")[2] == branch]


def read_refs(repository: Repository) -> Refs:
    local, remote, defaults = {}, {}, {}
    fields = "--format=%(objectname) %(refname) %(symref)"
    listing = repository.git("for-each-ref", fields, "refs/heads", "refs/remotes")
    for line in filter(None, listing.split("\n")):
        sha, ref, target = line.split(" ")
        if ref.startswith("refs/heads/"):
            local[ref.removeprefix("refs/heads/")] = sha
        elif target:
            defaults[ref] = target.removeprefix("refs/remotes/")
        else:
            remote[ref.removeprefix("refs/remotes/")] = sha
    return Refs(local, remote, defaults.get("refs/remotes/origin/HEAD"))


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
        logs.setdefault(ref, []).append(Entry(commit, timestamp(time[:-1]), message))
    return logs


def branch_logs(repository: Repository, names: Iterable[str]) -> dict[str, list[Entry]]:
    logs = read_reflogs(repository, (f"refs/heads/{name}" for name in names))
    return {ref.removeprefix("refs/heads/"): log for ref, log in logs.items()}


def default_branch(
    repository: Repository, refs: Refs, logs: dict[str, list[Entry]] | None = None
) -> str | None:
    """Origin's HEAD, else the branch that the repository began on, else one with a usual name."""
    if refs.remote_default:
        return refs.remote_default.partition("/")[2]
    if logs is None:
        logs = branch_logs(repository, refs.local)
    usual = [name for name in _USUAL_DEFAULTS if name in refs.local or refs.namesakes(name)]
    began = [
        (log[0].time, name not in usual, name)
        for name, log in logs.items()
        if log and log[0].message.startswith(("commit (initial)", "clone:", "initial pull"))
    ]
    # Where the oldest entries have expired, an orphan branch such as gh-pages can look first.
    if began and not any(logs.get(n) and logs[n][0].time < min(began)[0] for n in usual):
        return min(began)[2]
    if repository.ask("config", "--bool", "core.bare") == "true":
        target = repository.ask(f"--git-dir={repository.common_dir}", "symbolic-ref", "HEAD")
        if target and (name := target.removeprefix("refs/heads/")) in refs.local:
            return name
    return usual[0] if usual else None
