"""Finds the commit that carried an uncommitted edit, or finds that it was thrown away."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from branchmem.core.anchors import Anchor, Origin, State
from branchmem.core.edits import Edit, Likeness
from branchmem.git import worktree
from branchmem.git.blobs import read_blobs
from branchmem.git.commits import Commit
from branchmem.git.diffs import Diffs, Pair
from branchmem.git.patches import FileChange
from branchmem.git.runner import decode
from branchmem.visibility.journal import Journal
from branchmem.visibility.lines import Line
from branchmem.visibility.orphans import first_commits
from branchmem.visibility.terrain import Terrain

_FIRST_COMMITS = 50  # of a line, among which a reworked edit is still recognised


@dataclass(frozen=True)
class Carrying:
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
        # Read for all anchors at once, in one git process each. `diffs` remembers.
        files = self.diffs.files(_pairs(suspects))
        suspects = {a.id: _touching(origin, suspects[a.id], files) for a, origin, _ in asked}
        self.diffs.changes(_pairs(suspects))

        settled = []
        for anchor, origin, line in asked:
            if carrier := self._carrier(origin, line, suspects[anchor.id]):
                settled.append(anchor.carried_by(carrier))
            elif line and line.has_vanished:
                settled.append(anchor._replace(state=State.THROWN_AWAY))
            else:
                settled.append(anchor)
        discarded = self._discarded(settled, lines)
        return [a._replace(state=State.THROWN_AWAY) if a.id in discarded else a for a in settled]

    def _suspects(self, origin: Origin, line: Line | None, is_new: bool) -> list[Commit]:
        """The line's own commits in order, then any other that is new to this anchor."""
        known, side = self.terrain.known, self.terrain.side
        own = line.commits[:_FIRST_COMMITS] if line else []
        others = self.terrain.since(origin.time) if is_new else self.terrain.arrived
        ordered = sorted(others, key=lambda sha: (known[sha].committed, sha not in side, sha))
        commits = (known[sha] for sha in dict.fromkeys([*own, *ordered]) if sha in known)
        return [commit for commit in commits if len(commit.parents) == 1 or commit.sha in own]

    def _carrier(self, origin: Origin, line: Line | None, suspects: Sequence[Commit]) -> str | None:
        """The line's own commit comes before a squash of it, and an exact one before a rework."""
        alike = {c: Likeness.of(origin.edits, self._edits_of(c, origin)) for c in suspects}
        if line and (on_line := self._carriers_on(line, origin, alike)):
            return min(on_line, key=lambda commit: not alike[commit].is_exact).sha
        copies = (c for c, likeness in alike.items() if likeness.is_exact and likeness.has_half)
        return next((c.sha for c in copies if self._may_have_moved_to(c, origin, line)), None)

    def _carriers_on(
        self, line: Line, origin: Origin, alike: Mapping[Commit, Likeness]
    ) -> list[Commit]:
        unlogged = first_commits(origin, line, self.journal, self.terrain) if alike else []

        def carries(commit: str, likeness: Likeness) -> bool:
            if commit not in line.commits:
                return commit in unlogged and (likeness.is_exact or likeness.has_half)
            # A change that shares only the place is the edit reworked, unless that may be gone.
            may_be_gone = commit in line.after_break or self.journal.last_stash >= origin.time
            is_reworked = likeness.overlaps and (likeness.found > 0 or not may_be_gone)
            return likeness.is_exact or is_reworked

        return [commit for commit, likeness in alike.items() if carries(commit.sha, likeness)]

    def _edits_of(self, commit: Commit, origin: Origin) -> Mapping[str, Edit]:
        if commit.parents:
            change = self.diffs.changes([commit.pair]).get(commit.pair)
            return change.edits if change else {}
        # An orphan branch's first commit, or a shallow clone's oldest, adds whole files.
        paths = {f"{commit.sha}:{path}": path for path in origin.edits}
        blobs = read_blobs(self.journal.repository, paths).items()
        return {paths[name]: Edit.between("", decode(blob)) for name, blob in blobs if blob}

    def _may_have_moved_to(self, commit: Commit, origin: Origin, line: Line | None) -> bool:
        """Whether a commit off the line has this very edit, and not an older or a parallel one."""
        if self.terrain.is_ancestor(commit, origin.base or ""):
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
        return not _files_hold(origin, home.top)

    def _discarded(self, anchors: Sequence[Anchor], lines: Mapping[int, Line]) -> set[int]:
        """An edit is thrown away once HEAD has moved on, and no file or stash has it."""
        repository = self.journal.repository
        if repository.top is None or repository.is_mid_operation:
            return set()
        passed = {
            anchor.id: origin.edits
            for anchor in anchors
            if anchor.state is State.AHEAD and (line := lines.get(anchor.id))
            if (origin := anchor.origin) and origin.worktree == repository.worktree_id
            if origin.time > self.journal.last_stash
            if line.commits or (line.has_moved and not _files_hold(origin, repository.top))
        }
        if not passed:
            return set()
        paths = {path for edits in passed.values() for path in edits}
        dirty = set(worktree.changed_paths(repository, paths))
        return {id_ for id_, edits in passed.items() if dirty.isdisjoint(edits)}


def _pairs(suspects: Mapping[int, Sequence[Commit]]) -> list[Pair]:
    return [commit.pair for commits in suspects.values() for commit in commits if commit.parents]


def _touching(
    origin: Origin, commits: Sequence[Commit], files: Mapping[Pair, Sequence[FileChange]]
) -> list[Commit]:
    """Those that may have changed one of the edited files."""
    return [
        commit
        for commit in commits
        if not commit.parents or any(f.path in origin.edits for f in files.get(commit.pair, ()))
    ]


def _files_hold(origin: Origin, top: Path) -> bool:
    texts = ((edit, worktree.read_text(top / path)) for path, edit in origin.edits.items())
    return all(edit.is_applied_to(text or "") for edit, text in texts)
