"""Finds a folder's repository and its HEAD: in git's files where they are plain, else by git.

The capture hook has no time for a process, nor to import what starts one.
"""

from __future__ import annotations

import os
from collections import namedtuple

from branchmem.core.errors import GitError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from branchmem.git.runner import Folder

_HOOK_TIMEOUT = 1.0  # seconds: the agent waits while its hook does


class BranchInfo(namedtuple("BranchInfo", "branch commit_sha")):
    """Where HEAD is. A detached HEAD has no branch, and an unborn one no commit."""

    __slots__ = ()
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


def find_top(cwd: Folder) -> str | None:
    """The top of the worktree, or the bare repository, that holds a folder. None outside git.

    Git says "not a git repository" of a damaged one too, and may be missing, so we look ourselves.
    """
    ceilings = os.environ.get("GIT_CEILING_DIRECTORIES", "").split(os.pathsep)
    try:
        folder = os.path.realpath(cwd)
    except (OSError, ValueError):
        return None
    while not (_is_git_folder(folder) or _has_dot_git(folder)):
        parent = os.path.dirname(folder)
        if parent == folder or parent in ceilings or _stops_git(folder):
            return None
        folder = parent
    return folder


def common_folder(top: str) -> str:
    """The git folder that all worktrees of one clone share."""
    own = _git_folder(top)
    return os.path.realpath(os.path.join(own, _read(own, "commondir")))


def head_at(top: str, timeout: float = _HOOK_TIMEOUT) -> BranchInfo:
    """HEAD of the worktree at `top`, without git if possible. A damaged one is a GitError."""
    head = _read(_git_folder(top), "HEAD")
    if _is_id(head):
        return BranchInfo(None, head)
    if head.startswith("ref: refs/heads/"):
        ref, common = head.removeprefix("ref: "), common_folder(top)
        # A loose ref outranks a packed one, even when it is damaged or being replaced.
        is_loose = os.path.isfile(os.path.join(common, ref))
        commit = _read(common, ref) if is_loose else _packed(common, ref)
        if _is_id(commit):
            return BranchInfo(_branch_of(ref), commit)
    return read_head(top, timeout) or NOWHERE


def read_head(cwd: Folder, timeout: float | None = None) -> BranchInfo | None:
    """HEAD as git gives it, or None outside git. A repository that it refuses is a GitError."""
    if find_top(cwd) is None:
        return None

    from branchmem.git.runner import QUICK, attempt, decode, refusal

    timeout = timeout or QUICK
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


def _branch_of(ref: str) -> str | None:
    ref = ref.rstrip("\r\n")
    return ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None


def _stops_git(folder: str) -> bool:
    """True at a mount point, above which git looks for no repository unless it is told to."""
    crosses = os.environ.get("GIT_DISCOVERY_ACROSS_FILESYSTEM", "").lower()
    return os.path.ismount(folder) and crosses in ("", "0", "false", "no", "off")


def _git_folder(top: str) -> str:
    if _is_git_folder(top):
        return top
    return os.path.join(top, _read(top, ".git").removeprefix("gitdir: ") or ".git")


def _packed(common: str, ref: str) -> str:
    before, found, _ = f"{_read(common, 'packed-refs')}\n".partition(f" {ref}\n")
    return before.rpartition("\n")[2] if found else ""


def _read(folder: str, name: str) -> str:
    try:
        with open(os.path.join(folder, name), "rb") as file:
            return file.read().decode(errors="replace").strip()
    except (OSError, ValueError):
        return ""


def _is_id(text: str) -> bool:
    return len(text) in (40, 64) and not text.strip("0123456789abcdef")


def _has_dot_git(folder: str) -> bool:
    path = os.path.join(folder, ".git")
    try:
        return os.path.isfile(path) or bool({"HEAD", "objects"} & set(os.listdir(path)))
    except OSError:
        return os.path.lexists(path)


def _is_git_folder(folder: str) -> bool:
    return all(os.path.exists(os.path.join(folder, name)) for name in ("HEAD", "objects", "refs"))
