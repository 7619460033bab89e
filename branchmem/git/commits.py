"""Reads stretches of the commit graph, and walks them."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from branchmem.git import runner
from branchmem.git.repository import Repository

_FORMAT = "--format=%x00%H %P%n%ct %at%n%ae%n%B"
_PICKED = re.compile(r"^\(cherry picked from commit ([0-9a-f]{40,64})\)", re.MULTILINE)
_SQUASHED = re.compile(r"^commit ([0-9a-f]{40,64})\b", re.MULTILINE)
_STASH_SUBJECTS = ("index on ", "untracked files on ", "WIP on ", "On ")
_LONGEST_TIMESTAMP = 18  # digits


class Commit(NamedTuple):
    sha: str
    parents: tuple[str, ...]
    committed: int
    authored: int
    email: str
    # Of its subject. With the author and time, this is what a rebase or cherry-pick keeps.
    subject_hash: int
    # The commits that git's own wording in the message says were picked or squashed into it.
    sources: tuple[str, ...]

    @property
    def pair(self) -> tuple[str, str]:
        """What to diff for its own change. A root commit has none."""
        return self.sha, self.parents[0]

    @property
    def identity(self) -> str:
        return f"{self.authored} {self.subject_hash} {self.email}"


Graph = Mapping[str, Commit]


def read_commits(
    repository: Repository, tips: Collection[str], without: Iterable[str] = (), *options: str
) -> dict[str, Commit]:
    """The history of `tips` less that of `without`, newest first. Missing ones are passed over."""
    return {commit.sha: commit for commit, _ in _read(repository, tips, without, options)}


def read_each(repository: Repository, shas: Collection[str]) -> dict[str, Commit]:
    """Those of `shas` that this clone has."""
    return read_commits(repository, shas, (), "--no-walk=unsorted")


def list_commits(
    repository: Repository, tips: Collection[str], without: Iterable[str] = (), *options: str
) -> list[str]:
    """As `read_commits`, but the ids alone."""
    return rev_list(repository, tips, without, options).split()


def _read(
    repository: Repository, tips: Collection[str], without: Iterable[str], options: Iterable[str]
) -> Iterable[tuple[Commit, str]]:
    output = rev_list(repository, tips, without, (*options, _FORMAT, "--no-commit-header"))
    for record in output.split("\0")[1:]:
        ids, times, email, message = record.split("\n", 3)
        sha, *parents = ids.split()
        committed, authored = map(timestamp, times.split(" "))
        subject = zlib.crc32(message.partition("\n")[0].encode())
        sources = _PICKED.findall(message) if "(cherry picked" in message else []
        if "Squashed commit of the following:" in message:
            sources += _SQUASHED.findall(message)
        yield (
            Commit(sha, tuple(parents), committed, authored, email, subject, tuple(sources)),
            message,
        )


def timestamp(text: str) -> int:
    """Git takes any date, or none. One that a database could not hold counts as 0."""
    return int(text) if text.isdigit() and len(text) <= _LONGEST_TIMESTAMP else 0


def rev_list(
    repository: Repository, tips: Collection[str], without: Iterable[str], options: Iterable[str]
) -> str:
    """What git prints of the history of `tips`, less that of `without`."""
    if not tips:
        return ""
    revisions = [*tips, *(f"^{sha}" for sha in without)]
    return repository.git("rev-list", "--ignore-missing", *options, "--stdin", stdin=revisions)


def loose_commits(repository: Repository, written_since: float) -> list[str]:
    """Commits that no gc has packed yet.

    Removing a worktree and its branch deletes both reflogs, and these are all that is left.
    """
    written = []
    for folder in (repository.common_dir / "objects").glob("[0-9a-f][0-9a-f]"):
        try:
            if folder.stat().st_mtime >= written_since:
                written += [
                    folder.name + entry.name
                    for entry in os.scandir(folder)
                    if entry.name.isalnum() and entry.stat().st_mtime >= written_since
                ]
        except OSError:
            continue  # a gc is at work
    if not written:
        return []
    kinds = runner.attempt(repository.folder, "cat-file", "--batch-check", stdin=written).stdout
    shas = re.findall(r"^(\w+) commit ", runner.decode(kinds), re.MULTILINE)
    found = _read(repository, shas, (), ["--no-walk=unsorted"])
    return [commit.sha for commit, message in found if not message.startswith(_STASH_SUBJECTS)]


def closure(starts: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    """`starts`, and all that can be reached from them."""
    seen = set(starts)
    pending = list(seen)
    while pending:
        for other in neighbours(pending.pop()):
            if other not in seen:
                seen.add(other)
                pending.append(other)
    return seen


def ancestors(graph: Graph, tips: Iterable[str]) -> set[str]:
    """`tips` and their ancestors, as far as they are in `graph`."""
    starts = (sha for sha in tips if sha in graph)
    return closure(starts, lambda sha: (p for p in graph[sha].parents if p in graph))


def children_in(graph: Graph) -> dict[str, list[str]]:
    children: dict[str, list[str]] = {}
    for commit in graph.values():
        for parent in commit.parents:
            children.setdefault(parent, []).append(commit.sha)
    return children
