"""Looks for an edit in the worktree where it was made: in its commits, its files and the stashes.

There half of its lines will do or, if nothing can have undone it, a change at the same place.
A rework needs only a third of the lines, but after a reset or a stash it needs half, and after a
restore four fifths: the edit was put away, so what follows may be its replacement.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from enum import Enum, auto
from typing import NamedTuple

from branchmem.core import limits
from branchmem.core.anchors import Origin
from branchmem.core.edits import Edit
from branchmem.git.commits import Commit
from branchmem.visibility.anchors import matching
from branchmem.visibility.anchors.line_of_work import LineOfWork, first_commits, line_of
from branchmem.visibility.anchors.matching import Edits, Lines
from branchmem.visibility.changes import Commits, Files
from branchmem.visibility.history import History


class Uncommitted(Enum):
    IN_FILES = auto()
    IN_STASH = auto()


Holder = str | Uncommitted  # or a commit's id


class _Part(NamedTuple):
    """The lines of an edit that one commit, stash or worktree has."""

    holder: Holder
    found: Lines
    # Those, and the lines that it has in other words.
    kept: Lines


class OwnWorktree(NamedTuple):
    """An edit, and what has happened in its worktree since."""

    origin: Origin
    line: LineOfWork
    # The commits that were made since, on the line of work or elsewhere in its worktree.
    made: Sequence[Commit]
    # By path, what an agent's later edits have made of it.
    sequels: Edits
    # The files that are known to have been put back.
    restored: Set[str]
    history: History
    commits: Commits

    def holder(self, files: Files | None) -> Holder | None:
        """What has most of the edit, or None if too little of it is left."""
        stashed = self._in_stashes()
        for anywhere in (False, True):  # in its own files first, since it seldom moves
            own, others = self._in_commits(anywhere=anywhere)
            loose = [self._in_files(files, anywhere=anywhere), *stashed] if files else stashed
            # Its own commit comes before a squash of that, which may have more of it.
            for parts in (own + loose, own + others + loose):
                if matching.is_enough({x for part in parts for x in part.kept}, self.origin.edits):
                    return max(parts, key=lambda part: (len(part.found), len(part.kept))).holder
        return None

    def _in_commits(self, *, anywhere: bool) -> tuple[list[_Part], list[_Part]]:
        """The parts in the commits of the line of work, and those in the worktree's others."""
        origin, line, made = self.origin, self.line, self.made
        more = self.commits.paths(made) if anywhere else {}
        asked = [(c, {*origin.edits, *more.get(c, ())[: limits.EDITED_FILES]}) for c in made]
        unbroken = set() if self._stashes() else set(line.commits) - line.after_break
        own: list[_Part] = []
        others: list[_Part] = []
        for commit, change in zip(made, self.commits.changes(asked), strict=True):
            if origin.change_id:
                is_own = is_unbroken = commit.change_id == origin.change_id
                may_have_it = is_own
            else:
                is_own = commit.sha in line.commits or commit.sha not in line.made
                is_unbroken = commit.sha in unbroken
                may_have_it = is_own or not line.was_reset
            intact = origin.edits.keys() if is_unbroken and len(commit.parents) < 2 else set()
            part = self._part(commit.sha, change, intact, change.keys() if may_have_it else set())
            (own if is_own else others).append(part)
        return own, others

    def _in_files(self, files: Files, *, anywhere: bool) -> _Part:
        origin, line, jujutsu = self.origin, self.line, self.history.reflogs.jujutsu
        change = files.change({*origin.edits, *(files.changed_paths if anywhere else ())})
        # Only git can tell of a change without lines, such as an empty file or a new mode.
        change = {path: edit for path, edit in origin.edits.items() if not edit.substance} | change
        if not change or matching.is_copy(origin.edits, change):
            return self._part(Uncommitted.IN_FILES, change, set(), set())

        last_clean = files.last_clean(origin.edits.keys() & change)
        # Git's index tells when it last wrote a file. Unless HEAD moved, that was a restore.
        rewritten = {path for path, time in last_clean.items() if time > origin.recorded}
        own = self if line.has_moved else self._replace(restored=self.restored | rewritten)
        if jujutsu and origin.change_id:
            is_unbroken = may_have_it = jujutsu.working_copy.change_id == origin.change_id
        else:
            is_unbroken, may_have_it = not line.is_broken, True
        changed = last_clean.keys() if may_have_it else set()
        intact = changed - rewritten if is_unbroken else set()
        return own._part(Uncommitted.IN_FILES, change, intact, changed)

    def _in_stashes(self) -> list[_Part]:
        changes = self.commits.stashed(self._stashes(), self.origin.edits)
        return [self._part(Uncommitted.IN_STASH, each, set(), each.keys()) for each in changes]

    def _stashes(self) -> Sequence[str]:
        """The stashes that were made since, and the edit's change if Jujutsu has left it."""
        origin, reflogs = self.origin, self.history.reflogs
        heads = reflogs.jujutsu.heads if reflogs.jujutsu and origin.change_id else []
        return [
            *(entry.commit for entry in reflogs.stashes if entry.time >= origin.time),
            *(head.sha for head in heads if head.change_id == origin.change_id),
        ][-limits.STASHES :]

    def _part(self, holder: Holder, change: Edits, intact: Set[str], changed: Set[str]) -> _Part:
        """What `change` has of the edit.

        In the `intact` files, a change at the same place is the edit reworked. In the `changed`
        ones, so is any change where the lines of either are not known.
        """
        edits = self.origin.edits
        found = matching.found_lines(edits, change, self.restored)
        lines = matching.lines_of(edits)
        lacking = ({path for path, _ in lines - found} & change.keys()) - self.restored
        filtered = self.commits.filtered(lacking & changed)

        def is_reworked(path: str) -> bool:
            edit, other = edits[path], Edit() if path in filtered else change[path]
            if not (edit.substance and other.substance):
                return path in changed
            if sequel := self.sequels.get(path):
                return 2 * len(sequel.found_in(other)) >= len(sequel.substance) or (
                    path in intact and matching.is_reworked(sequel, other)
                )
            return path in intact and matching.is_reworked(edit, other)

        reworked = set(filter(is_reworked, lacking))
        return _Part(holder, found, found | {line for line in lines if line[0] in reworked})


def read_own_worktrees(
    origins: Mapping[int, Origin], history: History, commits: Commits
) -> dict[int, OwnWorktree]:
    """The OwnWorktree for each of this clone's edits, under the same key."""
    lines = {key: line_of(origin, history) for key, origin in origins.items()}
    # For all at once, in one git process each. The answers are kept.
    logged = (shas for line in lines.values() for shas in (line.commits, line.made))
    history.read(sha for shas in logged for sha in shas[: limits.FIRST_COMMITS])
    made = {key: _made(origin, lines[key], history) for key, origin in origins.items()}
    commits.changes([(each, origins[key].edits) for key in origins for each in made[key]])

    own_worktrees = {}
    later: dict[tuple[str, str], list[Edit]] = {}  # by worktree and path, the newest first
    for key, origin in sorted(origins.items(), key=lambda each: (-each[1].recorded, -each[0])):
        sequels = {}
        for path, edit in origin.edits.items():
            steps = later.setdefault((origin.worktree, path), [])
            if (sequel := matching.sequel(edit, reversed(steps))) is not None:
                sequels[path] = sequel
            if origin.is_captured:
                steps.append(edit)
        restored = {path for path, sequel in sequels.items() if not sequel.substance}
        own_worktrees[key] = OwnWorktree(
            origin, lines[key], made[key], sequels, restored, history, commits
        )
    return own_worktrees


def _made(origin: Origin, line: LineOfWork, history: History) -> list[Commit]:
    own = [*line.commits, *first_commits(origin, line, history)][: limits.FIRST_COMMITS]
    shas = dict.fromkeys(own + line.made[: limits.FIRST_COMMITS])
    return [
        commit
        for commit in filter(None, map(history.commits.get, shas))
        if commit.sha in own or (len(commit.parents) == 1 and is_later(commit, origin, history))
    ]


def is_later(commit: Commit, origin: Origin, history: History, slack: int = 0) -> bool:
    """True if the commit may have been made after the work, by a clock that is `slack` behind."""
    may_be = commit.committed >= origin.time - slack or commit.parents[:1] == (origin.base,)
    return may_be and not history.is_ancestor(commit, origin.base or "")
