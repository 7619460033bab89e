"""Finds what became of pending anchors: carried by a commit, fallen back or thrown away."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path

from branchmem.core.anchors import Anchor, Link, Origin, State
from branchmem.core.edits import Edit, Likeness
from branchmem.git import worktree
from branchmem.git.commits import Commit
from branchmem.git.diffs import Diffs, Pair
from branchmem.git.fingerprints import FileChange
from branchmem.git.objects import read_blobs
from branchmem.git.runner import decode
from branchmem.visibility.anchors.line_of_work import (
    Line,
    first_commits,
    follow,
    merged_commits,
    pushed_commit,
)
from branchmem.visibility.history import History
from branchmem.visibility.reflogs import Reflogs
from branchmem.visibility.rule import follow_links

_FIRST_COMMITS = 50  # of a line, among which a reworked edit is still recognised


@dataclass(frozen=True)
class Carrying:
    reflogs: Reflogs
    history: History
    diffs: Diffs

    def settle_edits(
        self, anchors: Sequence[Anchor], lines: Mapping[int, Line], new: Collection[int]
    ) -> list[Anchor]:
        """Only a commit that contains an edit carries it. Other clones' anchors have no line."""
        self.history.read(sha for line in lines.values() for sha in line.commits[:_FIRST_COMMITS])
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
        known, side = self.history.commits, self.history.unmerged
        own = line.commits[:_FIRST_COMMITS] if line else []
        others = self.history.since(origin.time) if is_new else self.history.new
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
        unlogged = first_commits(origin, line, self.reflogs, self.history) if alike else []

        def carries(commit: str, likeness: Likeness) -> bool:
            if commit not in line.commits:
                return commit in unlogged and (likeness.is_exact or likeness.has_half)
            # A change that shares only the place is the edit reworked, unless that may be gone.
            may_be_gone = commit in line.after_break or self.reflogs.last_stash >= origin.time
            is_reworked = likeness.overlaps and (likeness.found > 0 or not may_be_gone)
            return likeness.is_exact or is_reworked

        return [commit for commit, likeness in alike.items() if carries(commit.sha, likeness)]

    def _edits_of(self, commit: Commit, origin: Origin) -> Mapping[str, Edit]:
        if commit.parents:
            change = self.diffs.changes([commit.pair]).get(commit.pair)
            return change.edits if change else {}
        # An orphan branch's first commit, or a shallow clone's oldest, adds whole files.
        paths = {f"{commit.sha}:{path}": path for path in origin.edits}
        blobs = read_blobs(self.reflogs.repository, paths).items()
        return {paths[name]: Edit.between("", decode(blob)) for name, blob in blobs if blob}

    def _may_have_moved_to(self, commit: Commit, origin: Origin, line: Line | None) -> bool:
        """Whether a commit off the line has this very edit, and not an older or a parallel one."""
        if self.history.is_ancestor(commit, origin.base or ""):
            return False
        if line is None:
            # A code host may squash it under another address.
            is_theirs = commit.email == origin.email or self.history.is_on_default(commit.sha)
            return is_theirs and commit.sha not in self.reflogs.made
        if commit.committed < origin.time and commit.parents[0] != origin.base:
            return False
        home = self.reflogs.worktrees.get(origin.worktree)
        if home is None or self.reflogs.made_in.get(commit.sha) == home.id:
            return True
        return not _files_hold(origin, home.top)

    def _discarded(self, anchors: Sequence[Anchor], lines: Mapping[int, Line]) -> set[int]:
        """An edit is thrown away once HEAD has moved on, and no file or stash has it."""
        repository = self.reflogs.repository
        if repository.top is None or repository.is_mid_operation:
            return set()
        passed = {
            anchor.id: origin.edits
            for anchor in anchors
            if anchor.state is State.AHEAD and (line := lines.get(anchor.id))
            if (origin := anchor.origin) and origin.worktree == repository.worktree_id
            if origin.time > self.reflogs.last_stash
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


@dataclass
class Settling:
    anchors: list[Anchor]
    clone: str
    reflogs: Reflogs
    history: History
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
        carrying = Carrying(self.reflogs, self.history, self.diffs)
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
            elif commit := pushed_commit(origin, self.reflogs, self.history):
                self.advanced.append(anchor.carried_by(commit))

    def _settle_finding(self, anchor: Anchor, origin: Origin, line: Line) -> None:
        commits = line.commits[:1] or first_commits(origin, line, self.reflogs, self.history)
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
        on_default = set(filter(self.history.is_on_default, present))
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
        line = follow(origin, self.reflogs)
        line.commits = line.commits or merged_commits(origin, line, self.reflogs, self.history)
        return line


def mark_of(anchor: Anchor) -> str:
    """Names an anchor in the cache, which may outlive the database that gave out its id."""
    return f"{anchor.id}@{anchor.origin.time if anchor.origin else 0}"
