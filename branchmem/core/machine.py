"""Tells this home from a teammate's, whose paths and branch names may well be the same."""

from __future__ import annotations

import os
from pathlib import Path

from branchmem.core.digests import digest
from branchmem.core.errors import StoreError
from branchmem.core.settings import home, private_folder


def machine_id() -> str:
    """A random id, made on first use and kept in the home."""
    folder = Path(home(), "machine")
    try:
        if not folder.exists():
            private_folder()
            _create(folder)
        # A file manager may leave its own files here.
        return min(name for name in os.listdir(folder) if name.isalnum())
    except (OSError, ValueError, StoreError):
        import socket

        # A read-only home can still read a team's database, and is then known by where it is.
        return digest(socket.gethostname(), folder)


def _create(folder: Path) -> None:
    """The id is a name in a folder: of several racing renames of a full folder, one wins."""
    token = os.urandom(16).hex()
    draft = folder.with_name(f"machine.{token}.tmp")
    (draft / token).mkdir(parents=True)
    try:
        draft.rename(folder)
    except OSError:
        os.removedirs(draft / token)
