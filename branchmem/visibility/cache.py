"""Files that save asking git twice. They hold no observation's text, and can be deleted."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from branchmem.core import settings
from branchmem.core.digests import digest
from branchmem.core.errors import StoreError
from branchmem.core.files import write_atomically

# Starts each file's name. Raise it when what a file holds changes: other files are removed.
_FORMAT = "7-"
_MOST_FILES = 300


class CacheFile:
    """One JSON value, under a key that names all it depends on."""

    def __init__(self, kind: str, *key: object) -> None:
        self._path = Path(settings.home(), "cache", f"{_FORMAT}{kind}-{digest(*key)}.json")

    def load(self, shape: Any = Any) -> Any:
        """The value as the type `shape`, or None if there is no such value."""
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=shape)
        except (OSError, ValueError, msgspec.DecodeError):
            return None

    def save(self, value: object) -> None:
        """A full or read-only disk makes the next read slower, and no more."""
        with suppress(OSError, StoreError):
            if not self._path.exists():
                _make_room(settings.private_folder("cache"))
            write_atomically(str(self._path), msgspec.json.encode(value, enc_hook=list))


@contextmanager
def survey_lock(clone: str, seconds: float) -> Iterator[bool]:
    """Holds the clone's lock. Gives False if another still had it after that many seconds."""
    from filelock import FileLock, Timeout

    with ExitStack() as held:
        is_free = True
        try:
            path = os.path.join(settings.private_folder("locks"), f"survey-{clone}")
            held.enter_context(FileLock(path).acquire(seconds, poll_interval=0.02))
        except Timeout:
            is_free = False
        except (OSError, StoreError, NotImplementedError):
            pass  # a home that takes no lock, such as a read-only one, must still be read
        yield is_free


def _make_room(folder: str) -> None:
    """Remove the files of other formats and, from a full cache, the oldest third."""
    entries = list(os.scandir(folder))
    unwanted = [entry for entry in entries if not entry.name.startswith(_FORMAT)]
    if len(entries) - len(unwanted) >= _MOST_FILES:
        unwanted += sorted(entries, key=lambda entry: entry.stat().st_mtime)[: _MOST_FILES // 3]
    for entry in unwanted:
        with suppress(OSError):
            os.unlink(entry.path)
