"""A bounded log of what went wrong in hooks and drains, which have no one to tell."""

from __future__ import annotations

import os
import time

from branchmem.core.errors import BranchmemError
from branchmem.core.redaction import redact
from branchmem.core.settings import home, private_folder
from branchmem.core.text import one_line

TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"
_FILE = "capture.log"
_BYTES = 64 * 1024


def describe(error: BaseException) -> str:
    """An error on one line. Past the first, a library's message may quote what was captured."""
    words = str(error).partition("\n")[0]
    if not isinstance(error, BranchmemError):
        words = f"{type(error).__name__}: {words}"
    return one_line(redact(words), 500)


def failure(doing: str, error: BaseException) -> None:
    """Note a failure. If even that fails, as on a full disk, there is nothing more to do."""
    line = f"{time.strftime(TIME_FORMAT, time.gmtime())} {one_line(doing, 120)}: {describe(error)}"
    try:
        path = os.path.join(private_folder(), _FILE)
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(f"{line}\n".encode(errors="replace"))
            full = file.tell() > _BYTES
        if full:
            os.replace(path, f"{path}.old")
    except (OSError, BranchmemError):
        pass


def lines() -> list[str]:
    """The log, oldest line first."""
    found: list[str] = []
    for name in f"{_FILE}.old", _FILE:
        try:
            with open(os.path.join(home(), name), encoding="utf-8", errors="replace") as file:
                found += file.read().splitlines()
        except OSError:
            continue
    return found
