"""Learns what git can tell about a project's anchors, looking only at what is new since last time.

All that it finds is true whatever HEAD is: which commit carried an anchor, the fingerprints of
lines of work, and links from old commits to new.
"""

from __future__ import annotations

from collections.abc import Iterable, Set
from typing import Any

from branchmem.core.anchors import Anchor, Link, State, Step
from branchmem.core.records import COMMIT_ID
from branchmem.git.diffs import Diffs
from branchmem.git.repository import Repository
from branchmem.visibility import rewrites
from branchmem.visibility.cache import CacheFile
from branchmem.visibility.carrying import Carrying
from branchmem.visibility.journal import Journal
from branchmem.visibility.landings import Landings, steps_for
from branchmem.visibility.lines import Line, follow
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
        links: list[Link],
        steps: list[Step],
        cache: CacheFile,
        progress: Progress,
    ) -> None:
        self._repository = repository
        self._clone = clone
        self._steps = steps
        self._cache = cache
        self._progress = progress
        self._diffs = Diffs(repository)
        self.anchors = anchors
        self.links = links
        self.new_links: list[Link] = []
        self.new_steps: list[Step] = []
        # Anchors that have a new state: this clone's own, and others' whose edit has arrived.
        self.advanced: list[Anchor] = []
        self.borrowed: list[Anchor] = []
        self.lines: dict[int, Line] = {}
        # The commits whose fate matters, and the commits that the default branch lacks.
        self.tracked: set[str] = set()
        self.unmerged: Set[str] = set()

        self._last: dict[str, Any] = cache.load() or {}
        # With less evidence than we remember storing, the database was replaced or restored.
        if self._last.get("evidence", 0) > len(links) + len(steps):
            self._last = {}
        self._done: set[str] = set(self._last.get("done", ()))
        self._authored: dict[str, int] = self._last.get("authored", {})
        self._next: dict[str, Any] | None = None

    def run(self) -> None:
        if not self.anchors:
            return
        self._track(anchor.commit for anchor in self.anchors)
        self._track(link.new for link in self.links)
        unseen = self.tracked - self._authored.keys()
        tell = self._progress if len(unseen) > _WORTH_TELLING or not self._last else lambda _: None
        try:
            tell("Reading branches and history…")
            journal = Journal.read(self._repository)
            terrain = Terrain(self._repository, journal, self._last.get("terrain"))
            terrain.update(unseen, self._earliest_orphan(journal))
            self._settle(journal, terrain)
            tell("Looking for squashed and rebased work…")
            self._link(journal, terrain)
        finally:
            tell("")
        self.unmerged = terrain.side.keys()
        self._next = {
            "terrain": terrain.to_cache(self.tracked),
            "evidence": len(self.links) + len(self._steps),
            "done": self._done,
            "authored": self._authored,
            "borrowed": {_mark(anchor): anchor.commit for anchor in self.borrowed},
        }

    def remember(self) -> None:
        if self._next:
            self._cache.save(self._next)

    def _track(self, commits: Iterable[str | None]) -> None:
        new = set(commits) - self.tracked
        known = self._authored
        self.tracked |= {sha for sha in new if sha and (sha in known or COMMIT_ID.fullmatch(sha))}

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
        self.anchors = [changed.get(anchor.id, anchor) for anchor in self.anchors]
        self.lines = {id_: line for id_, line in lines.items() if id_ not in changed}
        self._track(anchor.commit for anchor in changed.values())

    def _link(self, journal: Journal, terrain: Terrain) -> None:
        """Rule 3. Where work lands on another branch, that branch is followed in turn."""
        landings = Landings(self._repository, terrain, self._diffs)
        recorded = sorted(r for r in rewrites.rewrites_in(journal) if r.key not in self._done)
        while True:
            tracked = set(self.tracked)
            related = terrain.related(tracked)
            wanted = related | tracked
            due = [r for r in recorded if not wanted.isdisjoint(rewrites.replaced_by(r, terrain))]
            recorded = sorted(set(recorded).difference(due))
            self._done |= {rewrite.key for rewrite in due}
            self._add(rewrites.links_from(due, terrain, self._diffs))
            if self.tracked == tracked:
                self._compare(related, landings, journal, terrain)
            if terrain.related(self.tracked) == related and self.tracked <= wanted:
                return

    def _compare(
        self, related: set[str], landings: Landings, journal: Journal, terrain: Terrain
    ) -> None:
        stepped = {step.commit for step in self._steps}
        steps = steps_for(map(terrain.side.__getitem__, related - stepped), terrain, self._diffs)
        self._steps += steps
        self.new_steps += steps
        new = {sha for sha in stepped if sha not in self._done} | {step.commit for step in steps}
        self._done |= new
        unseen = self.tracked - self._authored.keys()
        found = terrain.fetch(unseen | (self.tracked & terrain.arrived))
        self._authored |= dict.fromkeys(unseen, 0) | {s: c.authored for s, c in found.items()}
        if not (new or found or terrain.arrived):
            return

        backports = [s for s in landings.backports(self.tracked) if s.commit not in stepped]
        on_trunk = {link.old for link in self.links if link.new not in terrain.side}
        self._add(landings.find(self._steps, new, on_trunk))
        if backports:
            copied = {step.commit for step in backports}
            self._add(x for x in landings.find(backports, copied, copied) if x.old in self.tracked)

        # A copy keeps the author's date, which is how we know whom to ask git about.
        dates = {commit.authored for commit in terrain.side.values()}
        originals = terrain.fetch(
            {*related, *(sha for sha, authored in self._authored.items() if authored in dates)}
        )
        linked = {link[:2] for link in self.links}
        news = {*new, *found, *terrain.arrived}
        self._add(
            rewrites.links_to_copies(
                list(originals.values()),
                list(terrain.known.values()),
                lambda old, new: (old in news or new in news) and (old, new) not in linked,
                journal,
                self._diffs,
            )
        )
        self._add(rewrites.links_in_messages(terrain.known.values(), related | self.tracked))

    def _add(self, links: Iterable[Link]) -> None:
        known = {link[:2] for link in self.links}
        for link in links:
            if link.old != link.new and link[:2] not in known:
                known.add(link[:2])
                self.links.append(link)
                self.new_links.append(link)
        self._track(link.new for link in self.new_links)


def _mark(anchor: Anchor) -> str:
    """Names an anchor in the cache, which may outlive the database that gave out its id."""
    return f"{anchor.id}@{anchor.origin.time if anchor.origin else 0}"
