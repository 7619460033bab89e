"""The commits that a survey looks at, kept up by reading only what is new."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Set
from functools import cached_property
from typing import Any

import msgspec

from branchmem.core import limits
from branchmem.core.errors import GitError
from branchmem.core.records import COMMIT_ID
from branchmem.git.ancestry import ancestors, closure
from branchmem.git.commits import Commit, loose_commits, read_commits, read_each
from branchmem.git.diffs import Diffs
from branchmem.visibility.reflogs import Reflogs

_FILE_TIME_SLACK = 60  # seconds


class History:
    """Every commit off the default branch, and those on it that have come into question."""

    def __init__(self, reflogs: Reflogs, saved: Any = None) -> None:
        self.repository = reflogs.repository
        self.reflogs = reflogs
        self._default = [reflogs.default.tip] if reflogs.default.tip else []
        self._started = time.time()
        self._last: dict[str, Any] = saved or {}
        self.diffs = Diffs(self.repository, self._last.get("files", ()), context=1)
        # The commits off the default branch, and all that have been read.
        self.unmerged = _revived(self._last.get("unmerged", ()))
        self.commits: dict[str, Commit] = dict(self.unmerged)
        # Commits that are new since the last survey, or new on the default branch.
        self.new: set[str] = set()
        # Commits that no ref or reflog names any more.
        self.unnamed: set[str] = set(self._last.get("unnamed", ()))
        # Where refs were lost just now: all that is unpacked, on the default branch too.
        self.loose: set[str] = set()
        # For each commit that the project names, whether the clone has it.
        self._named: dict[str, bool] = self._last.get("named", {})
        self._has_lost_refs = False
        self._searched_since = float("inf")

    def update(self, named: Set[str], lost_since: float | None) -> None:
        """Take in what has changed. Work that was recorded at `lost_since` has lost its refs."""
        self._find_unnamed(lost_since)
        reflogs, last = self.reflogs, self._last
        # Imports bring names that are no commit's id, and git must never be given those.
        unseen = set(filter(COMMIT_ID.fullmatch, named - self._named.keys()))
        seen = {*last.get("tips", ()), *last.get("logged", ()), *self.unmerged}
        loose_ends = {*reflogs.logged, *self.unnamed, *unseen} - seen
        old_tip = last.get("default", [])
        if old_tip == self._default or read_each(self.repository, old_tip):
            self._read_changes(reflogs.refs.tips() - seen, loose_ends, old_tip)
        else:
            unseen |= self._named.keys()
            self._read_all(loose_ends | unseen)
        self.unnamed &= self.unmerged.keys()
        self.read(unseen)
        self._named |= {sha: sha in self.commits for sha in unseen}

    def _find_unnamed(self, lost_since: float | None) -> None:
        reflogs, last = self.reflogs, self._last
        names = {*reflogs.refs.local, *reflogs.worktrees}
        self._has_lost_refs = not names.issuperset(last.get("names", ()))
        # Jujutsu leaves a loose commit for each snapshot of the files, and those hold no work.
        if (lost_since is not None or self._has_lost_refs or not last) and not reflogs.jujutsu:
            since = min(last.get("time", 0), lost_since or self._started) - _FILE_TIME_SLACK
            self.loose = set(loose_commits(self.repository, since))
            self.unnamed |= self.loose - reflogs.logged

    def _read_changes(self, tips: set[str], loose_ends: set[str], old_tip: list[str]) -> None:
        tip, last = self._default, self._last
        found = self._read(tips - {*tip}, loose_ends - {*tip}, [*tip, *last.get("tips", ())])
        self.new = found.keys() - self.unmerged.keys() if last else set()
        if old_tip != tip:
            gained = self._read(tip, (), old_tip)
            self.new |= gained.keys()
            found |= self._read(old_tip, (), tip)
            self.unmerged = {sha: c for sha, c in self.unmerged.items() if sha not in gained}
        self.unmerged |= found

    def _read_all(self, loose_ends: set[str]) -> None:
        """For when there is no earlier tip of the default branch to compare with."""
        tips, last = self.reflogs.refs.tips(), self._last
        loose_ends = loose_ends.union(self.reflogs.logged, self.unnamed, self.commits)
        self.unmerged = self._read(tips, loose_ends, self._default)
        self.new = set(self._read(tips, (), last["tips"])) if last else set()

    def _read(
        self, tips: Collection[str], loose_ends: Collection[str], without: Iterable[str]
    ) -> dict[str, Commit]:
        without = list(without)
        try:
            found = read_commits(self.repository, {*tips, *loose_ends}, without)
        except GitError:
            if not loose_ends:
                raise
            # Git keeps the history of its refs whole, but may have pruned part of the others'.
            found = read_commits(self.repository, tips, without)
        self.commits |= found
        return found

    @property
    def unreferenced(self) -> set[str]:
        """The commits that were found among the loose objects, as refs were lost."""
        return self.unnamed | self.loose

    def read(self, shas: Iterable[str]) -> dict[str, Commit]:
        """Those of `shas` that the clone has."""
        wanted = set(shas)
        self.commits |= read_each(self.repository, wanted - self.commits.keys())
        return {sha: self.commits[sha] for sha in wanted if sha in self.commits}

    def between(self, base: str, tip: str) -> list[Commit]:
        """The commits that lead from `base` to `tip`, oldest first."""
        chain = []
        while tip != base and tip in self.commits and self.commits[tip].parents:
            chain.append(self.commits[tip])
            tip = chain[-1].parents[0]
        if tip != base:
            start = chain[0].sha if chain else tip
            chain = list(self._read((), [start], [base]).values())
        return chain[::-1]

    @cached_property
    def recent(self) -> list[Commit]:
        """The newest commits of the default branch."""
        if self._last.get("default") == self._default:
            found = _revived(self._last["recent"])
        else:
            found = read_commits(
                self.repository, self._default, (), f"--max-count={limits.ALWAYS_SEARCHED}"
            )
        self.commits |= found
        return list(found.values())

    def since(self, made: float) -> set[str]:
        """The commits, on any branch, that could hold work that was done at the time `made`."""
        start = max(0, int(made - limits.CLOCK_SLACK))
        exhausted = len(self.recent) < limits.ALWAYS_SEARCHED or self.recent[-1].committed < start
        if not exhausted and start < self._searched_since:
            self.commits |= read_commits(self.repository, self._default, (), f"--max-age={start}")
            self._searched_since = start
        return {sha for sha, commit in self.commits.items() if self.could_hold(commit, made)}

    def could_hold(self, commit: Commit, made: float) -> bool:
        return commit.committed >= made - limits.CLOCK_SLACK or commit.sha in self._always_searched

    @cached_property
    def _always_searched(self) -> set[str]:
        return {commit.sha for commit in self.recent} | self._unpushed | self.new

    def has(self, sha: str) -> bool:
        """True if the clone has a commit that the project names, or that was read."""
        return sha in self.commits or self._named.get(sha, False)

    def is_merged(self, sha: str) -> bool:
        """True if the default branch has that commit, as teammates see it."""
        return sha not in self.unmerged and self.has(sha)

    def is_on_default(self, sha: str) -> bool:
        """True if the default branch has a commit of this clone, pushed or not."""
        return sha not in self.unmerged or sha in self._unpushed

    @cached_property
    def _unpushed(self) -> set[str]:
        """What the default branch has here and not yet on origin."""
        return ancestors(self.unmerged, [self.reflogs.default.local_tip or ""])

    def is_ancestor(self, commit: Commit, of: str) -> bool:
        """True if `of` has it in its history, as far as the known commits can tell."""
        if of in self.commits and commit.committed > self.commits[of].committed:
            return False

        def above(sha: str) -> Iterable[str]:
            known = self.commits.get(sha)
            is_later = known and known.committed >= commit.committed - limits.CLOCK_SLACK
            return known.parents if known and is_later else ()

        return commit.sha in closure([of], above)

    def to_cache(self, named: Set[str]) -> dict[str, Any]:
        reflogs, unmerged = self.reflogs, self.unmerged
        if self._has_lost_refs:  # which is when commits can stop mattering
            ends = {*reflogs.refs.tips(), *reflogs.logged, *named}
            unmerged = {sha: unmerged[sha] for sha in ancestors(unmerged, ends)}
        return {
            "time": self._started,
            "names": [*reflogs.refs.local, *reflogs.worktrees],
            "tips": reflogs.refs.tips(),
            "logged": reflogs.logged,
            "default": self._default,
            "recent": self.recent,
            "files": self.diffs.to_cache({commit.sha for commit in self.recent}),
            "unmerged": list(unmerged.values()),
            "unnamed": self.unnamed & unmerged.keys(),
            "named": self._named | dict.fromkeys(self.commits.keys() & named, True),
        }


def _revived(rows: Iterable[Any]) -> dict[str, Commit]:
    return {commit.sha: commit for commit in msgspec.convert(rows, list[Commit])}
