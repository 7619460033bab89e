"""Learns what git can tell about a project's anchors, looking only at what is new since last time.

All that it finds is true whatever HEAD is: which commit carried an anchor, the fingerprints of
lines of work, and links from old commits to new.
"""

from __future__ import annotations

from typing import Any

from branchmem.core.anchors import Anchor
from branchmem.git.commits import Graph
from branchmem.git.diffs import Diffs
from branchmem.git.repository import Repository
from branchmem.visibility.anchors.resolve import Resolution, conclude, resolve
from branchmem.visibility.cache import CacheFile
from branchmem.visibility.history import History, Tracking
from branchmem.visibility.links import Evidence, Linking
from branchmem.visibility.reflogs import Reflogs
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
        self.resolution = Resolution()
        self.reflogs: Reflogs | None = None
        # The commits that the default branch lacks.
        self.unmerged: Graph = {}
        self.known: Graph = {}

        self._last: dict[str, Any] = cache.load() or {}
        # With less evidence than we remember storing, the database was replaced or restored.
        if self._last.get("evidence", 0) > len(evidence):
            self._last = {}
        self._done: set[str] = set(self._last.get("done", ()))
        self._tracking = Tracking(self._last.get("tracking"))
        self._diffs = Diffs(repository, self._last.get("files", ()))
        self._next: dict[str, Any] | None = None

    def run(self) -> None:
        if not self.anchors:
            return
        tracking = self._tracking
        tracking.add(anchor.commit for anchor in self.anchors)
        copies = tracking.new_copies(link.new for link in self.evidence.links)
        unseen = tracking.unseen.union(copies.difference(tracking.authored))
        tell = self._progress if len(unseen) > _WORTH_TELLING or not self._last else lambda _: None
        try:
            tell("Reading branches and history…")
            reflogs = Reflogs.read(self._repository, self._last.get("reflogs"))
            history = History(self._repository, reflogs, self._diffs, self._last.get("history"))
            history.update(unseen, self._earliest_orphan(reflogs))
            compared = set(self._last.get("compared", ()))
            found = resolve(self._open, self.evidence.links, compared, self._clone, history)
            self.evidence.add_links(found.links)
            tracking.add(found.commits)
            tracking.add_copies(copies, history.unmerged)
            if self._has_news(history):
                tell("Looking for squashed and rebased work…")
                known = (self.evidence, tracking, self._done)
                Linking(self._repository, reflogs, history, self._diffs, *known).run()
        finally:
            tell("")
        self.resolution = found = conclude(found, self.evidence.links, history)
        if changed := {anchor.id: anchor for anchor in found.changed}:
            self.anchors = [changed.get(anchor.id, anchor) for anchor in self.anchors]
        self.anchors = [*self.anchors, *found.added]
        self.reflogs, self.known = reflogs, history.commits
        self.unmerged = history.unmerged
        self._next = {
            "history": history.to_cache(tracking.commits),
            "reflogs": reflogs.to_cache(),
            "evidence": len(self.evidence),
            "files": self._diffs.to_cache({commit.sha for commit in history.recent}),
            "done": self._done,
            "tracking": tracking.to_cache(),
            "compared": found.compared,
        }

    @property
    def commits(self) -> set[str]:
        """Those of which the rule may ask whether HEAD has them."""
        ends = self._tracking.new_among(sha for link in self.evidence.links for sha in link[:2])
        return self._tracking.commits | ends

    @property
    def is_whole(self) -> bool:
        """False where git failed in passing. What was found is true, and the rest is yet to do."""
        return not self._diffs.has_failed

    def remember(self) -> None:
        if self._next:
            self._cache.save(self._next)

    def _has_news(self, history: History) -> bool:
        """A mere switch of branches brings no commit, and nothing from teammates."""
        is_same = self._last.get("evidence") == len(self.evidence)
        return bool(history.new) or not is_same or bool(self._tracking.unseen)

    def _earliest_orphan(self, reflogs: Reflogs) -> int | None:
        """When the oldest new anchor was recorded whose worktree has since been removed."""
        compared = set(self._last.get("compared", ()))
        times = (
            origin.time
            for anchor in self._open
            if (origin := anchor.origin)
            and origin.clone == self._clone
            and origin.worktree not in reflogs.worktrees
            and origin.work_id not in compared
        )
        return min(times, default=None)
