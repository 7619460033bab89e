"""Looks for an edit away from the worktree where it was made, where only a copy of it counts."""

from __future__ import annotations

from collections.abc import Sequence, Set

from branchmem.core import limits
from branchmem.core.anchors import Origin
from branchmem.git.commits import Commit, names_of
from branchmem.visibility.anchors import matching
from branchmem.visibility.anchors.matching import Edits
from branchmem.visibility.anchors.own_worktree import is_later
from branchmem.visibility.changes import Commits
from branchmem.visibility.history import History


def find_copies(
    origins: Sequence[Origin], compared: Set[str], clone: str, history: History, commits: Commits
) -> dict[str, list[str]]:
    """By work id, the commits on any branch that have a copy of the edit, oldest first.

    Work that was `compared` before is looked for in new commits only.
    """
    by_path: dict[str, dict[str, Origin]] = {}
    for origin in origins:
        for path in origin.edits:
            by_path.setdefault(path, {})[origin.work_id] = origin
    times = [origin.time for origin in origins if origin.work_id not in compared]
    shas = (history.new if origins else set()) | (history.since(min(times)) if times else set())
    candidates = sorted(
        (commit for sha in shas if len((commit := history.commits[sha]).parents) < 2),
        key=lambda commit: (commit.committed, commit.sha not in history.unmerged, commit.sha),
    )
    paths = commits.paths(candidates)
    # The oldest commit of a shallow clone stands for all that came before it.
    in_oldest = list(by_path) if history.repository.is_shallow else []
    pairs = {
        (commit, work): origin
        for commit in candidates
        for path in paths.get(commit, in_oldest)
        for work, origin in by_path.get(path, {}).items()
        if commit.sha in history.new or work not in compared
        if commit.committed >= origin.time - limits.CLOCK_SLACK or origin.base in commit.parents
    }
    changes = commits.changes([(commit, origin.edits) for (commit, _), origin in pairs.items()])
    found: dict[str, list[str]] = {}
    for ((commit, work), origin), change in zip(pairs.items(), changes, strict=True):
        slack = 0 if origin.clone == clone else limits.CLOCK_SLACK
        if _has_it(commit, change, origin, clone, history) and is_later(
            commit, origin, history, slack
        ):
            found.setdefault(work, []).append(commit.sha)
    return found


def _has_it(commit: Commit, change: Edits, origin: Origin, clone: str, history: History) -> bool:
    edits, is_made_here = origin.edits, commit.sha in history.reflogs.made
    if is_made_here and origin.clone != clone and history.repository.was_created(origin.created):
        # On a new laptop, or outside a container, the work goes on as it would have where it began.
        return matching.is_enough(matching.found_lines(edits, change), edits)
    if not matching.is_copy(edits, change):
        return False
    # Anyone may make a short edit, such as a version bump, so the commit must be its author's.
    if is_made_here:
        is_authors = origin.clone == clone
    else:
        author = f"{origin.name or ''} <{origin.email or ''}>"
        is_authors = bool(commit.parents) and commit.is_by(names_of(author))
    return is_authors or matching.is_distinctive(edits)
