"""Reads the commits that were lately made in a worktree: when, on which branch, with what."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from branchmem.core.records import COMMIT_ID
from branchmem.git.commits import read_each
from branchmem.git.reflog import Kind, read_reflogs
from branchmem.git.repository import Repository

_MOST = 500  # commits of a reflog, from the newest


class Made(NamedTuple):
    """The making of a commit."""

    sha: str
    # It was made between these two times.
    earliest: float
    latest: float
    # The branch that HEAD next left, or "" for a detached HEAD. None if it has not left since.
    left: str | None = None
    amends: str | None = None


class Recent(NamedTuple):
    commits: list[Made]  # oldest first
    last_stash: float
    is_logged: bool


def read_recent(repository: Repository, heads: Iterable[str]) -> Recent:
    """What a worktree's reflog says was made there. Without a reflog, `heads` stand in for it."""
    logs = read_reflogs(repository, ["HEAD", "refs/stash"])
    log = logs["HEAD"] if repository.top else []
    made: list[Made] = []
    left = None
    for index, entry in reversed(list(enumerate(log))):
        if entry.kind is Kind.CHECKOUT:
            left = "" if COMMIT_ID.fullmatch(entry.source) else entry.source
        elif entry.makes_commit and len(made) < _MOST:
            amends = log[index - 1].commit if index and entry.kind is Kind.AMEND else None
            made.append(
                Made(entry.commit, *_when(repository, entry.commit, entry.time), left, amends)
            )
    if not log:
        found = read_each(repository, list(dict.fromkeys(heads))).values()
        made = [Made(c.sha, *_when(repository, c.sha, c.committed)) for c in found][::-1]
    stashes = (_when(repository, entry.commit, entry.time)[1] for entry in logs["refs/stash"][-1:])
    return Recent(made[::-1], max(stashes, default=0), bool(log))


def subjects_and_files(
    repository: Repository, commits: Iterable[Made]
) -> dict[str, tuple[str, list[str]]]:
    """Each commit's subject, and the files that it changed or amended. A merge has none."""
    if not (lines := [f"{made.sha} {made.amends or ''}".strip() for made in commits]):
        return {}
    options = ("-r", "-z", "--root", "--always", "--name-only", "--no-renames")
    output = repository.git("diff-tree", "--stdin", *options, "--format=%x00%x00%H %s", stdin=lines)
    found = {}
    for record in filter(None, output.split("\0\0")):
        header, *paths = record.lstrip("\0").split("\0")
        sha, _, subject = header.partition(" ")
        found[sha] = subject, [path for raw in paths if (path := raw.removeprefix("\n"))]
    return found


def _when(repository: Repository, sha: str, second: int) -> tuple[float, float]:
    """Git records whole seconds, and may be given any date. A loose object's file is exact."""
    try:
        written = (repository.common_dir / "objects" / sha[:2] / sha[2:]).stat().st_mtime
    except OSError:
        return second, second + 1
    return written, written
