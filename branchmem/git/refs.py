"""Reads a clone's branches, and tells which is the default one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from branchmem.git.reflog import Entry, Kind, branch_logs
from branchmem.git.repository import Repository

_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")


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


class DefaultBranch(NamedTuple):
    """The branch that work lands on. A field is None where there is no such thing."""

    name: str | None = None
    local_tip: str | None = None
    # As in "origin/main".
    remote_name: str | None = None
    remote_tip: str | None = None

    @property
    def tip(self) -> str | None:
        """Its tip as teammates have it, or else as it is here."""
        return self.remote_tip or self.local_tip


def default_branch(
    repository: Repository, refs: Refs, logs: dict[str, list[Entry]] | None = None
) -> DefaultBranch:
    """Origin's HEAD, else the branch that the repository began on, else one with a usual name."""
    name = _default_name(repository, refs, logs)
    if name is None:
        return DefaultBranch()
    # Another remote, such as one to deploy to, may be far behind.
    others = [] if name in refs.local else refs.namesakes(name)
    remotes = (refs.remote_default, f"origin/{name}", f"upstream/{name}", *others)
    remote = next((each for each in remotes if each in refs.remote), None)
    return DefaultBranch(name, refs.local.get(name), remote, refs.remote.get(remote or ""))


def _default_name(
    repository: Repository, refs: Refs, logs: dict[str, list[Entry]] | None
) -> str | None:
    if refs.remote_default:
        return refs.remote_default.partition("/")[2]
    if logs is None:
        logs = branch_logs(repository, refs.local)
    usual = [name for name in _USUAL_DEFAULTS if name in refs.local or refs.namesakes(name)]
    began = [
        (log[0].time, name not in usual, name)
        for name, log in logs.items()
        if log and log[0].kind in (Kind.FIRST_COMMIT, Kind.CLONED)
    ]
    # Where the oldest entries have expired, an orphan branch such as gh-pages can look first.
    if began and not any(logs.get(n) and logs[n][0].time < min(began)[0] for n in usual):
        return min(began)[2]
    if repository.ask("config", "--bool", "core.bare") == "true":
        target = repository.ask(f"--git-dir={repository.common_dir}", "symbolic-ref", "HEAD")
        if target and (name := target.removeprefix("refs/heads/")) in refs.local:
            return name
    return usual[0] if usual else None
