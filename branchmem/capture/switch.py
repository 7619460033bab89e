"""Switches capture off and on for a project, in a file that the hook reads without the database."""

from __future__ import annotations

import json
import os

from branchmem.core import settings
from branchmem.core.errors import InputError
from branchmem.core.files import is_under, write_atomically
from branchmem.git.head import common_folder, find_top

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from branchmem.capture.spool import Event
    from branchmem.checkout import Checkout

_FILE = "capture-off.json"


def project_folder(folder: str) -> str:
    """What all of a clone's worktrees and subfolders have in common. Outside git, the folder."""
    top = find_top(folder)
    return common_folder(top) if top else os.path.realpath(folder)


def is_within(event: Event, folders: Iterable[str]) -> bool:
    """Whether an event was made in one of these project folders.

    A repository is a project of its own, even if it lies in another's folder.
    """
    if event.get("repository"):
        return event["repository"] in folders
    return any(event["cwd"] == folder or is_under(event["cwd"], folder) for folder in folders)


def is_off(event: Event) -> bool:
    """Whether capture is off for this process, or for the project that an event was made in."""
    if not settings.flag("CAPTURE", default=True):
        return True
    off = switched_off()
    return event.get("project") in off or any(is_within(event, each) for each in off.values())


def switched_off() -> dict[str, list[str]]:
    """The name of each project that is off, with its project folders. It needs no database."""
    path = os.path.join(settings.home(), _FILE)
    try:
        with open(path, "rb") as file:
            return {name: [*map(os.fspath, known)] for name, known in dict(json.load(file)).items()}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged; delete it, and run `branchmem capture off` again"
        ) from error


def switch(checkout: Checkout, *, on: bool) -> str:
    """Switch capture for a checkout's project. Returns the project's name."""
    project = checkout.project_name or checkout.project().name
    folders = folders_of(checkout, project)
    off = {}
    for name, known in switched_off().items():
        # Under another name, these folders are from before a merge or a split.
        others = sorted(set(known) - folders)
        if name != project and (others or not known):
            off[name] = others
    above = [name for name in off if not checkout.project_name and _is_in(checkout, off[name])]
    if on and above:
        raise InputError(
            f"capture is off for {above[0]}, whose folder holds this one; switch it on there"
        )
    _save(off if on else off | {project: sorted(folders)})
    return project


def rename(project: str, new_name: str) -> None:
    """Keep a project off under its new name."""
    if project in (off := switched_off()):
        _save({new_name if name == project else name: known for name, known in off.items()})


def is_off_in(checkout: Checkout, project: str) -> bool:
    """True if capture is off for a project, or for the folder of its checkout."""
    off = switched_off()
    if not off or checkout.project_name or project in off:
        return project in off
    return any(_is_in(checkout, folders) for folders in off.values())


def folders_of(checkout: Checkout, project: str) -> set[str]:
    """The folders by which the hook knows a project on this machine: see `project_folder`."""
    from branchmem import projects

    folders = set() if checkout.project_name else {project_folder(str(checkout.cwd))}
    for known in projects.summaries(checkout.database):
        for clone in known.paths if known.name == project else ():
            # A clone that is gone must not be taken for the repository that it lay in.
            dot_git = os.path.join(clone, ".git")
            folders |= {project_folder(clone)} if os.path.exists(dot_git) else {clone, dot_git}
    return folders


def _is_in(checkout: Checkout, folders: list[str]) -> bool:
    repository = checkout.repository and project_folder(str(checkout.cwd))
    return is_within({"cwd": str(checkout.cwd), "repository": repository}, folders)


def _save(off: dict[str, list[str]]) -> None:
    data = json.dumps(off, indent=2).encode()
    write_atomically(os.path.join(settings.private_folder(), _FILE), data, durable=True)
