"""Follows a line of work through the reflogs, from the moment something was recorded on it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field

from branchmem.core.anchors import Origin
from branchmem.git.refs import Entry
from branchmem.visibility.journal import FIRST_COMMIT, Journal
from branchmem.visibility.replay import Replay


@dataclass
class Line:
    """Where a line of work is now, and the commits that were made on it since."""

    branches: set[str] = field(default_factory=set)
    # The worktree whose HEAD is still on it.
    worktree: str | None = None
    commits: list[str] = field(default_factory=list)
    # While the branch that it began on still waits for a commit: those made on its offshoots.
    is_by_offshoot: bool = False
    # As in Replay.
    has_moved: bool = False
    after_break: Set[str] = frozenset()
    returned_to: str | None = None

    @property
    def has_vanished(self) -> bool:
        return not self.branches and self.worktree is None

    def includes(self, branch: str | None, worktree: str) -> bool:
        return branch in self.branches if branch else worktree == self.worktree


def follow(origin: Origin, journal: Journal) -> Line:
    if origin.base is None:
        return _follow_unborn(origin, journal)
    replay = Replay(origin, journal)
    line = Line(
        branches={
            name
            for name, time in replay.joined.items()
            if name in journal.refs.local and not journal.is_reborn(name, time, origin)
        },
        worktree=origin.worktree if replay.is_on else None,
        has_moved=replay.has_moved,
        after_break=replay.after_break,
        returned_to=replay.returned_to,
    )
    # A branch's own reflog also has what other worktrees committed on it.
    own_logs = [journal.branch_logs[name] for name in sorted(line.branches & replay.own_names)]
    logged = [commit for log in own_logs for commit in _made_since(log, origin, replay.began)]
    if origin.edits:
        line.commits = list(dict.fromkeys([*replay.commits, *logged]))
        return line

    # A finding, unlike an edit, goes along to a branch in another worktree.
    offshoots = [
        *_made_by_name(line.branches, origin, journal),
        *_made_with_worktrees(replay, origin, journal),
    ]
    line.branches.update(offshoots)
    elsewhere = [commit for name in offshoots for commit in _made(journal.branch_logs[name])]
    own = replay.own_commits or logged
    line.commits = own or replay.commits or elsewhere
    line.is_by_offshoot = bool(own_logs) and not own
    return line


def _follow_unborn(origin: Origin, journal: Journal) -> Line:
    """Git logs nothing about an orphan branch until its first commit."""
    if names := journal.later_names(origin.branch, origin.time) & journal.refs.local.keys():
        return Line(names, commits=_made(journal.branch_logs[min(names)]))
    head = journal.head_of(origin.worktree)
    if head and head.branch and not head.commit_sha:
        return Line({head.branch}, origin.worktree)
    beginning = journal.branch_logs.get(journal.default or "", [])[:1]
    firsts = [
        entry.commit
        for entry in journal.head_logs.get(origin.worktree, ())
        if entry.message.startswith(FIRST_COMMIT) and entry.time >= origin.time
        if entry not in beginning
    ]
    return Line(commits=firsts[:1])


def _made(log: Sequence[Entry]) -> list[str]:
    return [entry.commit for entry in log if entry.makes_commit]


def _made_since(log: Sequence[Entry], origin: Origin, began: int) -> list[str]:
    before = [n + 1 for n, e in enumerate(log) if e.commit == origin.base and e.time <= began]
    return _made(log[before[-1] :] if before else [entry for entry in log if entry.time > began])


def _made_by_name(sources: Set[str], origin: Origin, journal: Journal) -> list[str]:
    """The branches that were made from `sources` since, with that name as the start point."""
    return [
        name
        for name, log in journal.branch_logs.items()
        if log and log[0].commit == origin.base and log[0].created_from in sources
        if log[0].time >= origin.time and not _is_older(name, origin, journal)
    ]


def _is_older(branch: str, origin: Origin, journal: Journal) -> bool:
    return 0 < journal.repository.branch_written(branch) < origin.time + origin.millisecond / 1000


def _made_with_worktrees(replay: Replay, origin: Origin, journal: Journal) -> Iterator[str]:
    """`git worktree add -b` logs "HEAD" as the start point, but not which worktree's.

    So it counts where every HEAD that stood at that commit was on the line.
    """
    rivals: list[Sequence[Entry]] = []
    for worktree, made in journal.worktree_times.items():
        if worktree == origin.worktree:
            continue
        found = made > origin.moment and journal.born_with(worktree)
        if found and (birth := journal.birth(found)) and birth.commit == origin.base:
            is_rivalled = any(_may_have_stood_at(log, birth) for log in rivals)
            if replay.was_on(birth.time) and not is_rivalled:
                yield found
                continue
        rivals.append(journal.head_logs[worktree])


def _may_have_stood_at(log: Sequence[Entry], birth: Entry) -> bool:
    earlier = [entry.commit for entry in log if entry.time < birth.time][-1:]
    during = [entry.commit for entry in log if entry.time == birth.time]
    return birth.commit in earlier + during or not earlier + during
