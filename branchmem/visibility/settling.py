"""Moves on the anchors that are ahead of a commit: carried, fallen back or thrown away."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field

from branchmem.core.anchors import Anchor, Link, Origin, State
from branchmem.git.diffs import Diffs
from branchmem.visibility.carrying import Carrying
from branchmem.visibility.journal import Journal
from branchmem.visibility.lines import Line, follow
from branchmem.visibility.orphans import first_commits, merged_commits, pushed_commit
from branchmem.visibility.rule import follow_links
from branchmem.visibility.terrain import Terrain


@dataclass
class Settling:
    anchors: list[Anchor]
    clone: str
    journal: Journal
    terrain: Terrain
    diffs: Diffs
    # Anchors that have a new state: for good, or only as far as this clone can tell today.
    advanced: list[Anchor] = field(default_factory=list)
    borrowed: list[Anchor] = field(default_factory=list)
    # By anchor id: the lines of those that are still ahead, and the commits that may carry one.
    lines: dict[int, Line] = field(default_factory=dict)
    unsure: dict[int, list[str]] = field(default_factory=dict)

    @property
    def commits(self) -> list[str | None]:
        """Those that have come to matter."""
        carriers = [anchor.commit for anchor in (*self.advanced, *self.borrowed)]
        return carriers + [commit for commits in self.unsure.values() for commit in commits]

    def settle_edits(self, borrowed: Mapping[str, str], seen: Set[str]) -> None:
        """Rules 2 and 4 for notes on edits, which any clone can recognise in a commit.

        Those `seen` before are compared only with new commits, or have a `borrowed` carrier.
        """
        waiting, lines = [], {}
        for anchor, origin in self._unsettled(State.THROWN_AWAY):
            if commit := borrowed.get(mark_of(anchor)):
                self.borrowed.append(anchor.carried_by(commit))
            elif origin.edits:
                waiting.append(anchor)
                if origin.clone == self.clone:
                    lines[anchor.id] = self._line_of(anchor, origin)
        new = {anchor.id for anchor in waiting if mark_of(anchor) not in seen}
        carrying = Carrying(self.journal, self.terrain, self.diffs)
        settled = carrying.settle_edits(waiting, lines, new) if waiting else []
        for before, after in zip(waiting, settled, strict=True):
            if after.state is not before.state:
                # Only its own clone can tell which of several like commits really carried it.
                (self.advanced if after.id in lines else self.borrowed).append(after)
            elif after.id in lines:
                self.lines[after.id] = lines[after.id]

    def settle_findings(self) -> None:
        """Rules 2 and 4 for findings."""
        for anchor, origin in self._unsettled(State.IN_DOUBT):
            if origin.edits:
                continue
            if origin.clone == self.clone:
                self._settle_finding(anchor, origin, self._line_of(anchor, origin))
            elif commit := pushed_commit(origin, self.journal, self.terrain):
                self.advanced.append(anchor.carried_by(commit))

    def _settle_finding(self, anchor: Anchor, origin: Origin, line: Line) -> None:
        commits = line.commits[:1] or first_commits(origin, line, self.journal, self.terrain)
        is_ahead = anchor.state is State.AHEAD
        if is_ahead and len(commits) == 1 and not (line.commits and line.is_by_offshoot):
            self.advanced.append(anchor.carried_by(commits[0]))
            return
        self.lines[anchor.id] = line
        if commits:
            self.unsure[anchor.id] = commits
        elif is_ahead and line.has_vanished:
            self.advanced.append(anchor._replace(state=State.FALLEN_BACK))
        elif line.returned_to not in (None, anchor.commit):
            # The commit that it started from is the aborted rebase's, and not the branch's.
            self.advanced.append(anchor._replace(commit=line.returned_to))

    def conclude(self, links: Iterable[Link], present: Iterable[str]) -> None:
        """Once every commit that may have carried a finding has landed, it matters little which."""
        on_default = set(filter(self.terrain.is_on_default, present))
        landed = on_default | follow_links(links, on_default).keys()
        for anchor in (anchor for anchor in self.anchors if anchor.id in self.unsure):
            commits = self.unsure[anchor.id]
            carried = anchor.carried_by(commits[-1])
            if landed.issuperset(commits):
                self.advanced.append(carried)
            elif not self.lines[anchor.id].has_vanished:
                self.borrowed.append(carried)
            elif anchor.state is State.AHEAD:
                self.advanced.append(anchor._replace(state=State.IN_DOUBT))

    def _unsettled(self, or_state: State) -> list[tuple[Anchor, Origin]]:
        return [
            (a, a.origin) for a in self.anchors if a.origin and a.state in (State.AHEAD, or_state)
        ]

    def _line_of(self, anchor: Anchor, origin: Origin) -> Line:
        if anchor.state is not State.AHEAD:
            return Line()
        line = follow(origin, self.journal)
        line.commits = line.commits or merged_commits(origin, line, self.journal, self.terrain)
        return line


def mark_of(anchor: Anchor) -> str:
    """Names an anchor in the cache, which may outlive the database that gave out its id."""
    return f"{anchor.id}@{anchor.origin.time if anchor.origin else 0}"
