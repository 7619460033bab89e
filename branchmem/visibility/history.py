"""The commits that a survey looks at, kept up by reading only what is new."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterable, Set
from functools import cached_property
from typing import Any

from branchmem.core import limits
from branchmem.core.errors import GitError
from branchmem.core.records import COMMIT_ID
from branchmem.git.ancestry import ancestors, children_in, closure
from branchmem.git.commits import (
    Commit,
    Graph,
    loose_commits,
    read_commits,
    read_each,
)
from branchmem.git.diffs import Diffs
from branchmem.git.repository import Repository
from branchmem.visibility.reflogs import Reflogs

# An integration branch is thousands of merges long, so the walk is bounded.
_LONGEST_LINE = 500  # commits before, and after, one with an observation
_NEAR = 2  # merges of one branch into another


def buried(side: Graph, commits: Iterable[str]) -> set[str]:
    """Those of `commits` that lie deep in a long history, with more after them than a line has."""
    starts = sorted(side.keys() & commits, key=lambda sha: -side[sha].committed)
    children = children_in(side) if starts and len(side) > _LONGEST_LINE else {}
    found: set[str] = set()
    for start in starts:
        later, seen = [start], {start}
        for sha in later:
            if sha in found or len(later) > _LONGEST_LINE:
                found.add(start)
                break
            new = [child for child in children.get(sha, ()) if child not in seen]
            seen.update(new)
            later += new
    return found


def relatives(side: Graph, commits: Iterable[str]) -> dict[str, bool]:
    """The lines of work that `commits` are on.

    With each commit comes whether it is near enough for a merge to be compared with all parents.
    """
    starts = list(side.keys() & commits)
    if not starts:
        return {}
    children = children_in(side)

    def joins(sha: str) -> bool:
        parents = side[sha].parents
        return len(parents) > 1 and len(side.keys() & parents) > 1

    def earlier(sha: str, merges: int) -> Iterable[str]:
        # A merge of the default branch sums up all the work before it.
        parents = side[sha].parents
        return parents if merges <= _NEAR and side.keys() >= set(parents) else ()

    def spread(onward: Callable[[str, int], Iterable[str]]) -> dict[str, int]:
        merges = {sha: int(joins(sha)) for sha in starts}
        frontier = starts
        for _ in range(_LONGEST_LINE):
            reached = {to: merges[sha] for sha in frontier for to in onward(sha, merges[sha])}
            if not (frontier := [sha for sha in reached if sha not in merges]):
                break
            merges |= {sha: reached[sha] + joins(sha) for sha in frontier}
        return merges

    found: dict[str, bool] = {}
    for merges in (spread(lambda sha, _: children.get(sha, ())), spread(earlier)):
        found |= {sha: count <= _NEAR or found.get(sha, False) for sha, count in merges.items()}
    return found


_FILE_TIME_SLACK = 60  # seconds


class History:
    """Every commit off the default branch, and those on it that have come into question."""

    def __init__(self, repository: Repository, reflogs: Reflogs, diffs: Diffs, saved: Any) -> None:
        self.repository = repository
        self.diffs = diffs
        self.reflogs = reflogs
        self._trunk = [reflogs.default.tip] if reflogs.default.tip else []
        self._started = time.time()
        self._last: dict[str, Any] = saved or {}
        # The commits off the default branch, and all that have been read.
        self.unmerged = _revived(self._last.get("side", ()))
        self.commits: dict[str, Commit] = dict(self.unmerged)
        # Commits that are new since the last survey, or new on the default branch.
        self.new: set[str] = set()
        # Commits that no ref or reflog names any more.
        self.strays: set[str] = set(self._last.get("strays", ()))
        # Where refs were lost just now: all that is unpacked, on the default branch too.
        self.loose: set[str] = set()
        self._has_lost_refs = False
        self._searched_since = float("inf")

    def update(self, new_commits: Collection[str], lost_since: float | None) -> None:
        """Take in what has changed. Work that was recorded at `lost_since` has lost its refs."""
        self._find_strays(lost_since)
        reflogs, last = self.reflogs, self._last
        seen = {*last.get("tips", ()), *last.get("logged", ()), *self.unmerged}
        loose_ends = {*reflogs.logged, *self.strays, *new_commits} - seen
        old_trunk = last.get("trunk", [])
        if old_trunk == self._trunk or read_each(self.repository, old_trunk):
            self._read_changes(reflogs.refs.tips() - seen, loose_ends, old_trunk)
        else:
            self._read_all(loose_ends)
        self.strays &= self.unmerged.keys()

    def _find_strays(self, lost_since: float | None) -> None:
        reflogs, last = self.reflogs, self._last
        names = {*reflogs.refs.local, *reflogs.worktrees}
        self._has_lost_refs = not names.issuperset(last.get("names", ()))
        if lost_since is not None or self._has_lost_refs or not last:
            since = min(last.get("time", 0), lost_since or self._started) - _FILE_TIME_SLACK
            self.loose = set(loose_commits(self.repository, since))
            self.strays |= self.loose - reflogs.logged

    def _read_changes(self, tips: set[str], loose_ends: set[str], old_trunk: list[str]) -> None:
        trunk, last = self._trunk, self._last
        found = self._read(tips - {*trunk}, loose_ends - {*trunk}, [*trunk, *last.get("tips", ())])
        self.new = found.keys() - self.unmerged.keys() if last else set()
        if old_trunk != trunk:
            gained = self._read(trunk, (), old_trunk)
            self.new |= gained.keys()
            found |= self._read(old_trunk, (), trunk)
            self.unmerged = {sha: c for sha, c in self.unmerged.items() if sha not in gained}
        self.unmerged |= found

    def _read_all(self, loose_ends: set[str]) -> None:
        """For when there is no earlier tip of the default branch to compare with."""
        tips, last = self.reflogs.refs.tips(), self._last
        loose_ends = loose_ends.union(self.reflogs.logged, self.strays, self.commits)
        self.unmerged = self._read(tips, loose_ends, self._trunk)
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
        return self.strays | self.loose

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
        if self._last.get("trunk") == self._trunk:
            found = _revived(self._last["recent"])
        else:
            found = read_commits(
                self.repository, self._trunk, (), f"--max-count={limits.ALWAYS_SEARCHED}"
            )
        self.commits |= found
        return list(found.values())

    def since(self, moment: float) -> set[str]:
        """The commits, on any branch, that could hold work done at `moment`."""
        start = max(0, int(moment - limits.CLOCK_SLACK))
        exhausted = len(self.recent) < limits.ALWAYS_SEARCHED or self.recent[-1].committed < start
        if not exhausted and start < self._searched_since:
            self.commits |= read_commits(self.repository, self._trunk, (), f"--max-age={start}")
            self._searched_since = start
        return {sha for sha, commit in self.commits.items() if self.could_hold(commit, moment)}

    def could_hold(self, commit: Commit, moment: float) -> bool:
        return (
            commit.committed >= moment - limits.CLOCK_SLACK or commit.sha in self._whatever_the_date
        )

    @cached_property
    def _whatever_the_date(self) -> set[str]:
        return {commit.sha for commit in self.recent} | self._unpushed | self.new

    def is_on_default(self, sha: str) -> bool:
        return sha not in self.unmerged or sha in self._unpushed

    @cached_property
    def _unpushed(self) -> set[str]:
        """What the default branch has here and not yet on origin."""
        return ancestors(self.unmerged, [self.reflogs.default.local_tip or ""])

    def is_ancestor(self, commit: Commit, of: str) -> bool:
        """As far as the known commits can tell."""
        if of in self.commits and commit.committed > self.commits[of].committed:
            return False

        def above(sha: str) -> Iterable[str]:
            return self.commits[sha].parents if sha in self.commits else ()

        return commit.sha in closure([of], above)

    def to_cache(self, tracked: Iterable[str]) -> dict[str, Any]:
        reflogs, side = self.reflogs, self.unmerged
        if self._has_lost_refs:  # which is when commits can stop mattering
            ends = {*reflogs.refs.tips(), *reflogs.logged, *relatives(side, tracked)}
            side = {sha: side[sha] for sha in ancestors(side, ends)}
        return {
            "time": self._started,
            "names": [*reflogs.refs.local, *reflogs.worktrees],
            "tips": reflogs.refs.tips(),
            "logged": reflogs.logged,
            "trunk": self._trunk,
            "recent": self.recent,
            "side": list(side.values()),
            "strays": self.strays & side.keys(),
        }


def _revived(rows: Iterable[Any]) -> dict[str, Commit]:
    return {
        sha: Commit._make((sha, tuple(parents), *rest, tuple(sources), tuple(coauthors), change_id))
        for sha, parents, *rest, sources, coauthors, change_id in rows
    }


class Tracking:
    """Also remembers, from one survey to the next, which of them have been looked at."""

    def __init__(self, saved: Any) -> None:
        authored, passed_over = saved or ({}, ())
        self.commits: set[str] = set()
        # When each that was looked at was authored, or 0 if the clone lacks it.
        self.authored: dict[str, int] = authored
        self._passed_over = set(passed_over)

    @property
    def unseen(self) -> set[str]:
        return self.commits.difference(self.authored)

    def add(self, names: Iterable[str | None]) -> None:
        self.commits |= self.new_among(names)

    def add_copies(self, names: Iterable[str], side: Graph) -> bool:
        """Whether any is new. A rewritten history copies every commit, and is not followed."""
        new = self.new_copies(names)
        self._passed_over |= buried(side, new.difference(self.authored))
        new -= self._passed_over
        self.commits |= new
        return bool(new)

    def meet(self, history: History) -> Set[str]:
        """Look at those that are unseen or have just arrived, and give those that the clone has."""
        unseen = self.unseen
        met = history.read(unseen | (self.commits & history.new))
        self.authored |= dict.fromkeys(unseen, 0) | {sha: c.authored for sha, c in met.items()}
        return met.keys()

    def new_copies(self, names: Iterable[str]) -> set[str]:
        return self.new_among(name for name in names if name not in self._passed_over)

    def new_among(self, names: Iterable[str | None]) -> set[str]:
        """Imports bring names that are no commit's id, and git must never be given those."""
        new = {name for name in names if name and name not in self.commits}
        unchecked = new.difference(self.authored)
        return new - {name for name in unchecked if not COMMIT_ID.fullmatch(name)}

    def to_cache(self) -> Any:
        return self.authored, self._passed_over
