"""Tells which folders of past sessions were a project's, although many are gone by now."""

from __future__ import annotations

import os
from collections.abc import Iterator, Set
from contextlib import suppress
from functools import cache
from pathlib import PurePath, PurePosixPath

from branchmem.capture.backfill.history import FEW_LINES, PastHistory
from branchmem.capture.tool_calls import edit_of
from branchmem.clients import Change
from branchmem.clients.transcripts import Transcript
from branchmem.core.files import is_under
from branchmem.core.paths import relative
from branchmem.git.head import common_folder, find_top
from branchmem.git.repository import Repository


class Folders:
    """The worktrees of one clone, past and present. Outside git, one plain folder."""

    def __init__(self, repository: Repository | None, cwd: str) -> None:
        self._clone = repository and common_folder(str(repository.folder))
        # Where paths are put, whichever worktree they were in.
        self.top = str(repository.top or repository.clone_folder) if repository else cwd
        trees = repository.worktrees() if repository else ()
        self.known = {self.top, *(os.path.realpath(each.top) for each in trees)}
        self._removed = {top for top in self.known if not os.path.exists(top)}
        self._files: Set[str] = set()
        self._subfolders: Set[str] = set()
        self._checkout_of = cache(self._find_checkout)

    def learn(self, files: Set[str]) -> None:
        """Take the files of the clone's history, by which a removed worktree is recognised."""
        self._files = files
        self._subfolders = {str(up) for file in files for up in PurePosixPath(file).parents} - {"."}

    def holds(self, folder: str) -> bool:
        """True if a folder is in the project, or was by its place alone."""
        was_worktree = any(folder == top or is_under(folder, top) for top in self._removed)
        return was_worktree or self._checkout_of(folder) is not None

    def is_own(self, top: str | None) -> bool:
        """False for the top of a removed worktree that git does not list any more."""
        return top is None or top in self.known or os.path.exists(top)

    def is_below(self, folder: str) -> bool:
        """True if `folder` is in no repository, and has one of the worktrees somewhere in it."""
        above = self._clone and any(is_under(top, os.path.realpath(folder)) for top in self.known)
        return bool(above) and find_top(folder) is None

    def may_hold(self, folder: str) -> bool:
        """True if a session that began in a folder may have worked on the project."""
        return self.holds(folder) or self.is_below(folder) or self._is_gone(folder)

    def _is_gone(self, folder: str) -> bool:
        return bool(self._clone) and os.path.isabs(folder) and not os.path.exists(folder)

    def worktree_of(self, folder: str) -> str | None:
        """The top of the worktree that a session stood in. One that is gone is taken for ours."""
        if not self._is_gone(folder):
            return self._checkout_of(folder)
        tops = (top for top in self._tops(folder) if relative(folder, top) in self._subfolders)
        return next(tops, folder)

    def path_in(self, path: str, worktree: str | None) -> str | None:
        """A file's path from the top of its worktree. None if it is not the project's."""
        folder = os.path.dirname(path)
        if not self._is_gone(folder):
            top = self._checkout_of(folder)
            return top and relative(path, top)
        tops = self._tops(folder)
        for top in tops:
            inside = relative(path, top)
            # Any scratch folder may have had a README.md.
            if inside in self._files and ("/" in inside or top == worktree):
                return inside
        ours = [top for top in tops if top in (worktree, self._checkout_of(folder), *self.known)]
        return relative(path, *ours) if ours else None

    def _tops(self, folder: str) -> list[str]:
        """The folders that may have been the top for one that is gone, outermost first."""
        gone = [str(up) for up in reversed(PurePath(folder).parents) if not os.path.exists(up)]
        return [*filter(None, [self._checkout_of(folder)]), *gone, folder]

    def _find_checkout(self, folder: str) -> str | None:
        if not os.path.isabs(folder):
            return None
        top = find_top(folder)
        if self._clone:
            return top if top and common_folder(top) == self._clone else None
        real = os.path.realpath(folder)
        return self.top if not top and (real == self.top or is_under(real, self.top)) else None


def without_strangers(
    found: list[Transcript], folders: Folders, history: PastHistory
) -> list[Transcript]:
    """The transcripts, less those from removed folders that cannot be shown to be the project's.

    A folder was ours if a session there began at one of our commits, or made an edit that one
    holds. It may have had other uses too, so each of its sessions must also know our files.
    """
    tops = {
        each: folders.worktree_of(each.cwd)
        for each in found
        if not (folders.holds(each.cwd) or folders.is_below(each.cwd))
    }
    ours = {each for each in tops if history.has(each.commit)}
    proven = {tops[each] for each in ours}
    for transcript, top in tops.items():
        for time, path, change in _files_in(transcript, folders, top):
            if path in history.paths:
                ours.add(transcript)
                edit = edit_of(change, None) if change and top not in proven else None
                if edit and len(edit.added) >= FEW_LINES and history.holder({path: edit}, time, ()):
                    proven.add(top)
                if top in proven:
                    break
    strangers = {each for each in tops if each not in ours or tops[each] not in proven}
    # A folder that was removed from the clone may have been another repository too.
    for each in found:
        if each not in tops and not folders.is_own(top := folders.worktree_of(each.cwd)):
            named = {path in history.paths for _, path, _ in _files_in(each, folders, top)}
            strangers.update([each] if named == {False} and not history.has(each.commit) else ())
    return [each for each in found if each not in strangers]


def _files_in(
    transcript: Transcript, folders: Folders, top: str | None
) -> Iterator[tuple[float, str, Change | None]]:
    """The time and path of each file that a session named, with any change to it."""
    with suppress(OSError, ValueError):
        for event in (event for event in transcript.again().events() if event.call):
            assert event.call
            files = dict.fromkeys(event.call.paths) | {c.path: c for c in event.call.changes}
            for path, change in files.items():
                if inside := folders.path_in(os.path.normpath(os.path.join(event.cwd, path)), top):
                    yield event.time or 0, inside, change
