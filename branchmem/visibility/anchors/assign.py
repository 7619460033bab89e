"""Gives a new observation its anchor, branch, commit and author."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from branchmem.core.anchors import Anchor, Origin, State
from branchmem.core.edits import Edit
from branchmem.core.records import Draft
from branchmem.git.commits import list_commits
from branchmem.git.head import NOWHERE, BranchInfo, read_head
from branchmem.git.reflog import Entry, Kind, branch_logs
from branchmem.git.refs import Refs, default_branch, read_refs
from branchmem.git.repository import Repository

_BIRTHS = (Kind.CREATED, Kind.FETCHED)


class Footing(NamedTuple):
    """What anchoring has to know of a HEAD."""

    head: BranchInfo
    # The branch that HEAD is on or, during a rebase, will return to.
    line: str | None
    has_own_commit: bool
    position: int | None


def footing_now(repository: Repository) -> Footing:
    """Asks git only when a ref has moved since the last time."""
    signature = repository.signature()
    return _footing_now(repository, signature.digest if signature.settled else object())


@lru_cache(maxsize=16)
def _footing_now(repository: Repository, _state_of_refs: object) -> Footing:
    head = read_head(repository.folder) or NOWHERE
    position = repository.ask("rev-list", "--walk-reflogs", "--count", "HEAD")
    return footing_at(repository, head)._replace(position=int(position or 0) or None)


def footing_at(repository: Repository, head: BranchInfo) -> Footing:
    """For a HEAD that was captured earlier."""
    line = head.branch or repository.rebasing()
    if head.commit_sha is None:
        is_own = head.branch is None or not _is_orphan(repository, head.branch)
    else:
        is_own = line == head.branch and _has_own_commit(repository, head.branch, head.commit_sha)
    return Footing(head, line, is_own, None)


def anchor_for(
    draft: Draft, footing: Footing, edits: Mapping[str, Edit], clone: str, worktree: str
) -> Anchor | None:
    commit = footing.head.commit_sha
    if footing.has_own_commit and commit is None:  # rule 1: the repository has not begun
        return None
    if footing.has_own_commit and not edits:
        return Anchor(State.COMMITTED, commit)
    assert draft.created_at is not None
    origin = Origin(
        clone=clone,
        worktree=worktree,
        branch=footing.line,
        base=commit,
        time=int(draft.created_at.timestamp()),
        millisecond=draft.created_at.microsecond // 1000,
        position=footing.position,
        email=draft.author.rpartition("<")[2].rstrip(">") if draft.author else None,
        edits={path: edit.sample() for path, edit in edits.items()},
    )
    return Anchor(State.AHEAD, commit, origin)


def _is_orphan(repository: Repository, branch: str) -> bool:
    """Whether a branch without a commit begins a second history, and not the repository's."""
    refs = read_refs(repository)
    return bool(refs.local.keys() - {branch}) and branch != default_branch(repository, refs).name


def _has_own_commit(repository: Repository, branch: str | None, commit: str) -> bool:
    if branch is None and not repository.is_linked:
        return True
    refs = read_refs(repository)
    if branch is not None:
        log = _since_copied(branch_logs(repository, [branch])[branch])
        if any(_made_here(entry, commit) for entry in log):
            return True
        if branch == default_branch(repository, refs).name or _is_from_remote(branch, log, refs):
            return True
        if log and log[0].kind in _BIRTHS and not any(entry.makes_commit for entry in log):
            return False  # even if the branch that it was made from is gone by now
    namesakes = refs.namesakes(branch or "")
    others = [tip for name, tip in refs.local.items() if name != branch]
    others += [tip for name, tip in refs.remote.items() if name not in namesakes]
    return bool(list_commits(repository, [commit], others, "--max-count=1"))


def _since_copied(log: list[Entry]) -> list[Entry]:
    """A branch's own entries: `git branch -c` copies the original's too."""
    return log[max((n for n, entry in enumerate(log) if entry.kind is Kind.COPIED), default=0) :]


def _made_here(entry: Entry, commit: str) -> bool:
    is_rebased = entry.kind is Kind.REBASED and entry.source != commit
    return entry.commit == commit and (entry.makes_commit or is_rebased)


def _is_from_remote(branch: str, log: list[Entry], refs: Refs) -> bool:
    """True if the branch was checked out from its remote namesake, or from a pull request."""
    if starts := [entry.source for entry in log if entry.kind is Kind.CREATED]:
        return starts[-1] in refs.namesakes(branch)
    first = log[0].kind if log else None
    is_fetched = first is Kind.FETCHED and bool(refs.namesakes(branch))
    return is_fetched or first in (Kind.FETCHED_REQUEST, Kind.CLONED)
