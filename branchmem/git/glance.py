"""Reads where a folder stands from git's own files, for capture, which has no time for a process.

Only the common layout is read this way. Anything else is left to git.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from branchmem.git.runner import Folder

# Seconds. The agent waits while its hook does.
_PATIENCE = 1.0


def find_top(cwd: Folder) -> str | None:
    """The top of the worktree, or the bare repository, that holds a folder."""
    ceilings = os.environ.get("GIT_CEILING_DIRECTORIES", "").split(os.pathsep)
    try:
        folder = os.path.realpath(cwd)
    except (OSError, ValueError):
        return None
    while not (_is_git_folder(folder) or _has_dot_git(folder)):
        parent = os.path.dirname(folder)
        if parent == folder or parent in ceilings:
            return None
        folder = parent
    return folder


def common_folder(top: str) -> str:
    """The git folder that all worktrees of one clone share."""
    own = _git_folder(top)
    return os.path.realpath(os.path.join(own, _read(own, "commondir")))


def glance_at_head(top: str, patience: float = _PATIENCE) -> tuple[str | None, str | None]:
    """HEAD's branch and commit. A repository that cannot be read is a GitError."""
    head = _read(_git_folder(top), "HEAD")
    if _is_id(head):
        return None, head
    if head.startswith("ref: refs/heads/"):
        ref, common = head.removeprefix("ref: "), common_folder(top)
        # A loose ref outranks a packed one, even when it is damaged or being replaced.
        is_loose = os.path.isfile(os.path.join(common, ref))
        commit = _read(common, ref) if is_loose else _packed(common, ref)
        if _is_id(commit):
            return ref.removeprefix("refs/heads/"), commit

    from branchmem.git.head import NOWHERE, read_head

    return read_head(top, patience) or NOWHERE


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
