"""Learns what git can tell about a project's anchors, looking only at what is new since last time.

All that it finds is true whatever HEAD is: which commit carried an anchor, the fingerprints of
lines of work, and links from old commits to new.
"""

from __future__ import annotations

from collections.abc import Iterable, Set
from typing import Any

from branchmem.core.anchors import Anchor, State
from branchmem.core.records import COMMIT_ID
from branchmem.git.diffs import Diffs
from branchmem.git.repository import Repository
from branchmem.visibility.cache import CacheFile
from branchmem.visibility.carrying import Carrying
from branchmem.visibility.journal import Journal
from branchmem.visibility.lines import Line, follow
from branchmem.visibility.linking import Evidence, Linking
from branchmem.visibility.terrain import Terrain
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
        self.evidence = evidence
        # Anchors that have a new state: this clone's own, and others' whose edit has arrived.
        self.advanced: list[Anchor] = []
        self.borrowed: list[Anchor] = []
        self.lines: dict[int, Line] = {}
        # The commits whose fate matters, and the commits that the default branch lacks.
        self.tracked: set[str] = set()
        self.unmerged: Set[str] = set()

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
            journal = Journal.read(self._repository)
            terrain = Terrain(self._repository, journal, self._last.get("terrain"))
            terrain.update(unseen, self._earliest_orphan(journal))
            self._settle(journal, terrain)
            if self._has_news(terrain):
                tell("Looking for squashed and rebased work…")
                known = (self.evidence, self.tracked, self._authored, self._done)
                Linking(self._repository, journal, terrain, self._diffs, *known).run()
        finally:
            tell("")
        self.unmerged = terrain.side.keys()
        self._next = {
            "terrain": terrain.to_cache(self.tracked),
            "evidence": len(self.evidence),
            "files": self._diffs.to_cache({commit.sha for commit in terrain.recent}),
            "done": self._done,
            "authored": self._authored,
            "borrowed": {_mark(anchor): anchor.commit for anchor in self.borrowed},
        }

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
            for anchor in self.anchors
            if (origin := anchor.origin)
            and origin.clone == self._clone
            and origin.worktree not in journal.worktrees
            and _mark(anchor) not in self._done
        )
        return min(times, default=None)

    def _settle(self, journal: Journal, terrain: Terrain) -> None:
        """Rules 2 and 4: move anchors that are ahead of a commit on."""
        carrying = Carrying(self._repository, journal, terrain, self._diffs)
        borrowed = self._last.get("borrowed", {})
        settled, with_edits, lines = [], [], {}
        for anchor in self.anchors:
            origin = anchor.origin
            if origin is None or anchor.state not in (State.AHEAD, State.THROWN_AWAY):
                continue
            if origin.clone == self._clone:
                lines[anchor.id] = (
                    follow(origin, journal) if anchor.state is State.AHEAD else Line()
                )
            if commit := borrowed.get(_mark(anchor)):
                settled.append(anchor._replace(state=State.COMMITTED, commit=commit))
            elif origin.edits:
                with_edits.append(anchor)
            elif anchor.id in lines:
                settled.append(carrying.settle_finding(anchor, origin, lines[anchor.id]))
        new = {anchor.id for anchor in with_edits if _mark(anchor) not in self._done}
        if with_edits:
            edit_lines = {a.id: lines[a.id] for a in with_edits if a.id in lines}
            settled += carrying.settle_edits(with_edits, edit_lines, new)
        self._done |= {_mark(anchor) for anchor in self.anchors if anchor.origin}

        before = {anchor.id: anchor.state for anchor in self.anchors if anchor.origin}
        for anchor in settled:
            if anchor.state is not before[anchor.id]:
                # Only its own clone can tell which of several like commits really carried it.
                (self.advanced if anchor.id in lines else self.borrowed).append(anchor)
        changed = {anchor.id: anchor for anchor in (*self.advanced, *self.borrowed)}
        if changed:
            self.anchors = [changed.get(anchor.id, anchor) for anchor in self.anchors]
        self.lines = {id_: line for id_, line in lines.items() if id_ not in changed}
        self._track(anchor.commit for anchor in changed.values())


def _mark(anchor: Anchor) -> str:
    """Names an anchor in the cache, which may outlive the database that gave out its id."""
    return f"{anchor.id}@{anchor.origin.time if anchor.origin else 0}"
