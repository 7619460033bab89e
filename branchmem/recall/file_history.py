"""What one HEAD's history says of reverts, times and file versions, asked of git only once."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from contextlib import suppress
from functools import cached_property, lru_cache

from branchmem.core.errors import GitError
from branchmem.git import reverts
from branchmem.git.objects import first_parents, read_versions
from branchmem.git.repository import Repository
from branchmem.visibility.cache import CacheFile

# Commits read on first sight of a checkout. After that, only the way that HEAD moved is read.
_REVERT_REACH = 2_000
_TIME_REACH = 1_000
_TIME_STEP = 30
_MOST_REMEMBERED = 50_000

Versions = dict[tuple[str, str], bytes]


class Past:
    def __init__(self, repository: Repository, head: str, depth: int) -> None:
        self.repository, self.head, self._depth = repository, head, depth
        # What callers have concluded from it, which holds for as long as it does.
        self.conclusions: dict[Hashable, str | None] = {}

    @cached_property
    def reverted(self) -> dict[str, str]:
        """Each commit that is undone at HEAD, with the revert that undid it."""
        cache = CacheFile("reverts", self.repository.git_dir, self._depth)
        old_head, known = cache.load() or (None, {})
        if old_head != self.head:
            known = self._reverts_given(old_head, known)
            cache.save([self.head, known])
        return reverts.still_undone(known)

    def _reverts_given(self, old_head: str | None, known: reverts.Reverts) -> reverts.Reverts:
        if old_head:
            with suppress(GitError):
                return reverts.follow_reverts(self.repository, known, old_head, self.head)
        return reverts.newest_reverts(self.repository, self.head, _REVERT_REACH)

    @cached_property
    def _line(self) -> list[tuple[int, str]]:
        cache = CacheFile("first-parents", self.repository.git_dir, self._depth)
        known: list[tuple[int, str]] = cache.load() or []
        if not known or known[0][1] != self.head:
            known = self._line_given(known)[:_TIME_REACH]
            cache.save(known)
        return known

    def _line_given(self, known: list[tuple[int, str]]) -> list[tuple[int, str]]:
        places = {commit: at for at, (_, commit) in enumerate(known[:_TIME_STEP])}
        newest = first_parents(self.repository, self.head, _TIME_STEP) if known else []
        for at, (_, commit) in enumerate(newest):
            if commit in places:
                return newest[:at] + known[places[commit] :]
        return first_parents(self.repository, self.head, _TIME_REACH)

    def commit_at(self, moment: float, *, before: str | None = None) -> str | None:
        """Where this branch was at a time, or as far back as we look. `before` bounds it."""
        line = iter(self._line)
        if before and not any(commit == before for _, commit in line):
            return None
        commit = None
        for time, commit in line:
            if time <= moment:
                return commit
        return commit

    def versions(self, wanted: Collection[tuple[str, str]]) -> Versions:
        """As `read_versions`. What an old commit holds is kept from one HEAD to the next."""
        remembered = _remembered(self.repository, self._depth)
        found = {pair: version for pair in wanted if (version := remembered.get(pair)) is not None}
        found |= read_versions(self.repository, [pair for pair in wanted if pair not in found])
        if len(remembered) > _MOST_REMEMBERED:
            remembered.clear()
            self.conclusions = {}
        remembered.update(found)
        return found


def past_of(repository: Repository, head: str) -> Past:
    return _past(repository, head, repository.history_depth())


_past = lru_cache(maxsize=16)(Past)


@lru_cache(maxsize=8)
def _remembered(_repository: Repository, _depth: int) -> Versions:
    return {}
