"""Replays the reflog of a worktree's HEAD, keeping track of whether that is on a line of work."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf

from branchmem.core.anchors import Origin
from branchmem.core.records import COMMIT_ID
from branchmem.git.refs import Entry
from branchmem.visibility.journal import FIRST_COMMIT, RESET, Journal

_UNKNOWN = "?"  # the start point of a branch whose reflog is gone
# `git rebase UPSTREAM BRANCH` logs only this where it has nothing to do but switch.
_REBASE_SWITCH = "rebase: checkout "


class Replay:
    """What HEAD did after `origin` was recorded."""

    def __init__(self, origin: Origin, journal: Journal) -> None:
        self._origin, self._journal = origin, journal
        self._log = journal.head_logs.get(origin.worktree, [])
        start = _position(self._log, origin)
        self._last_before = self._log[start - 1] if start else None
        self.began = max(origin.time, self._last_before.time if self._last_before else 0)
        self.has_moved = start < len(self._log)

        # The branch that it began on, under each name that it has had since.
        self.own_names = journal.later_names(origin.branch, origin.time)
        # Each branch on the line, with the time that it joined.
        self.joined = dict.fromkeys(self.own_names, self.began)
        self.is_on = origin.worktree in journal.worktrees
        self._is_on_own = True
        self._absences: list[tuple[float, float]] = [] if self.is_on else [(0, inf)]

        self.commits: list[str] = []
        # Those of them made on the branch that it began on.
        self.own_commits: list[str] = []
        # Those made after HEAD was reset, or away: either may have cleared the files.
        self.after_break: set[str] = set()
        self._is_broken = False
        # Where HEAD went back to, if the work was recorded in a rebase that was aborted.
        self.returned_to: str | None = None
        self._is_in_later_rebase = False

        for index in range(start, len(self._log)):
            self._play(index)

    def was_on(self, second: int) -> bool:
        """Whether HEAD was on the line for all of that second."""
        return not any(left <= second <= back for left, back in self._absences)

    def _play(self, index: int) -> None:
        entry = self._log[index]
        if moved := entry.checkout:
            self._is_in_later_rebase = False  # `rebase --quit` logs nothing
            self._check_out(index, *moved)
        elif step := entry.rebase_step:
            self._rebase(entry, *step)
        elif entry.message.startswith(_REBASE_SWITCH):
            self._arrive_on(entry.message.removeprefix(_REBASE_SWITCH))
        elif entry.message.startswith(FIRST_COMMIT):  # nor does a move to an orphan branch
            self._arrive_on(None)
        elif entry.makes_commit:
            self._add(entry.commit)

        self._is_broken |= not self.is_on or entry.message.startswith(RESET)
        if not self.is_on:
            following = self._log[index + 1].time if index + 1 < len(self._log) else inf
            self._absences.append((entry.time, following))

    def _add(self, commit: str) -> None:
        if not self.is_on or self._is_in_later_rebase:
            return
        self.commits.append(commit)
        if self._is_on_own:
            self.own_commits.append(commit)
        if self._is_broken:
            self.after_break.add(commit)

    def _arrive_on(self, branch: str | None) -> None:
        self.is_on, self._is_on_own = branch in self.joined, branch in self.own_names

    def _rebase(self, entry: Entry, step: str, detail: str) -> None:
        if step == "start":
            self._is_in_later_rebase = True
        elif _is_new(entry):
            self._add(entry.commit)
        elif step in ("finish", "abort"):
            if not self._is_in_later_rebase:
                self._end_own_rebase(entry, is_aborted=step == "abort")
            self._is_in_later_rebase = False
            if detail.startswith("returning to refs/heads/"):
                self._arrive_on(detail.removeprefix("returning to refs/heads/"))

    def _end_own_rebase(self, entry: Entry, *, is_aborted: bool) -> None:
        """Work on a commit that the rebase made shares the fate of that commit."""
        if is_aborted:
            self.commits, self.own_commits = [], []
            self.returned_to, self._is_broken = entry.commit, True
        base = self._last_before
        if base and not self.commits and _is_new(base):
            self._add(base.commit)

    def _check_out(self, index: int, source: str, target: str) -> None:
        origin, journal, entry = self._origin, self._journal, self._log[index]
        stayed = entry.commit == (self._log[index - 1].commit if index else origin.base)
        if self._detaches(index):
            self.is_on &= origin.branch is None or (stayed and target in ("HEAD", source))
            self._is_on_own = origin.branch is None
            return
        if self.is_on and self._inherits(index, source, target, stayed=stayed):
            self.joined |= dict.fromkeys(journal.later_names(target, entry.time), entry.time)
        elif target in self.own_names and journal.is_reborn(target, self.began, origin):
            birth = journal.birth(target)
            if birth and birth.time <= entry.time:
                self.joined.pop(target, None)
        self._arrive_on(target)

    def _inherits(self, index: int, source: str, target: str, *, stayed: bool) -> bool:
        """Rule 4: making a branch changes nothing, and uncommitted edits go along."""
        origin, journal = self._origin, self._journal
        start_point = self._start_point(index, target)
        if start_point == _UNKNOWN:
            # It may as well have been a sibling, unless there is no other line for the work.
            return stayed and not self.own_names & (journal.refs.local.keys() - {journal.default})
        # `git stash branch` names the commit.
        if origin.edits and start_point in (origin.base, *journal.refs.namesakes(source)):
            return True
        return stayed and start_point in ("HEAD", source)

    def _start_point(self, index: int, target: str) -> str | None:
        """What `target` was made from, if the checkout at `index` is the first move to it."""
        entry, birth = self._log[index], self._journal.birth(target)
        if birth is None and target in self._journal.refs.local:
            return None
        if birth is None or birth.time > entry.time:
            return None if self._has_visited(target, index, since=0) else _UNKNOWN
        is_from_here = birth.commit == entry.commit and birth.time >= self._origin.time
        # "HEAD" is this worktree's only where one command both made the branch and moved to it.
        is_anyones = birth.created_from == "HEAD" and entry.time - birth.time > 1
        if not is_from_here or is_anyones or self._has_visited(target, index, birth.time):
            return None
        return birth.created_from

    def _has_visited(self, branch: str, index: int, since: int) -> bool:
        for earlier in reversed(self._log[:index]):
            if earlier.time < since:
                break
            if branch in earlier.message and branch in (earlier.checkout or ()):
                return True
        return False

    def _detaches(self, index: int) -> bool:
        """`checkout --detach main` is logged as a move to main, but the next is not from main."""
        for position in range(index + 1, len(self._log)):
            if moved := self._log[position].checkout:
                return bool(COMMIT_ID.fullmatch(moved[0]))
        if any(entry.rebase_step for entry in self._log[index + 1 :]):
            return False
        head = self._journal.head_of(self._origin.worktree)
        return head is not None and head.branch is None


def _is_new(entry: Entry) -> bool:
    """Whether it made its commit. The "reset" step of `--rebase-merges` only moves to one."""
    return entry.makes_commit or (entry.replays_commit and "(reset): " not in entry.message)


def _position(log: Sequence[Entry], origin: Origin) -> int:
    """How many entries there were when the work was recorded."""
    count = origin.position
    if count and count <= len(log) and log[count - 1].commit == origin.base:
        return count

    # Old entries have expired since, or the count was not taken: look for the same state.
    matches: list[int] = []
    branch: str | None = origin.branch
    for index in reversed(range(len(log))):
        entry = log[index]
        if entry.commit == origin.base and (origin.branch in (None, branch)):
            if entry.time <= origin.time:
                return index + 1
            matches.append(index + 1)
        if names := entry.checkout or entry.rename:
            branch = names[0]
    return matches[-1] if matches else sum(entry.time <= origin.time for entry in log)
