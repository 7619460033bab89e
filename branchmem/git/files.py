"""Lists the files of a commit, and the renames in its history."""

from __future__ import annotations

import re

from branchmem.git import runner
from branchmem.git.commits import list_commits
from branchmem.git.repository import Repository

_ENTRY = re.compile(r"\d+ \w+ ([0-9a-f]{10})[0-9a-f]*\t([^\0]*)\0")
_RENAME = re.compile(r"R\d+\0([^\0]*)\0([^\0]*)\0")


def tree_of(repository: Repository, commit: str) -> dict[str, str]:
    """The start of the object id of each file and folder. Empty if a partial clone lacks a tree."""
    result = runner.attempt(repository.folder, "ls-tree", "-r", "-t", "-z", commit)
    listing = "" if result.returncode else runner.decode(result.stdout)
    return {path: id_ for id_, path in _ENTRY.findall(listing)}


def renames(repository: Repository, head: str, since: str, most: int) -> list[tuple[str, str]]:
    """The old and new path of each rename in the `most` newest commits that `since` lacks."""
    commits = list_commits(repository, [head], [since] if since else [], f"--max-count={most}")
    diff = ("diff-tree", "--stdin", "-r", "-z", "--no-commit-id", "--name-status", "-l400")
    # A partial clone lacks the contents to compare, but still knows a file that did not change.
    for likeness in "-M", "-M100%":
        result = runner.attempt(
            repository.folder, *diff, likeness, "--diff-filter=R", stdin=commits
        )
        if result.returncode == 0:
            break
    return _RENAME.findall(runner.decode(result.stdout))
