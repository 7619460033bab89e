"""Says in which checkout, and at which commit, an event is made."""

from __future__ import annotations

import os

from branchmem.core.errors import GitError
from branchmem.git.glance import common_folder, find_top, glance_at_head

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from branchmem.capture.spool import Event


def locate(folder: str, *, detect: bool = True) -> Event:
    """The fields that place an event. `repository` finds the project once a worktree is gone."""
    top = find_top(folder)
    place: Event = {
        "worktree": top,
        "repository": top and common_folder(top),
        "branch": None,
        "commit_sha": None,
        "git_failed": False,
    }
    if top and detect:
        try:
            place["branch"], place["commit_sha"] = glance_at_head(top)
        except GitError:
            place["git_failed"] = True
    return place


def project_folder(folder: str) -> str:
    """What all of a clone's worktrees and subfolders have in common. Outside git, the folder."""
    top = find_top(folder)
    return common_folder(top) if top else os.path.realpath(folder)


def top_of(event: Event) -> str:
    """The worktree that an event was made in. Outside git, its folder."""
    return str(event.get("worktree") or event["cwd"])


def is_within(event: Event, folders: Iterable[str]) -> bool:
    """Whether an event was made in one of these project folders."""
    own = event.get("repository") or event["cwd"]
    return any(own == folder or is_under(own, folder) for folder in folders)


def is_under(path: str, folder: str) -> bool:
    return path.startswith(os.path.join(folder, ""))
