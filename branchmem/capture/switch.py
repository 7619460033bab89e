"""Switches capture off and on for a project. The hook reads this without the database."""

from __future__ import annotations

import json
import os

from branchmem.capture.places import is_within
from branchmem.core.errors import InputError
from branchmem.core.files import write_atomically
from branchmem.core.settings import home, private_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from branchmem.capture.spool import Event

_FILE = "capture-off.json"


def switched_off() -> dict[str, list[str]]:
    """The name of each project that is off, with the folders that it is known by."""
    path = os.path.join(home(), _FILE)
    try:
        with open(path, "rb") as file:
            return dict(json.load(file))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{path} is damaged; delete it, and run `branchmem capture off` again"
        ) from error


def is_off(event: Event) -> bool:
    return any(
        event.get("project") == name or is_within(event, folders)
        for name, folders in switched_off().items()
    )


def switch(project: str, folders: set[str], *, on: bool) -> None:
    """Switch capture for a project, which has these project folders on this machine."""
    # A project that was renamed since is still known by its folders.
    off = {
        name: known
        for name, known in switched_off().items()
        if name != project and folders.isdisjoint(known)
    }
    if not on:
        off[project] = sorted(folders)
    data = json.dumps(off, indent=2).encode()
    write_atomically(os.path.join(private_folder(), _FILE), data, durable=True)
