"""Asks git for the branch and commit of a folder."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from branchmem.core.errors import GitError
from branchmem.git.glance import find_top
from branchmem.git.runner import QUICK, attempt, decode, refusal

if TYPE_CHECKING:
    from branchmem.git.runner import Folder


class BranchInfo(NamedTuple):
    """Where HEAD is. A detached HEAD has no branch, and an unborn one no commit."""

    branch: str | None
    commit_sha: str | None


NOWHERE = BranchInfo(None, None)


def detect_current_branch(cwd: Folder = ".") -> BranchInfo:
    """HEAD's branch and commit, both None on any failure. Never raises and never prints."""
    try:
        head = read_head(cwd)
    except GitError:
        return NOWHERE
    return head if head and head.commit_sha else NOWHERE


def get_current_head(cwd: Folder = ".") -> str | None:
    """HEAD's full id, or None on any failure."""
    return detect_current_branch(cwd).commit_sha


def read_head(cwd: Folder, timeout: float = QUICK) -> BranchInfo | None:
    """HEAD, or None outside git. A repository that git cannot read is a GitError."""
    if not looks_like_repository(cwd):
        return None
    # The full name, because the short one is "heads/v2" when a tag is also called v2.
    result = attempt(
        cwd, "rev-parse", "HEAD^{commit}", "--symbolic-full-name", "HEAD", "--", timeout=timeout
    )
    if result.returncode == 0:
        commit, ref, *_ = decode(result.stdout).split("\n")
        return BranchInfo(_branch_of(ref), commit.strip())
    name = attempt(cwd, "symbolic-ref", "--quiet", "HEAD", timeout=timeout)
    target = attempt(cwd, "rev-parse", "--quiet", "--verify", "HEAD", timeout=timeout)
    if name.returncode == 0 and target.returncode == 1:
        return BranchInfo(_branch_of(decode(name.stdout)), None)
    raise refusal(cwd, result)


def looks_like_repository(cwd: Folder) -> bool:
    """Whether git would find something to read here.

    Git says "not a git repository" of a damaged one too, and may be missing, so we look ourselves.
    """
    return find_top(cwd) is not None


def _branch_of(ref: str) -> str | None:
    ref = ref.rstrip("\r\n")
    return ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None
