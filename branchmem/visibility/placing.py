"""Completes a draft with where it was made: branch, commit, anchor, author and checkout."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timezone

from branchmem.core.anchors import Anchor, Origin, State
from branchmem.core.digests import digest
from branchmem.core.edits import Edit
from branchmem.core.paths import is_inside
from branchmem.core.records import COMMIT_ID, Draft
from branchmem.git import worktree
from branchmem.git.head import BranchInfo
from branchmem.git.refs import read_refs
from branchmem.visibility.anchoring import anchor_for, footing_at, footing_now
from branchmem.visibility.checkout import Checkout


def here(checkout: Checkout, draft: Draft) -> Draft:
    """For work that was done at HEAD just now."""
    draft, repository = _signed(checkout, draft), checkout.repository
    if repository is None:
        return draft
    footing = footing_now(repository)
    edits = worktree.uncommitted_edits(repository, [*filter(is_inside, draft.files_modified)])
    anchor = anchor_for(draft, footing, edits, checkout.clone_id, repository.worktree_id)
    return replace(draft, anchor=anchor, **footing.head._asdict())


def at(checkout: Checkout, draft: Draft, revision: str | None) -> Draft:
    """For a commit that the caller chose or, with None, for every branch."""
    draft = _signed(checkout, draft)
    if revision is None:
        return draft
    commit, branch = checkout.commit_id(revision), None
    if repository := checkout.repository:
        head = footing_now(repository).head
        if read_refs(repository).local.get(revision) == commit:
            branch = revision
        elif head.commit_sha == commit:
            branch = head.branch
    # The same words about two commits are two observations.
    return replace(draft, branch=branch, commit_sha=commit, checkout=digest(draft.checkout, commit))


def captured(
    checkout: Checkout, draft: Draft, edits: Mapping[str, Edit], *, git_failed: bool
) -> Draft:
    """For a draft with the branch, commit and time of its capture, when `edits` were new."""
    draft, repository = _signed(checkout, draft), checkout.repository
    if repository is None:
        return draft
    if git_failed:
        origin = Origin(checkout.clone_id, repository.worktree_id)
        return replace(draft, anchor=Anchor(State.UNPLACED, None, origin))
    is_unborn = draft.branch is not None and draft.commit_sha is None
    if not is_unborn and not COMMIT_ID.fullmatch(draft.commit_sha or ""):
        return draft
    edits = {path: edit for raw, edit in edits.items() for path in checkout.relative([raw])}
    inside = set(filter(is_inside, edits))
    edits = {path: edits[path] for path in inside - worktree.ignored(repository, inside)}
    footing = footing_at(repository, BranchInfo(draft.branch, draft.commit_sha))
    anchor = anchor_for(draft, footing, edits, checkout.clone_id, repository.worktree_id)
    return replace(draft, anchor=anchor)


def _signed(checkout: Checkout, draft: Draft) -> Draft:
    repository = checkout.repository
    return replace(
        draft,
        files_read=checkout.relative(draft.files_read),
        files_modified=checkout.relative(draft.files_modified),
        author=draft.author or checkout.author,
        checkout=digest(checkout.machine, repository.git_dir if repository else checkout.cwd),
        created_at=draft.created_at or datetime.now(timezone.utc),
    )
