"""Starts the short-lived process that finishes what a hook has no time for."""

from __future__ import annotations

import os
import subprocess
import sys

# Python would look for modules in the working folder first, which is the user's repository.
_PROGRAM = (
    "import sys; sys.path[:] = filter(None, sys.path); from branchmem.cli import main; main()"
)


def start(*arguments: str) -> None:
    """Run `branchmem` with these arguments, detached, so that it outlives the client."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    process = subprocess.Popen(
        [sys.executable, "-c", _PROGRAM, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=os.name == "posix",
        creationflags=flags,
    )
    process.returncode = 0  # nobody is going to wait for it
