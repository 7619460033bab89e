"""Notices from the times of files, without running git, that a ref or a working file has changed.

The start hook asks this before it uses a kept briefing, so it imports little.
"""

from __future__ import annotations

import os
import time
from collections import namedtuple
from functools import lru_cache

from branchmem.core.digests import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path

JUJUTSU_CHECKOUT = ".jj/working_copy/checkout"

# File times are coarse: in nanoseconds, on most file systems and on those that keep whole seconds.
_TICK = 20_000_000
_COARSE_TICK = 2_000_000_000
_CLONES_KEPT = 64


class Signature(namedtuple("Signature", "digest settled")):
    """Changes whenever a ref moves."""

    __slots__ = ()
    digest: str
    # False just after a change, when a second one could leave the same file times.
    settled: bool


class _Watch:
    """Git replaces a ref by renaming, which changes the time of the folder that holds it."""

    def __init__(self, common_dir: str) -> None:
        self._common = common_dir
        self._last: tuple[dict[str, int], Signature] = {}, Signature("", settled=False)

    def signature(self) -> Signature:
        # A new subfolder changes the time of its parent, so none need be looked for until then.
        times, last = self._last
        if last.settled and all(modified(path) == written for path, written in times.items()):
            return last
        now = time.time_ns()
        times = {path: modified(path) for path in self._paths()}
        settled = all(is_settled(written, now) for written in times.values())
        found = Signature(digest(sorted(times.items())), settled)
        self._last = times, found
        return found

    def _paths(self) -> Iterator[str]:
        """Each folder comes before it is listed, so that its time is no newer than the list."""
        common = self._common
        for name in ("packed-refs", "config", "shallow", "description", "refs", "worktrees"):
            yield f"{common}/{name}"
        yield f"{os.path.dirname(common)}/{JUJUTSU_CHECKOUT}"
        for git_dir in (common, *_subfolders(f"{common}/worktrees")):
            for name in ("HEAD", "logs/HEAD", "reftable"):
                yield f"{git_dir}/{name}"
        pending = [f"{common}/refs/heads", f"{common}/refs/remotes"]
        while pending:
            yield (folder := pending.pop())
            pending += _subfolders(folder)


_watch = lru_cache(_CLONES_KEPT)(_Watch)


def signature_of(common_dir: str) -> Signature:
    """The state of the refs of the clone with that git folder."""
    return _watch(common_dir).signature()


def is_settled(written: int, now: int) -> bool:
    """True if a file with the time `written` would get another time if written `now`."""
    return abs(now - written) > (_TICK if written % 10**9 else _COARSE_TICK)


def modified(path: str | Path) -> int:
    """When a file was written, in nanoseconds, or 0 if there is no such file."""
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0


def stamp(path: str | Path) -> tuple[int, int]:
    """When a file was written, in nanoseconds, and its size. Both are 0 if it is gone."""
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return 0, 0
    return status.st_mtime_ns, status.st_size


def _subfolders(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []
