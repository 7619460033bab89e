"""Settings from the environment, read at each use. An empty variable is an unset one.

Paths are plain strings here: the capture hook cannot afford to import pathlib.
"""

from __future__ import annotations

import os
import sys

from branchmem.core.errors import StoreError


def setting(name: str) -> str | None:
    """The value of BRANCHMEM_<name>."""
    return os.environ.get(f"BRANCHMEM_{name}", "").strip() or None


def home() -> str:
    """The folder for the default store, the spool and the caches. It may not exist yet."""
    chosen = setting("HOME") or os.path.join(_user_data_folder(), "branchmem")
    return os.path.abspath(os.path.expanduser(chosen))


def private_folder(*names: str) -> str:
    """The home, or a folder in it, made if need be and closed to other users."""
    folder = home()
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        for name in names:
            folder = os.path.join(folder, name)
            os.makedirs(folder, mode=0o700, exist_ok=True)
    except OSError as error:
        raise StoreError(
            f"cannot create {folder}: {error.strerror}; set BRANCHMEM_HOME to a writable folder"
        ) from error
    return folder


def _user_data_folder() -> str:
    if sys.platform == "win32":
        return os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
    if sys.platform == "darwin":
        return "~/Library/Application Support"
    return os.environ.get("XDG_DATA_HOME") or "~/.local/share"
