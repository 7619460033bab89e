"""Learns what git can tell about a project's anchors, looking only at what is new since last time.

All that it finds is true whatever HEAD is: which commit carried an anchor, the fingerprints of
lines of work, and links from old commits to new.
"""

from __future__ import annotations

from collections.abc import Iterable, Set
from typing import Any

from branchmem.core.anchors import Anchor, Origin, State
from branchmem.core.records import COMMIT_ID
from branchmem.git.diffs import Diffs
from branchmem.git.repository import Repository
from branchmem.visibility.cache import CacheFile
from branchmem.visibility.carrying import Carrying
from branchmem.visibility.journal import Journal
from branchmem.visibility.lines import Line, follow
from branchmem.visibility.linking import Evidence, Linking
from branchmem.visibility.orphans import first_commits, pushed_commit
from branchmem.visibility.rewrites import undone_key
from branchmem.visibility.rule import follow_links
from branchmem.visibility.terrain import Terrain
from branchmem.visibility.undoing import uncommitted_again
from branchmem.visibility.view import Progress

_WORTH_TELLING = 100  # new commits


class Survey:
    """Call `run`, store what is new, and only then call `remember`."""

    def __init__(
        self,
        repository: Repository,
        clone: str,
        anchors: list[Anchor],
        evidence: Evidence,
        cache: CacheFile,
        progress: Progress,
    ) -> None:
        self._repository = repository
        self._clone = clone
        self._cache = cache
        self._progress = progress
        self.anchors = anchors
        self._open = [anchor for anchor in anchors if anchor.origin]
        self.evidence = evidence
        # Anchors that have a new state: for good, or only as far as this clone can tell today.
        self.advanced: list[Anchor] = []
        self.borrowed: list[Anchor] = []
        self.lines: dict[int, Line] = {}
        # The commits whose fate matters, and the commits that the default branch lacks.
        self.tracked: set[str] = set()
        self.unmerged: Set[str] = set()
        self.undone: set[str] = set()

        self._last: dict[str, Any] = cache.load() or {}
        # With less evidence than we remember storing, the database was replaced or restored.
        if self._last.get("evidence", 0) > len(evidence):
            self._last = {}
        self._done: set[str] = set(self._last.get("done", ()))
        self._authored: dict[str, int] = self._last.get("authored", {})
        self._diffs = Diffs(repository, self._last.get("files", ()))
        self._next: dict[str, Any] | None = None

    def run(self) -> None:
        if not self.anchors:
            return
        self._track([anchor.commit for anchor in self.anchors])
        self._track(link.new for link in self.evidence.links)
        unseen = self.tracked - self._authored.keys()
        tell = self._progress if len(unseen) > _WORTH_TELLING or not self._last else lambda _: None
        try:
            tell("Reading branches and history…")
            journal = Journal.read(self._repository, self._last.get("reflogs"))
            terrain = Terrain(self._repository, journal, self._last.get("terrain"))
            terrain.update(unseen, self._earliest_orphan(journal))
            self._settle_edits(journal, terrain)
            unsure = self._settle_findings(journal, terrain)
            self._track(anchor.commit for anchor in (*self.advanced, *self.borrowed))
            self._track(commit for commits in unsure.values() for commit in commits)
            self._done |= set(map(_mark, self._open))
            self.undone = uncommitted_again(self._repository, journal, terrain, self._diffs)
            self._done |= set(map(undone_key, self.undone))
            if self._has_news(terrain):
                tell("Looking for squashed and rebased work…")
                known = (self.evidence, self.tracked, self._authored, self._done)
                Linking(self._repository, journal, terrain, self._diffs, *known).run()
        finally:
            tell("")
        if unsure:
            self._conclude(unsure, terrain)
        if changed := {anchor.id: anchor for anchor in self.advanced}:
            self.anchors = [changed.get(anchor.id, anchor) for anchor in self.anchors]
        self.unmerged = terrain.side.keys()
        self._next = {
            "terrain": terrain.to_cache(self.tracked),
            "reflogs": journal.to_cache(),
            "evidence": len(self.evidence),
            "files": self._diffs.to_cache({commit.sha for commit in terrain.recent}),
            "done": self._done,
            "authored": self._authored,
            "borrowed": {
                _mark(anchor): anchor.commit for anchor in self.borrowed if anchor.id not in unsure
            },
        }

    @property
    def is_whole(self) -> bool:
        """False where git failed in passing. What was found is true, and the rest is yet to do."""
        return not self._diffs.has_failed

    def remember(self) -> None:
        if self._next:
            self._cache.save(self._next)

    def _has_news(self, terrain: Terrain) -> bool:
        """A mere switch of branches brings no commit, and nothing from teammates."""
        is_same = self._last.get("evidence") == len(self.evidence)
        return bool(terrain.arrived) or not is_same or not self.tracked <= self._authored.keys()

    def _track(self, commits: Iterable[str | None]) -> None:
        """Imports bring names that are no commit's id, and git must never be given those."""
        named = set(commits)
        self.tracked |= self._authored.keys() & named
        self.tracked |= {sha for sha in named - self.tracked if sha and COMMIT_ID.fullmatch(sha)}

    def _earliest_orphan(self, journal: Journal) -> int | None:
        """When the oldest new anchor was recorded whose worktree has since been removed."""
        times = (
            origin.time
            for anchor in self._open
            if (origin := anchor.origin)
            and origin.clone == self._clone
            and origin.worktree not in journal.worktrees
            and _mark(anchor) not in self._done
        )
        return min(times, default=None)

    def _settle_edits(self, journal: Journal, terrain: Terrain) -> None:
        """Rules 2 and 4 for notes on edits, which any clone can recognise in a commit."""
        borrowed = self._last.get("borrowed", {})
        waiting, lines = [], {}
        for anchor, origin in self._unsettled(State.THROWN_AWAY):
            if commit := borrowed.get(_mark(anchor)):
                self.borrowed.append(anchor._replace(state=State.COMMITTED, commit=commit))
            elif origin.edits:
                waiting.append(anchor)
                if origin.clone == self._clone:
                    lines[anchor.id] = _line_of(anchor, origin, journal)
        new = {anchor.id for anchor in waiting if _mark(anchor) not in self._done}
        carrying = Carrying(self._repository, journal, terrain, self._diffs)
        settled = carrying.settle_edits(waiting, lines, new) if waiting else []
        for before, after in zip(waiting, settled, strict=True):
            if after.state is not before.state:
                # Only its own clone can tell which of several like commits really carried it.
                (self.advanced if after.id in lines else self.borrowed).append(after)
            elif after.id in lines:
                self.lines[after.id] = lines[after.id]

    def _settle_findings(self, journal: Journal, terrain: Terrain) -> dict[int, list[str]]:
        """Rules 2 and 4 for findings. Returns those that it is too soon to tie to one commit."""
        unsure = {}
        for anchor, origin in self._unsettled(State.IN_DOUBT):
            if origin.edits:
                continue
            if origin.clone != self._clone:
                if commit := pushed_commit(origin, journal, terrain):
                    self.advanced.append(anchor._replace(state=State.COMMITTED, commit=commit))
                continue
            line = _line_of(anchor, origin, journal)
            commits = line.commits[:1] or first_commits(origin, line, journal, terrain)
            is_ahead = anchor.state is State.AHEAD
            if commits and (
                len(commits) > 1 or not is_ahead or (line.commits and line.is_by_offshoot)
            ):
                unsure[anchor.id] = commits
            elif commits:
                self.advanced.append(anchor._replace(state=State.COMMITTED, commit=commits[0]))
                continue
            elif is_ahead and line.has_vanished:
                self.advanced.append(anchor._replace(state=State.FALLEN_BACK))
            self.lines[anchor.id] = line
        return unsure

    def _conclude(self, unsure: dict[int, list[str]], terrain: Terrain) -> None:
        """Once every commit that may have carried a finding has landed, it matters little which."""
        on_default = {sha for sha in self.tracked if self._authored.get(sha)}
        on_default = set(filter(terrain.is_on_default, on_default))
        landed = on_default | follow_links(self.evidence.links, on_default).keys()
        for anchor in (anchor for anchor in self.anchors if anchor.id in unsure):
            commits = unsure[anchor.id]
            carried = anchor._replace(state=State.COMMITTED, commit=commits[-1])
            if landed.issuperset(commits):
                self.advanced.append(carried)
            elif not self.lines[anchor.id].has_vanished:
                self.borrowed.append(carried)
            elif anchor.state is State.AHEAD:
                self.advanced.append(anchor._replace(state=State.IN_DOUBT))

    def _unsettled(self, or_state: State) -> list[tuple[Anchor, Origin]]:
        return [
            (a, a.origin) for a in self._open if a.origin and a.state in (State.AHEAD, or_state)
        ]


def _line_of(anchor: Anchor, origin: Origin, journal: Journal) -> Line:
    return follow(origin, journal) if anchor.state is State.AHEAD else Line()


def _mark(anchor: Anchor) -> str:
    """Names an anchor in the cache, which may outlive the database that gave out its id."""
    return f"{anchor.id}@{anchor.origin.time if anchor.origin else 0}"
