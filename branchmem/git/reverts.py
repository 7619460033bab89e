"""Finds the commits whose messages say that they revert others, and the commits they undo."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from branchmem.git import runner
from branchmem.git.commits import list_commits, read_each
from branchmem.git.pull_requests import landing_of
from branchmem.git.repository import Repository

# Each revert, with the commits that it undoes.
Reverts = Mapping[str, Sequence[str]]

_FORMAT = ("--no-commit-header", "--format=%x00%m%H%n%B")
_COMMIT = re.compile(
    r"^[ *]*This reverts\s+commit\s+([0-9a-f]{7,64})\b"
    r"(?:[^\0]{0,300}?reversing\s+changes\s+made\s+to\s+([0-9a-f]{7,64})\b)?",
    re.MULTILINE,
)
# What GitHub's Revert button leaves, in the message of a merge and of a squash.
_PULL_REQUEST = re.compile(
    r"^Reverts [\w.-]+/[\w.-]+#(\d+)|\ARevert \".*\(#(\d+)\)\"", re.MULTILINE
)
_NEARBY = 0.3  # seconds


def newest_reverts(repository: Repository, head: str, among: int) -> Reverts:
    """The reverts among the newest commits of `head`."""
    output = repository.git("rev-list", *_FORMAT, f"--max-count={among}", head, "--")
    return _resolve(repository, {sha: message for _, sha, message in _records(output)})


def follow_reverts(repository: Repository, known: Reverts, old: str, new: str) -> Reverts:
    """Those of `new`, given those of `old`. A GitError if `old` is gone, or far away."""
    walk = ("rev-list", *_FORMAT, "--left-right", "--grep=evert", f"{old}...{new}", "--")
    records = list(_records(runner.git(repository.folder, *walk, timeout=_NEARBY)))
    left = {sha for side, sha, _ in records if side == "<"}
    added = _resolve(repository, {sha: message for _, sha, message in records if sha not in left})
    return {sha: undone for sha, undone in known.items() if sha not in left} | dict(added)


def still_undone(reverts: Reverts) -> dict[str, str]:
    """Each undone commit with its revert, unless that was reverted in turn."""
    undoers: dict[str, list[str]] = {}
    for revert, undone in reverts.items():
        for sha in undone:
            undoers.setdefault(sha, []).append(revert)

    def standing_revert(sha: str) -> str | None:
        return next((r for r in undoers.get(sha, ()) if not standing_revert(r)), None)

    return {sha: standing for sha in undoers if (standing := standing_revert(sha))}


def _records(output: str) -> Iterator[tuple[str, str, str]]:
    for record in output.split("\0"):
        if "This reverts" in record or "Revert" in record:
            marked, _, message = record.partition("\n")
            yield marked[0], marked[1:], message


def _resolve(repository: Repository, messages: Mapping[str, str]) -> Reverts:
    found = {sha: _undone_by(repository, sha, message) for sha, message in messages.items()}
    return {sha: undone for sha, undone in found.items() if undone}


def _undone_by(repository: Repository, revert: str, message: str) -> list[str]:
    """Git is asked again only for the rarer wordings, and once in the life of a revert."""
    undone = []
    for named, mainline in _COMMIT.findall(message):
        if mainline:
            undone += list_commits(repository, [named], [mainline])
        elif len(named) < len(revert):
            undone += read_each(repository, [named])
        else:
            undone.append(named)
    if not undone and (request := _PULL_REQUEST.search(message)):
        landing = landing_of(repository, request[1] or request[2], revert)
        if landing and landing != revert:  # a squash, or a merge and all that it brought
            return list_commits(repository, [landing], [f"{landing}^"])
    return undone
