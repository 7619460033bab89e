"""Notices, without running git, that none of a clone's refs has moved.

Git replaces a ref by renaming, which changes the time of the folder that holds it.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from branchmem.core.digests import digest

# File times are coarse: in nanoseconds, on most file systems and on those that keep whole seconds.
_TICK = 20_000_000
_COARSE_TICK = 2_000_000_000
_CLONES_KEPT = 64


class Signature(NamedTuple):
    """Changes whenever a ref moves."""

    digest: str
    # False just after a change, when a second one could leave the same file times.
    settled: bool


def signature_of(common_dir: Path) -> Signature:
    return _watch(common_dir).signature()


class _Watch:
    def __init__(self, common_dir: Path) -> None:
        self._common = str(common_dir)
        self._last: tuple[dict[str, int], Signature] = {}, Signature("", settled=False)

    def signature(self) -> Signature:
        # A new subfolder changes the time of its parent, so none need be looked for until then.
        times, last = self._last
        if last.settled and all(modified(path) == moment for path, moment in times.items()):
            return last
        now = time.time_ns()
        times = {path: modified(path) for path in self._paths()}
        settled = all(
            abs(now - moment) > (_TICK if moment % 10**9 else _COARSE_TICK)
            for moment in times.values()
        )
        found = Signature(digest(sorted(times.items())), settled)
        self._last = times, found
        return found

    def _paths(self) -> Iterator[str]:
        """Each folder comes before it is listed, so that its time is no newer than the list."""
        common = self._common
        for name in ("packed-refs", "config", "shallow", "description", "refs", "worktrees"):
            yield f"{common}/{name}"
        for git_dir in (common, *_subfolders(f"{common}/worktrees")):
            for name in ("HEAD", "logs/HEAD", "reftable"):
                yield f"{git_dir}/{name}"
        pending = [f"{common}/refs/heads", f"{common}/refs/remotes"]
        while pending:
            yield (folder := pending.pop())
            pending += _subfolders(folder)


_watch = lru_cache(_CLONES_KEPT)(_Watch)


def modified(path: str | Path) -> int:
    """In nanoseconds, or 0 if there is no such file."""
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0


def _subfolders(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []
