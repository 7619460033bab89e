"""Gives a new observation its anchor: rule 2 decides whether it is ahead of a commit."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path, PurePosixPath

from branchmem.core.anchors import Anchor, Origin, State
from branchmem.core.edits import Edit
from branchmem.git.commits import list_commits
from branchmem.git.head import BranchInfo
from branchmem.git.refs import Entry, Refs, branch_logs, default_branch, read_refs
from branchmem.git.repository import Repository


def anchor_for(
    repository: Repository,
    clone: str,
    head: BranchInfo,
    edits: Mapping[str, Edit],
    author: str | None,
    *,
    moment: datetime,
    live: bool,
) -> Anchor | None:
    """The anchor of work done at `head`: just now if `live`, or else at `moment`."""
    if head.commit_sha is None:
        return None
    branch = head.branch or repository.rebasing()
    mid_rebase = branch != head.branch
    if not edits and not mid_rebase and _has_own_commit(repository, head):
        return Anchor(State.COMMITTED, head.commit_sha)

    position = repository.ask("rev-list", "--walk-reflogs", "--count", "HEAD") if live else None
    origin = Origin(
        clone=clone,
        worktree=repository.worktree_id,
        branch=branch,
        base=head.commit_sha,
        time=int(moment.timestamp()),
        position=int(position or 0) or None,
        email=author.rpartition("<")[2].rstrip(">") if author else None,
        edits={path: edit.sample() for path, edit in edits.items()},
    )
    return Anchor(State.AHEAD, head.commit_sha, origin)


def _has_own_commit(repository: Repository, head: BranchInfo) -> bool:
    branch, commit = head.branch, head.commit_sha or ""
    if branch is None and not repository.is_linked:
        return True
    refs = read_refs(repository)
    if branch is not None:
        log = branch_logs(repository, [branch])[branch]
        if any(_made_here(entry, commit) for entry in log):
            return True
        if branch == default_branch(repository, refs) or _is_from_remote(branch, log, refs):
            return True
    namesakes = refs.namesakes(branch or "")
    others = [tip for name, tip in refs.local.items() if name != branch]
    others += [tip for name, tip in refs.remote.items() if name not in namesakes]
    return bool(list_commits(repository, [commit], others, "--max-count=1"))


def _made_here(entry: Entry, commit: str) -> bool:
    step = entry.rebase_step
    replayed = step is not None and step[0] == "finish" and not step[1].endswith(commit)
    return entry.commit == commit and (entry.makes_commit or replayed)


def _is_from_remote(branch: str, log: list[Entry], refs: Refs) -> bool:
    start = next((entry.created_from for entry in reversed(log) if entry.created_from), None)
    if start:
        return start in refs.namesakes(branch)
    return bool(log) and log[0].message.startswith(("fetch", "clone"))


def relative_paths(paths: Iterable[str], cwd: Path, top: Path | None) -> list[str]:
    """Paths as git has them. One outside the checkout stays whole."""
    if isinstance(paths, str):
        paths = [paths]
    return [_relative(os.fspath(path), cwd, top or cwd) for path in paths if path]


def _relative(path: str, cwd: Path, top: Path) -> str:
    if "\0" in path:
        return path
    full = Path(os.path.normpath(cwd / path))
    # Agents name files from the top of the checkout, wherever they stand.
    from_top = Path(os.path.normpath(top / path))
    if cwd != top and not os.path.lexists(full) and os.path.lexists(from_top):
        full = from_top
    if not full.is_relative_to(top):
        full = Path(os.path.realpath(full.parent), full.name)
    return (full.relative_to(top) if full.is_relative_to(top) else full).as_posix()


def is_inside(path: str) -> bool:
    """Whether a path from `relative_paths` is in the checkout."""
    return not (os.path.isabs(path) or PurePosixPath(path).is_absolute() or "\0" in path)
