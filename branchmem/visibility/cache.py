"""Files that save asking git twice. They hold no observation's text, and can be deleted."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from branchmem.core import settings
from branchmem.core.digests import digest
from branchmem.core.errors import StoreError
from branchmem.core.files import write_atomically

_FORMAT = 4
_MOST_FILES = 300


class CacheFile:
    """One JSON value, under a key that names all it depends on."""

    def __init__(self, kind: str, *key: object) -> None:
        self._path = Path(settings.home(), "cache", f"{kind}-{digest(_FORMAT, *key)}.json")

    def load(self) -> Any:
        """None if there is nothing, or nothing readable."""
        try:
            return orjson.loads(self._path.read_bytes())
        except (OSError, ValueError):
            return None

    def save(self, value: object) -> None:
        """A full or read-only disk makes the next read slower, and no more."""
        with suppress(OSError, StoreError):
            if not self._path.exists():
                _evict(settings.private_folder("cache"))
            data = orjson.dumps(value, default=list, option=orjson.OPT_NON_STR_KEYS)
            write_atomically(str(self._path), data)


def _evict(folder: str) -> None:
    entries = list(os.scandir(folder))
    if len(entries) >= _MOST_FILES:
        entries.sort(key=lambda entry: entry.stat().st_mtime)
        for entry in entries[: _MOST_FILES // 3]:
            os.unlink(entry.path)
