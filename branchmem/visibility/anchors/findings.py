"""Finds what became of each pending finding, which has no lines to be known by.

The first commit on its line of work carries it. If that line vanishes without one, it falls back.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from branchmem.core.anchors import Anchor, Origin, State
from branchmem.visibility.anchors.line_of_work import (
    LineOfWork,
    commit_in_copy,
    first_commits,
    line_of,
    pushed_commit,
)
from branchmem.visibility.history import History


class Finding(NamedTuple):
    """An anchor as it was stored, its line of work, and the commits that may carry it."""

    anchor: Anchor
    line: LineOfWork
    commits: Sequence[str]
    is_certain: bool


def follow_findings(
    pending: Iterable[tuple[Anchor, Origin]], clone: str, history: History
) -> list[Finding]:
    """This clone's findings, and those of other clones that a commit here is known to carry."""
    found = []
    for anchor, origin in pending:
        if origin.clone == clone:
            line = line_of(origin, history) if anchor.state is State.PENDING else LineOfWork()
            commits = line.commits[:1] or first_commits(origin, line, history)
            is_doubted = anchor.state is State.IN_DOUBT or (line.commits and line.is_by_child)
            found.append(Finding(anchor, line, commits, len(commits) == 1 and not is_doubted))
        elif commit := commit_in_copy(origin, history) or pushed_commit(origin, history):
            found.append(Finding(anchor, LineOfWork(), [commit], is_certain=True))
    return found


def concluded(finding: Finding, landed: Container[str]) -> Anchor:
    """The anchor as it is to be stored. `landed` has the commits that the default branch holds."""
    anchor, line, commits, is_certain = finding
    # Once every commit that may have carried it has landed, it matters little which did.
    if commits and (is_certain or all(commit in landed for commit in commits)):
        return anchor.carried_by(commits[-1])
    if anchor.state is State.PENDING and line.has_vanished:
        return anchor._replace(state=State.IN_DOUBT if commits else State.FALLEN_BACK)
    # The commit that it started from may be an aborted rebase's, and not the branch's.
    return anchor._replace(commit=line.returned_to) if line.returned_to and not commits else anchor
