"""Finds commits that were just undone by a reset which kept their changes in the files."""

from __future__ import annotations

from branchmem.core.edits import Likeness
from branchmem.git import worktree
from branchmem.git.ancestry import ancestors
from branchmem.git.diffs import Diffs
from branchmem.git.reflog import Kind
from branchmem.git.repository import Repository
from branchmem.visibility.history import History
from branchmem.visibility.reflogs import Reflogs


def uncommitted_again(
    repository: Repository, reflogs: Reflogs, history: History, diffs: Diffs
) -> set[str]:
    """After `git reset HEAD~1` the work is still here, where after `--hard` it is not."""
    log = reflogs.head_logs.get(repository.worktree_id, [])
    start = len(log)
    while start > 1 and log[start - 1].kind is Kind.RESET:
        start -= 1
    if start == len(log) or repository.top is None:
        return set()
    before, now = log[start - 1].commit, log[-1].commit
    undone = ancestors(history.unmerged, [before]) - ancestors(history.unmerged, [now])
    change = diffs.changes([(before, now)] if undone else []).get((before, now))
    if change is None:
        return set()
    edits = {path: edit for path, edit in change.edits.items() if edit.substance}
    kept = Likeness.of(edits, worktree.uncommitted_edits(repository, edits))
    return undone if 2 * kept.found > kept.size else set()
