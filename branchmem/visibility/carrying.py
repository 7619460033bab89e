"""Finds the commit that carried an uncommitted edit, or finds that it was thrown away."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from branchmem.core.anchors import Anchor, Origin, State
from branchmem.core.edits import Edit
from branchmem.git import worktree
from branchmem.git.commits import Commit
from branchmem.git.diffs import Diffs
from branchmem.git.repository import Repository
from branchmem.visibility.journal import Journal
from branchmem.visibility.lines import Line
from branchmem.visibility.orphans import first_commits
from branchmem.visibility.terrain import Terrain

_FIRST_COMMITS = 50  # of a line, among which a reworked edit is still recognised


@dataclass(frozen=True)
class Carrying:
    repository: Repository
    journal: Journal
    terrain: Terrain
    diffs: Diffs

    def settle_edits(
        self, anchors: Sequence[Anchor], lines: Mapping[int, Line], new: Collection[int]
    ) -> list[Anchor]:
        """Only a commit that contains an edit carries it. Other clones' anchors have no line."""
        self.terrain.fetch(sha for line in lines.values() for sha in line.commits[:_FIRST_COMMITS])
        asked = [(a, a.origin, lines.get(a.id)) for a in anchors if a.origin]
        suspects = {a.id: self._suspects(origin, line, a.id in new) for a, origin, line in asked}
        files = self.diffs.files(c.pair for commits in suspects.values() for c in commits)
        for anchor, origin, _ in asked:
            suspects[anchor.id] = [
                commit
                for commit in suspects[anchor.id]
                if any(file.path in origin.edits for file in files.get(commit.pair, ()))
            ]
        self.diffs.changes(commit.pair for commits in suspects.values() for commit in commits)
        settled = [self._settle_edit(a, origin, line, suspects[a.id]) for a, origin, line in asked]
        return self._without_discarded(settled, lines)

    def _suspects(self, origin: Origin, line: Line | None, is_new: bool) -> list[Commit]:
        """The line's own commits in order, then any other that is new to this anchor."""
        known, side = self.terrain.known, self.terrain.side
        own = line.commits[:_FIRST_COMMITS] if line else []
        others = self.terrain.since(origin.time) if is_new else self.terrain.arrived
        ordered = sorted(others, key=lambda sha: (known[sha].committed, sha not in side, sha))
        commits = (known[sha] for sha in dict.fromkeys([*own, *ordered]) if sha in known)
        return [commit for commit in commits if len(commit.parents) == 1 or commit.sha in own]

    def _settle_edit(
        self, anchor: Anchor, origin: Origin, line: Line | None, suspects: Sequence[Commit]
    ) -> Anchor:
        changes = self.diffs.changes(commit.pair for commit in suspects)
        own = set(line.commits) if line else set()
        unlogged = (
            set(first_commits(origin, line, self.journal, self.terrain))
            if line and suspects
            else set()
        )
        exact, reworked = [], []
        for commit in suspects:
            theirs = changes[commit.pair].edits
            shared = [(edit, theirs[path]) for path, edit in origin.edits.items() if path in theirs]
            found = sum(mine.found_in(other) for mine, other in shared)
            whole = found == _size(mine for mine, _ in shared)
            most = found and 2 * found >= _size(origin.edits.values())
            if commit.sha in own and whole:
                exact.append(commit)
            elif commit.sha in own and any(mine.overlaps(other) for mine, other in shared):
                # While the edit may be in a stash, a like change is not taken for it.
                if found or self.journal.last_stash < origin.time:
                    reworked.append(commit)
            elif commit.sha in unlogged and (most or whole):
                (exact if whole else reworked).append(commit)
            elif whole and most and self._may_have_moved_to(commit, origin, line):
                exact.append(commit)
        # What the line itself committed comes before a squash of that, which is exact too.
        carriers = sorted(
            exact + reworked, key=lambda c: c.sha not in own and c.sha not in unlogged
        )
        if carriers:
            return anchor._replace(state=State.COMMITTED, commit=carriers[0].sha)
        return anchor._replace(state=State.THROWN_AWAY) if line and line.has_vanished else anchor

    def _may_have_moved_to(self, commit: Commit, origin: Origin, line: Line | None) -> bool:
        """Whether a commit off the line has this very edit, and not an older or a parallel one."""
        if self.terrain.is_ancestor(commit, origin.base or "", {}):
            return False
        if line is None:
            # A code host may squash it under another address.
            is_theirs = commit.email == origin.email or self.terrain.is_on_default(commit.sha)
            return is_theirs and commit.sha not in self.journal.made
        if commit.committed < origin.time and commit.parents[0] != origin.base:
            return False
        home = self.journal.worktrees.get(origin.worktree)
        if home is None or self.journal.made_in.get(commit.sha) == home.id:
            return True
        left = ((edit, worktree.read_text(home.top / path)) for path, edit in origin.edits.items())
        return not all(_is_applied(edit, text or "") for edit, text in left)

    def _without_discarded(self, anchors: list[Anchor], lines: Mapping[int, Line]) -> list[Anchor]:
        """An edit is thrown away once its line has moved on, and no file or stash has it."""
        passed = {
            anchor.id: anchor.origin.edits
            for anchor in anchors
            if anchor.state is State.AHEAD
            and anchor.origin
            and anchor.origin.worktree == self.repository.worktree_id
            and anchor.origin.time > self.journal.last_stash
            and anchor.id in lines
            and lines[anchor.id].commits
        }
        if not passed or self.repository.is_mid_operation:
            return anchors
        paths = {path for edits in passed.values() for path in edits}
        dirty = set(worktree.changed_paths(self.repository, paths))
        discarded = {id_ for id_, edits in passed.items() if dirty.isdisjoint(edits)}
        return [a._replace(state=State.THROWN_AWAY) if a.id in discarded else a for a in anchors]


def _size(edits: Iterable[Edit]) -> int:
    return sum(len(edit.substance) for edit in edits)


def _is_applied(edit: Edit, text: str) -> bool:
    lines = Edit.between("", text).added
    return edit.added <= lines if edit.added else not edit.removed <= lines
