"""Files that save asking git twice. They hold no observation's text, and can be deleted."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from branchmem.core import settings
from branchmem.core.digests import digest
from branchmem.core.errors import StoreError
from branchmem.core.files import write_atomically
from branchmem.git.head import common_folder, find_top
from branchmem.git.repository import Repository
from branchmem.git.watch import modified

# Starts each file's name. Raise it when what a file holds changes: other files are removed.
_FORMAT = "8-"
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
        with suppress(OSError, StoreError, UnicodeError):
            if not self._path.exists():
                _make_room(settings.private_folder("cache"))
            write_atomically(str(self._path), msgspec.json.encode(value, enc_hook=list))


def erase_all() -> None:
    """Remove every file, as some name the files of an observation's edits."""
    shutil.rmtree(Path(settings.home(), "cache"), ignore_errors=True)


def locate(cwd: Path) -> Repository | None:
    """As `Repository.locate`. Git's answer is kept for as long as the clone is unchanged."""
    if (top := find_top(cwd)) is None:
        return None
    variables = sorted(item for item in os.environ.items() if item[0].startswith("GIT_"))
    folder, objects = os.stat(top), f"{common_folder(top)}/objects"
    grounds = digest(folder.st_ino, folder.st_uid, objects, modified(objects), variables)
    cache = CacheFile("location", cwd, top)
    folders, known_for = cache.load(tuple[list[str], tuple[str, str]]) or ((), None)
    kept = Repository(*map(Path, folders)) if folders else None
    if kept and known_for == (grounds, kept.signature().digest):
        return kept
    found = Repository.locate(cwd)
    if found and found.top and (refs := found.signature()).settled:
        folders = [str(found.git_dir), str(found.common_dir), str(found.top)]
        cache.save((folders, (grounds, refs.digest)))
    return found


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
