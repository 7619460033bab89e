"""Follows a line of work through the reflogs, from the moment something was recorded on it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from branchmem.core.anchors import Origin
from branchmem.core.records import COMMIT_ID
from branchmem.git.commits import closure
from branchmem.git.refs import Entry
from branchmem.visibility.journal import Journal

_UNKNOWN = "?"  # the start point of a branch whose reflog is gone


@dataclass
class Line:
    """Where a line of work is now, and the commits that were made on it since."""

    branches: set[str] = field(default_factory=set)
    # The worktree whose HEAD is still on it.
    worktree: str | None = None
    commits: list[str] = field(default_factory=list)
    # While the branch that it began on still waits for a commit: those made on its offshoots.
    is_by_offshoot: bool = False

    @property
    def has_vanished(self) -> bool:
        return not self.branches and self.worktree is None

    def includes(self, branch: str | None, worktree: str) -> bool:
        return branch in self.branches if branch else worktree == self.worktree


def follow(origin: Origin, journal: Journal) -> Line:
    replay = _Replay(origin, journal)
    replay.run()
    branches = {
        name
        for name, time in replay.joined.items()
        if name in journal.refs.local and not _is_reborn(name, time, origin, journal)
    }
    own_names = sorted(branches & replay.own_names)
    own = [
        c for name in own_names for c in _made_on(journal.branch_logs[name], origin, replay.began)
    ]
    line = Line(branches, origin.worktree if replay.is_on else None)
    if origin.edits:
        line.commits = list(dict.fromkeys([*replay.commits, *own]))
    else:
        own = replay.own_commits or own
        line.commits = own or replay.commits
        line.is_by_offshoot = bool(own_names) and not own
        # A finding, unlike an edit, goes along to a branch in another worktree.
        line.branches |= _started_from(branches, origin, journal)
    return line


class _Replay:
    """Walks the reflog of the worktree's HEAD, keeping track of whether that is on the line."""

    def __init__(self, origin: Origin, journal: Journal) -> None:
        self._origin, self._journal = origin, journal
        self._log = journal.head_logs.get(origin.worktree, [])
        self._start = _position(self._log, origin)
        last = self._log[self._start - 1] if self._start else None
        self.began = max(origin.time, last.time if last else 0)
        # Each branch on the line, with the time that it joined.
        self.joined = _with_later_names(origin.branch, origin.time, self.began, journal)
        self.own_names = set(self.joined)
        self.is_on = origin.worktree in journal.worktrees
        self.commits: list[str] = []
        # Those of them made on the branch that it began on.
        self.own_commits: list[str] = []
        self._is_on_own = True

    def run(self) -> None:
        in_later_rebase = False
        for index in range(self._start, len(self._log)):
            entry = self._log[index]
            step = entry.rebase_step
            if moved := entry.checkout:
                self._move(index, *moved)
            elif step and step[0] == "start":
                in_later_rebase = True
            elif step and step[0] in ("finish", "abort"):
                if step[0] == "abort" and not in_later_rebase:
                    self.commits, self.own_commits = [], []
                in_later_rebase = False
                if step[1].startswith("returning to refs/heads/"):
                    self.is_on = step[1].removeprefix("returning to refs/heads/") in self.joined
            elif self.is_on and not in_later_rebase and (entry.makes_commit or step):
                self.commits.append(entry.commit)
                self.own_commits += [entry.commit] * self._is_on_own

    def _move(self, index: int, source: str, target: str) -> None:
        origin, journal, entry = self._origin, self._journal, self._log[index]
        stayed = entry.commit == (self._log[index - 1].commit if index else origin.base)
        if self._detaches(index):
            self.is_on &= origin.branch is None or (stayed and target in ("HEAD", source))
            self._is_on_own = origin.branch is None
            return
        start_point = _start_point(self._log, index, journal, origin.time)
        if start_point == _UNKNOWN:
            # It may as well have been a sibling, unless there is no other line for the work.
            living = self.own_names & journal.refs.local.keys() - {journal.default}
            inherits = stayed and not living
        else:  # rule 4: making a branch changes nothing, and uncommitted edits go along
            from_remote = start_point in journal.refs.namesakes(source) and bool(origin.edits)
            inherits = from_remote or (stayed and start_point in ("HEAD", source))
        if self.is_on and inherits:
            self.joined |= _with_later_names(target, entry.time, entry.time, journal)
        elif target in self.own_names and _is_reborn(target, self.began, origin, journal):
            birth = journal.birth(target)
            if birth and birth.time <= entry.time:
                self.joined.pop(target, None)
        self.is_on, self._is_on_own = target in self.joined, target in self.own_names

    def _detaches(self, index: int) -> bool:
        """`checkout --detach main` is logged as a move to main, but the next is not from main."""
        for position in range(index + 1, len(self._log)):
            if moved := self._log[position].checkout:
                return bool(COMMIT_ID.fullmatch(moved[0]))
        later = (entry.rebase_step for entry in self._log[index + 1 :])
        return not any(later) and self._journal.is_detached(self._origin.worktree)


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


def _start_point(log: Sequence[Entry], index: int, journal: Journal, since: int) -> str | None:
    """What the branch that a checkout moved to was made from, if this is the first move to it."""
    entry = log[index]
    target = entry.checkout[1] if entry.checkout else ""
    birth = journal.birth(target)
    if birth and birth.time <= entry.time:
        made_just_now = entry.time - birth.time <= 1
        if birth.commit != entry.commit or birth.time < since:
            return None
        start_point = birth.created_from if made_just_now or birth.created_from != "HEAD" else ""
    elif birth or target not in journal.refs.local:
        birth, start_point = None, _UNKNOWN
    else:
        return None

    for earlier in reversed(log[:index]):
        if birth and earlier.time < birth.time:
            break
        if target in earlier.message and target in (earlier.checkout or ()):
            return None
    return start_point


def _with_later_names(
    branch: str | None, since: int, joined: int, journal: Journal
) -> dict[str, int]:
    def renamed(name: str) -> list[str]:
        return [new for time, old, new in journal.renames if old == name and time >= since]

    return dict.fromkeys(closure([branch] if branch else [], renamed), joined)


def _is_reborn(branch: str, joined: int, origin: Origin, journal: Journal) -> bool:
    """Whether the name has been used again, for other work."""
    birth = journal.birth(branch)
    if birth is None or birth.time != joined or branch != origin.branch:
        return birth is not None and birth.time > joined
    # In the very same second, as in a script: only the ref's file can tell.
    recorded = origin.time + (origin.millisecond + 1) / 1000
    has_moved = len(journal.branch_logs[branch]) > 1
    return not has_moved and recorded < journal.repository.branch_written(branch) < joined + 1


def _made_on(log: Sequence[Entry], origin: Origin, began: int) -> list[str]:
    before = [n + 1 for n, e in enumerate(log) if e.commit == origin.base and e.time <= began]
    later = log[before[-1] :] if before else [entry for entry in log if entry.time > began]
    return [entry.commit for entry in later if entry.makes_commit]


def _started_from(branches: set[str], origin: Origin, journal: Journal) -> set[str]:
    return {
        name
        for name, log in journal.branch_logs.items()
        if log
        and log[0].commit == origin.base
        and log[0].time >= origin.time
        and log[0].created_from in branches
    }
