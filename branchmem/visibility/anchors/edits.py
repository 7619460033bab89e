"""Finds what became of each uncommitted edit: is it in the files here, carried, or dropped?"""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import pairwise

from branchmem.core import limits
from branchmem.core.anchors import CARRIED, Anchor, Link, Origin, State
from branchmem.git.ancestry import ancestors
from branchmem.git.reflog import Kind
from branchmem.visibility.anchors import matching
from branchmem.visibility.anchors.assign import origin_now
from branchmem.visibility.anchors.copies import find_copies
from branchmem.visibility.anchors.own_worktree import (
    Holder,
    OwnWorktree,
    Uncommitted,
    read_own_worktrees,
)
from branchmem.visibility.changes import Commits, Worktrees
from branchmem.visibility.history import History

Pending = Sequence[tuple[Anchor, Origin]]


@dataclass
class Edited:
    """What became of the anchors of edits."""

    # Those that have a new state, and new links from work to the commits that carry it.
    changed: list[Anchor] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    # The ids of those that the files of this checkout have.
    held: set[int] = field(default_factory=set)
    # The work that need only be looked for in new commits from now on.
    compared: set[str] = field(default_factory=set)


def find_edits(
    pending: Pending,
    links: Iterable[Link],
    compared: Set[str],
    clone: str,
    history: History,
    worktrees: Worktrees,
) -> Edited:
    """Only an edit's own clone changes its state. Any clone may link it to a commit that has it."""
    commits = Commits(history.repository, history.diffs)
    origins = [origin for _, origin in pending if not origin.undoes]
    copies = find_copies(origins, compared, clone, history, commits)
    carriers = {link.old: link.new for link in links if link.kind == CARRIED}
    carriers |= {work: shas[0] for work, shas in copies.items()}
    copied_here = _copied_here(pending, clone, history, worktrees)
    origins_by_id = {a.id: o for a, o in pending if o.clone == clone and a.state is State.PENDING}
    own_worktrees = read_own_worktrees(origins_by_id, history, commits)

    found = Edited()
    for anchor, origin in pending:
        is_own, is_copied_here = origin.clone == clone, anchor.id in copied_here
        began_here = is_own and origin.worktree == history.repository.worktree_id
        is_wanted = began_here or is_copied_here or origin.work_id in carriers
        holder, is_gone = _look_in_own_worktree(
            own_worktrees.get(anchor.id), worktrees, is_wanted=is_wanted
        )
        carrier = holder or (carriers.get(origin.work_id) if is_own else None)
        if isinstance(carrier, str):
            found.changed.append(anchor.carried_by(carrier))
            found.links += [Link(origin.undoes, carrier, "recommit")] if origin.undoes else []
            continue
        if is_gone and not is_copied_here:
            found.changed.append(anchor._replace(state=State.THROWN_AWAY))
        elif began_here and is_copied_here and anchor.state is State.THROWN_AWAY:
            found.changed.append(anchor._replace(state=State.PENDING))

        # While its own worktree has a short edit, the same one elsewhere is another's.
        is_distinctive = matching.is_distinctive(origin.edits)
        is_in_files = holder is Uncommitted.IN_FILES
        may_have_moved = is_distinctive or not is_in_files
        new = copies.get(origin.work_id, [])
        if may_have_moved or not new:
            found.links += [Link(origin.work_id, sha, CARRIED) for sha in new]
            found.compared.add(origin.work_id)
        has_moved_here = is_copied_here and may_have_moved and (is_own or is_distinctive)
        if has_moved_here or (began_here and is_in_files):
            found.held.add(anchor.id)
    return found


def _copied_here(pending: Pending, clone: str, history: History, worktrees: Worktrees) -> set[int]:
    """The ids of the anchors, ours or the newest others, of which the files here have a copy."""
    here = history.repository.worktree_id
    watched, paths = {}, set[str]()
    for anchor, origin in sorted(pending, key=lambda each: -each[1].recorded):
        if (origin.clone, origin.worktree, anchor.state) == (clone, here, State.PENDING):
            watched[anchor.id] = origin.edits
        elif len(paths) < limits.EDITED_FILES and (
            origin.clone == clone
            or ((head := history.reflogs.head_of(here)) and origin.base == head.commit_sha)
        ):
            watched[anchor.id] = origin.edits
            paths.update(origin.edits)
    change = worktrees.here.change({path for edits in watched.values() for path in edits})
    return {id_ for id_, edits in watched.items() if matching.is_copy(edits, change)}


def _look_in_own_worktree(
    own: OwnWorktree | None, worktrees: Worktrees, *, is_wanted: bool
) -> tuple[Holder | None, bool]:
    """Where an edit is in its own worktree, and whether it is known to be gone from there.

    Unless the answer `is_wanted`, another worktree's files are read only once it has committed.
    """
    if own is None:
        return None, False
    is_removed = own.origin.worktree not in own.history.reflogs.worktrees
    if not (is_wanted or is_removed or own.made):
        return None, False
    files = worktrees.files(own.origin.worktree)
    holder = own.holder(files)
    # A rebase or a merge may have put it aside.
    return holder, not (holder or (files and files.repository.is_mid_operation))


def undone_by_reset(
    known: Set[str | None], clone: str, history: History, worktrees: Worktrees
) -> list[Anchor]:
    """New anchors for the commits, but for the `known`, that a reset has just turned into edits.

    The reflog does not tell `git reset HEAD~1` from `--hard`, and the files tell only for now.
    """
    repository, unmerged = history.repository, history.unmerged
    log = history.reflogs.head_logs.get(repository.worktree_id, [])
    undone: set[str] = set()
    for entry, before in pairwise(reversed(log)):
        if entry.kind is Kind.RESET:
            undone |= ancestors(unmerged, [before.commit]) - ancestors(unmerged, [entry.commit])
        elif entry.kind is not Kind.CHECKOUT:
            break
    if not (undone := undone.difference(known)):
        return []
    undone -= ancestors(unmerged, [log[-1].commit])
    candidates = [unmerged[sha] for sha in sorted(undone) if len(unmerged[sha].parents) == 1]
    commits = Commits(repository, history.diffs)
    paths = commits.paths(candidates[: limits.FIRST_COMMITS])
    change = worktrees.here.change(
        {p for its in paths.values() for p in its[: limits.EDITED_FILES]}
    )
    edits = commits.to_store([commit for commit, its in paths.items() if change.keys() & its])
    if not any(matching.is_enough(matching.found_lines(e, change), e) for e in edits.values()):
        return []
    now = origin_now(repository, clone)
    # Until they are stored, they have ids that no stored anchor has.
    return [
        Anchor(State.PENDING, now.base, replace(now, edits=each, undoes=sha), -number)
        for number, (sha, each) in enumerate(edits.items(), 1)
    ]
