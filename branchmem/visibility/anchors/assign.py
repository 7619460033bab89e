"""Gives a new observation its anchor: HEAD's commit, or pending work that a commit will carry."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime, timezone
from functools import lru_cache
from typing import NamedTuple

from branchmem.core.anchors import Anchor, Origin, State
from branchmem.core.edits import Edit, line_hashes
from branchmem.core.paths import is_inside
from branchmem.core.records import COMMIT_ID, Draft
from branchmem.git import worktree
from branchmem.git.commits import list_commits
from branchmem.git.head import NOWHERE, BranchInfo, read_head
from branchmem.git.jujutsu import read_jujutsu
from branchmem.git.objects import read_blobs
from branchmem.git.reflog import Entry, Kind, branch_logs
from branchmem.git.refs import Refs, default_branch, read_refs
from branchmem.git.repository import Repository

_BIRTHS = (Kind.CREATED, Kind.FETCHED)


class _Head(NamedTuple):
    """What anchoring has to know of a HEAD."""

    at: BranchInfo
    # The branch that HEAD is on or, during a rebase, will return to.
    line: str | None
    has_own_commit: bool
    # The length of its reflog, where that is known.
    position: int | None = None


def anchor_now(draft: Draft, repository: Repository, clone: str) -> Draft:
    """The draft with its branch, commit and anchor, for work that was done at HEAD just now."""
    head = _head_now(repository)
    edits = worktree.uncommitted_edits(repository, [*filter(is_inside, draft.files_modified)])
    return replace(
        draft, anchor=_anchor(draft, head, edits, repository, clone), **head.at._asdict()
    )


def anchor_captured(
    draft: Draft, edits: Mapping[str, Edit], repository: Repository, clone: str
) -> Draft:
    """The draft with its anchor. It has the branch, commit and time at which `edits` were new."""
    is_unborn = draft.branch is not None and draft.commit_sha is None
    if not is_unborn and not COMMIT_ID.fullmatch(draft.commit_sha or ""):
        return draft
    paths = set(filter(is_inside, edits))
    edits = {path: edits[path] for path in paths - worktree.ignored(repository, paths)}
    edits = _against_commit(edits, draft.commit_sha, repository)
    head = _head_at(repository, BranchInfo(draft.branch, draft.commit_sha))
    return replace(draft, anchor=_anchor(draft, head, edits, repository, clone))


def _against_commit(
    edits: Mapping[str, Edit], commit: str | None, repository: Repository
) -> dict[str, Edit]:
    """The edits as a commit will show them, to which taking back uncommitted lines is no change.

    Such an edit has no lines to be known by. If it leaves its file as committed, it is none at all.
    """
    found = dict(edits)
    blobs = read_blobs(repository, (f"{commit}:{path}" for path in edits if commit))
    for path, edit in edits.items():
        before = worktree.as_text(blobs.get(f"{commit}:{path}", b"\0"))
        if before is None or not edit.substance or not repository.top:
            continue
        lines = line_hashes(before)
        if not edit.added and edit.removed & lines:
            found[path] = edit._replace(removed=edit.removed & lines)
        elif edit.added <= lines and not edit.removed & lines:
            after = worktree.read_text(repository.top / path)
            if after is None or (change := Edit.to_search(before, after)) == Edit():
                del found[path]
            elif not edit.found_in(change):
                found[path] = Edit()
    return found


def origin_now(repository: Repository, clone: str) -> Origin:
    """The origin of an edit that is made now."""
    return _origin(_head_now(repository), datetime.now(timezone.utc), repository, clone)


def _anchor(
    draft: Draft, head: _Head, edits: Mapping[str, Edit], repository: Repository, clone: str
) -> Anchor | None:
    commit = head.at.commit_sha
    if head.has_own_commit and commit is None:  # the repository has not begun
        return None
    if head.has_own_commit and not edits:
        return Anchor(State.COMMITTED, commit)
    assert draft.created_at is not None
    name, _, email = (draft.author or "").rpartition("<")
    origin = replace(
        _origin(head, draft.created_at, repository, clone),
        name=name.strip() or None,
        email=email.rstrip(">") or None,
        edits={path: edit.sample() for path, edit in edits.items()},
    )
    return Anchor(State.PENDING, commit, origin)


def _origin(head: _Head, time: datetime, repository: Repository, clone: str) -> Origin:
    jujutsu = read_jujutsu(repository)
    # By the time that a turn is stored, jj may have gone on to another change.
    change = jujutsu and jujutsu.working_copy
    return Origin(
        clone=clone,
        worktree=repository.worktree_id,
        branch=head.line,
        base=head.at.commit_sha,
        time=int(time.timestamp()),
        millisecond=time.microsecond // 1000,
        position=head.position,
        created=repository.created,
        refs=repository.signature().digest[:12] if head.position else None,
        change_id=change.change_id if change and head.at.commit_sha in change.parents else None,
    )


def _head_now(repository: Repository) -> _Head:
    """Asks git only when a ref has moved since the last time."""
    signature = repository.signature()
    return _read_head(repository, signature.digest if signature.settled else object())


@lru_cache(maxsize=16)
def _read_head(repository: Repository, _state_of_refs: object) -> _Head:
    at = read_head(repository.folder) or NOWHERE
    position = repository.ask("rev-list", "--walk-reflogs", "--count", "HEAD")
    return _head_at(repository, at)._replace(position=int(position or 0) or None)


def _head_at(repository: Repository, at: BranchInfo) -> _Head:
    line = at.branch or repository.rebasing()
    if at.commit_sha is None:
        return _Head(at, line, at.branch is None or not _is_orphan(repository, at.branch))
    is_own = line == at.branch and _has_own_commit(repository, at.branch, at.commit_sha)
    return _Head(at, line, is_own)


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
        default = default_branch(repository, refs)
        if branch == default.name or _is_from_remote(branch, log, refs):
            return True
        if any(entry.commit == commit and entry.kind is Kind.FAST_FORWARD for entry in log):
            # As on a long-lived branch, which only ever pulls what others have merged into it.
            pushed = [refs.remote[name] for name in refs.namesakes(branch)]
            landed = filter(None, (default.local_tip, default.remote_tip))
            if not _is_new(repository, commit, pushed) and _is_new(repository, commit, landed):
                return True
        if log and log[0].kind in _BIRTHS and not any(entry.makes_commit for entry in log):
            return False  # even if the branch that it was made from is gone by now
    namesakes = refs.namesakes(branch or "")
    others = [tip for name, tip in refs.local.items() if name != branch]
    others += [tip for name, tip in refs.remote.items() if name not in namesakes]
    return _is_new(repository, commit, others)


def _is_new(repository: Repository, commit: str, tips: Iterable[str]) -> bool:
    """True if the commit is in the history of none of `tips`."""
    return bool(list_commits(repository, [commit], tips, "--max-count=1"))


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
