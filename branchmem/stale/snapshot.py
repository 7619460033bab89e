"""What one HEAD holds and how it came to: its files, renames and reverts, asked of git once."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime
from functools import cached_property

from branchmem.core.errors import GitError
from branchmem.git import files
from branchmem.git.ancestry import closure
from branchmem.git.repository import Repository
from branchmem.git.reverts import Reverts, follow_reverts, newest_reverts, still_undone
from branchmem.visibility.cache import CacheFile

# Commits that are read on first sight of a checkout. Later, only the way that HEAD moved is.
_HISTORY = 2_000


class Snapshot:
    """Each part is read when it is first needed: from the cache, or else from git."""

    def __init__(self, repository: Repository, head: str, revision: str | None) -> None:
        self.repository, self.head = repository, head
        self.depth = repository.history_depth()
        self._key = (repository.git_dir, revision, self.depth)

    @cached_property
    def tree(self) -> dict[str, str]:
        """The start of the object id of each file and folder. Empty if this clone cannot tell."""
        cache = CacheFile("tree", *self._key)
        head, tree = cache.load(tuple[str, dict[str, str]]) or ("", {})
        if head != self.head:
            tree = files.tree_of(self.repository, self.head)
            cache.save((self.head, tree))
        return tree

    def has(self, path: str, blob: str) -> bool:
        """True if the file at `path` is that very blob."""
        return path in self.tree and blob.startswith(self.tree[path])

    def path_now(self, path: str) -> str | None:
        """The path that a file has here, through any renames. None if it is gone."""
        if path in self.tree:
            return path
        later = closure([path], lambda old: self._renames.get(old, ()))
        return min(filter(self.tree.__contains__, later), default=None)

    @cached_property
    def _renames(self) -> dict[str, set[str]]:
        """The new paths of each old one, on any branch that this checkout has been on."""
        cache = CacheFile("renames", *self._key)
        head, known = cache.load(tuple[str, dict[str, set[str]]]) or ("", dict[str, set[str]]())
        if head != self.head:
            for old, new in files.renames(self.repository, self.head, head, _HISTORY):
                known.setdefault(old, set()).add(new)
            cache.save((self.head, known))
        return known

    @cached_property
    def reverts(self) -> Reverts:
        """Each revert in the history, with the commits that it undoes."""
        cache = CacheFile("reverts", *self._key)
        head, known = cache.load(tuple[str, dict[str, list[str]]]) or ("", {})
        if head == self.head:
            return known
        found = self._reverts_given(head, known)
        cache.save((self.head, found))
        return found

    def _reverts_given(self, old_head: str, known: Reverts) -> Reverts:
        if old_head:
            with suppress(GitError):
                return follow_reverts(self.repository, known, old_head, self.head)
        return newest_reverts(self.repository, self.head, _HISTORY)

    @cached_property
    def reverted(self) -> dict[str, str]:
        """Each commit that is still undone, with the revert that undid it."""
        return still_undone(self.reverts)

    def commit_at(self, when: datetime) -> str:
        """The commit that this branch was at, at that time, or the oldest that is looked at."""
        line = self._first_parents
        return next((commit for time, commit in line if time <= when.timestamp()), line[-1][1])

    @cached_property
    def _first_parents(self) -> list[tuple[int, str]]:
        options = ("--first-parent", "--timestamp", f"--max-count={_HISTORY}")
        words = self.repository.git("rev-list", *options, self.head, "--").split()
        return list(zip(map(int, words[::2]), words[1::2], strict=True))
