"""Follows a line of work through the reflogs, or without them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from math import inf

from branchmem.core.anchors import Origin
from branchmem.core.records import COMMIT_ID
from branchmem.git.ancestry import ancestors
from branchmem.git.commits import Commit
from branchmem.git.reflog import Entry, Kind
from branchmem.git.repository import MAIN_WORKTREE
from branchmem.visibility.history import History
from branchmem.visibility.reflogs import Reflogs

_UNKNOWN = "?"  # the start point of a branch whose reflog is gone


class _HeadMoves:
    """What HEAD did after `origin` was recorded."""

    def __init__(self, origin: Origin, reflogs: Reflogs) -> None:
        self._origin, self._reflogs = origin, reflogs
        self._log = reflogs.head_logs.get(origin.worktree, [])
        start = _position(self._log, origin)
        self._last_before = self._log[start - 1] if start else None
        self.began = max(origin.time, self._last_before.time if self._last_before else 0)
        self.since = self._log[start:]

        # The branch that it began on, under each name that it has had since.
        self.own_names = reflogs.later_names(origin.branch, origin.time)
        # Each branch on the line, with the time that it joined.
        self.joined = dict.fromkeys(self.own_names, self.began)
        self.is_on = origin.worktree in reflogs.worktrees
        self._is_on_own = True
        self._absences: list[tuple[float, float]] = [] if self.is_on else [(0, inf)]

        self.commits: list[str] = []
        # Those of them made on the branch that it began on.
        self.own_commits: list[str] = []
        # Those made after HEAD was reset, or away: either may have cleared the files.
        self.after_break: set[str] = set()
        self.is_broken = False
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
        if entry.kind is Kind.CHECKOUT:
            self._is_in_later_rebase = False  # `rebase --quit` logs nothing
            self._check_out(index, entry.source, entry.target)
        elif entry.kind is Kind.REBASE_START:
            self._is_in_later_rebase = True
        elif entry.kind in (Kind.REBASE_FINISH, Kind.REBASE_ABORT):
            if not self._is_in_later_rebase:
                self._end_own_rebase(entry, is_aborted=entry.kind is Kind.REBASE_ABORT)
            self._is_in_later_rebase = False
            if entry.target:
                self._arrive_on(entry.target)
        elif entry.kind is Kind.REBASE_SWITCH:
            self._arrive_on(entry.target)
        elif entry.kind is Kind.FIRST_COMMIT:  # nor does a move to an orphan branch
            self._arrive_on(None)
        elif entry.makes_commit or entry.rebases_commit:
            self._add(entry.commit)

        self.is_broken |= not self.is_on or entry.kind is Kind.RESET
        if not self.is_on:
            following = self._log[index + 1].time if index + 1 < len(self._log) else inf
            self._absences.append((entry.time, following))

    def _add(self, commit: str) -> None:
        if not self.is_on or self._is_in_later_rebase:
            return
        self.commits.append(commit)
        if self._is_on_own:
            self.own_commits.append(commit)
        if self.is_broken:
            self.after_break.add(commit)

    def _arrive_on(self, branch: str | None) -> None:
        self.is_on, self._is_on_own = branch in self.joined, branch in self.own_names

    def _end_own_rebase(self, entry: Entry, *, is_aborted: bool) -> None:
        """Work on a commit that the rebase made shares the fate of that commit."""
        if is_aborted:
            self.commits, self.own_commits = [], []
            self.returned_to, self.is_broken = entry.commit, True
        base = self._last_before
        if base and not self.commits and (base.makes_commit or base.rebases_commit):
            self._add(base.commit)

    def _check_out(self, index: int, source: str, target: str) -> None:
        origin, reflogs, entry = self._origin, self._reflogs, self._log[index]
        stayed = entry.commit == (self._log[index - 1].commit if index else origin.base)
        if self._detaches(index):
            self.is_on &= origin.branch is None or (stayed and target in ("HEAD", source))
            self._is_on_own = origin.branch is None
            return
        if self.is_on and self._inherits(index, source, target, stayed=stayed):
            self.joined |= dict.fromkeys(reflogs.later_names(target, entry.time), entry.time)
        elif target in self.own_names and reflogs.is_reborn(target, self.began, origin):
            birth = reflogs.birth(target)
            if birth and birth.time <= entry.time:
                self.joined.pop(target, None)
        self._arrive_on(target)

    def _inherits(self, index: int, source: str, target: str, *, stayed: bool) -> bool:
        """Making a branch changes nothing, and uncommitted edits go along."""
        origin, reflogs = self._origin, self._reflogs
        start_point = self._start_point(index, target)
        if start_point == _UNKNOWN:
            # It may as well have been a sibling, unless there is no other line for the work.
            return stayed and not self.own_names & (
                reflogs.refs.local.keys() - {reflogs.default.name}
            )
        # `git stash branch` names the commit.
        if origin.edits and start_point in (origin.base, *reflogs.refs.namesakes(source)):
            return True
        return stayed and start_point in ("HEAD", source)

    def _start_point(self, index: int, target: str) -> str | None:
        """What `target` was made from, if the checkout at `index` is the first move to it."""
        entry, birth = self._log[index], self._reflogs.birth(target)
        if birth is None and target in self._reflogs.refs.local:
            return None
        if birth is None or birth.time > entry.time:
            return None if self._has_visited(target, index, since=0) else _UNKNOWN
        is_from_here = birth.commit == entry.commit and birth.time >= self._origin.time
        # "HEAD" is this worktree's only where one command both made the branch and moved to it.
        is_anyones = birth.source == "HEAD" and entry.time - birth.time > 1
        if not is_from_here or is_anyones or self._has_visited(target, index, birth.time):
            return None
        return birth.source

    def _has_visited(self, branch: str, index: int, since: int) -> bool:
        for earlier in reversed(self._log[:index]):
            if earlier.time < since:
                break
            if earlier.kind is Kind.CHECKOUT and branch in (earlier.source, earlier.target):
                return True
        return False

    def _detaches(self, index: int) -> bool:
        """`checkout --detach main` is logged as a move to main, but the next is not from main."""
        for position in range(index + 1, len(self._log)):
            if self._log[position].kind is Kind.CHECKOUT:
                return bool(COMMIT_ID.fullmatch(self._log[position].source))
        if any(entry.kind is Kind.REBASE_START for entry in self._log[index + 1 :]):
            return False
        head = self._reflogs.head_of(self._origin.worktree)
        return head is not None and head.branch is None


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
        if entry.kind in (Kind.CHECKOUT, Kind.RENAMED):
            branch = entry.source
    return matches[-1] if matches else sum(entry.time <= origin.time for entry in log)


@dataclass
class LineOfWork:
    """Where a line of work is now, and the commits that were made on it since."""

    branches: set[str] = field(default_factory=set)
    # The worktree whose HEAD is still on it.
    worktree: str | None = None
    commits: list[str] = field(default_factory=list)
    # While the branch that it began on still waits for a commit: those of branches made from it.
    is_by_child: bool = False
    # As in _HeadMoves.
    since: Sequence[Entry] = ()
    after_break: Set[str] = frozenset()
    is_broken: bool = False
    returned_to: str | None = None

    @property
    def has_moved(self) -> bool:
        return bool(self.since)

    @property
    def was_reset(self) -> bool:
        return any(entry.kind is Kind.RESET for entry in self.since)

    @cached_property
    def made(self) -> list[str]:
        """The commits that its worktree made since, on any branch. Jujutsu logs any move alike."""
        return [e.commit for e in self.since if e.makes_commit or e.kind is Kind.JUJUTSU]

    @property
    def has_vanished(self) -> bool:
        return not self.branches and self.worktree is None

    def includes(self, branch: str | None, worktree: str) -> bool:
        return branch in self.branches if branch else worktree == self.worktree


def line_of(origin: Origin, history: History) -> LineOfWork:
    """The line of work that `origin` was recorded on, in this clone."""
    line = _follow(origin, history.reflogs)
    line.commits = line.commits or _merged_commits(origin, line, history)
    return line


def commit_in_copy(origin: Origin, history: History) -> str | None:
    """The first commit on another clone's line of work, if this one is a copy that went on with it.

    So is the same folder under another home, as when a container has it mounted.
    """
    reflogs = history.reflogs
    if not history.repository.was_created(origin.created):
        return None
    log = reflogs.head_logs.get(origin.worktree, [])
    start = _position(log, origin)
    last = log[start - 1] if start else None
    if not last or last.commit != origin.base or last.time > origin.time:
        return None
    # Machines that start from one image are copies too, and each goes its own way.
    switches = [entry for entry in log[:start] if entry.kind in (Kind.CHECKOUT, Kind.RENAMED)]
    if not switches and origin.worktree == MAIN_WORKTREE:
        return None
    branch = switches[-1].target if switches else origin.branch
    line = _follow(origin, reflogs)
    is_same = origin.branch in (None, branch) and not line.is_by_child
    return line.commits[0] if is_same and line.commits else None


def _follow(origin: Origin, reflogs: Reflogs) -> LineOfWork:
    if origin.base is None:
        return _follow_unborn(origin, reflogs)
    moves = _HeadMoves(origin, reflogs)
    line = LineOfWork(
        branches={
            name
            for name, time in moves.joined.items()
            if name in reflogs.refs.local and not reflogs.is_reborn(name, time, origin)
        },
        worktree=origin.worktree if moves.is_on else None,
        since=moves.since,
        after_break=moves.after_break,
        is_broken=moves.is_broken,
        returned_to=moves.returned_to,
    )
    # A branch's own reflog also has what other worktrees committed on it.
    own_logs = [reflogs.branch_logs[name] for name in sorted(line.branches & moves.own_names)]
    logged = [commit for log in own_logs for commit in _made_since(log, origin, moves.began)]
    if origin.edits:
        line.commits = list(dict.fromkeys([*moves.commits, *logged]))
        return line

    # A finding, unlike an edit, goes along to a branch in another worktree.
    children = [
        *_made_by_name(line.branches, origin, reflogs),
        *_made_with_worktrees(moves, origin, reflogs),
    ]
    line.branches.update(children)
    elsewhere = [commit for name in children for commit in _made(reflogs.branch_logs[name])]
    own = moves.own_commits or logged
    line.commits = own or moves.commits or elsewhere
    line.is_by_child = bool(own_logs) and not own
    return line


def _follow_unborn(origin: Origin, reflogs: Reflogs) -> LineOfWork:
    """Git logs nothing about an orphan branch until its first commit."""
    if names := reflogs.later_names(origin.branch, origin.time) & reflogs.refs.local.keys():
        return LineOfWork(names, commits=_made(reflogs.branch_logs[min(names)]))
    head = reflogs.head_of(origin.worktree)
    if head and head.branch and not head.commit_sha:
        return LineOfWork({head.branch}, origin.worktree)
    beginning = reflogs.branch_logs.get(reflogs.default.name or "", [])[:1]
    firsts = [
        entry.commit
        for entry in reflogs.head_logs.get(origin.worktree, ())
        if entry.kind is Kind.FIRST_COMMIT and entry.time >= origin.time
        if entry not in beginning
    ]
    return LineOfWork(commits=firsts[:1])


def _made(log: Sequence[Entry]) -> list[str]:
    return [entry.commit for entry in log if entry.makes_commit]


def _made_since(log: Sequence[Entry], origin: Origin, began: int) -> list[str]:
    before = [n + 1 for n, e in enumerate(log) if e.commit == origin.base and e.time <= began]
    return _made(log[before[-1] :] if before else [entry for entry in log if entry.time > began])


def _made_by_name(sources: Set[str], origin: Origin, reflogs: Reflogs) -> list[str]:
    """The branches that were made from `sources` since, with that name as the start point."""
    return [
        name
        for name, log in reflogs.branch_logs.items()
        if log and log[0].kind is Kind.CREATED
        if log[0].commit == origin.base and log[0].source in sources
        if log[0].time >= origin.time and not _is_older(name, origin, reflogs)
    ]


def _is_older(branch: str, origin: Origin, reflogs: Reflogs) -> bool:
    return 0 < reflogs.repository.branch_written(branch) < origin.time + origin.millisecond / 1000


def _made_with_worktrees(moves: _HeadMoves, origin: Origin, reflogs: Reflogs) -> Iterator[str]:
    """`git worktree add -b` logs "HEAD" as the start point, but not which worktree's.

    So it counts where every HEAD that stood at that commit was on the line.
    """
    other_logs: list[Sequence[Entry]] = []
    for worktree, made in reflogs.worktree_times.items():
        if worktree == origin.worktree:
            continue
        found = made > origin.recorded and reflogs.born_with(worktree)
        if found and (birth := reflogs.birth(found)) and birth.commit == origin.base:
            is_doubtful = any(_may_have_stood_at(log, birth) for log in other_logs)
            if moves.was_on(birth.time) and not is_doubtful:
                yield found
                continue
        other_logs.append(reflogs.head_logs[worktree])


def _may_have_stood_at(log: Sequence[Entry], birth: Entry) -> bool:
    earlier = [entry.commit for entry in log if entry.time < birth.time][-1:]
    during = [entry.commit for entry in log if entry.time == birth.time]
    return birth.commit in earlier + during or not earlier + during


def _merged_commits(origin: Origin, line: LineOfWork, history: History) -> list[str]:
    """What a merge took from its branch. The reflog of the branch that took it has the name."""
    reflogs = history.reflogs
    if not origin.branch or not _has_left_no_log(origin, line, reflogs):
        return []
    merges = [
        (entry.time, entry, previous.commit)
        for log in reflogs.logs
        for previous, entry in pairwise(log)
        if entry.kind in (Kind.MERGE, Kind.FAST_FORWARD) and entry.source == origin.branch
        if entry.time >= origin.time
    ]
    if not merges:
        return []
    _, entry, before = min(merges)
    merge = history.read([entry.commit, origin.base or entry.commit]).get(entry.commit)
    tip = merge.parents[-1] if merge and merge.parents and entry.makes_commit else entry.commit
    return [
        commit.sha
        for commit in history.between(before, tip)
        if _may_be_its(commit, origin) and commit.sha not in reflogs.made
        if not history.is_ancestor(commit, origin.base or "")
    ]


def first_commits(origin: Origin, line: LineOfWork, history: History) -> list[str]:
    """By the graph, those that could be its first. Removed worktrees can leave several."""
    reflogs, unmerged, branch = history.reflogs, history.unmerged, origin.branch or ""
    if branch in line.branches and reflogs.branch_logs.get(branch) == []:
        commits = [unmerged[sha] for sha in ancestors(unmerged, [reflogs.refs.local[branch]])]
    elif _has_left_no_log(origin, line, reflogs):
        commits = _pushed(origin, history) or _unaccounted_for(origin, reflogs, history)
    else:
        return []
    firsts = [commit for commit in commits if _follows_base(commit, origin)]
    # Or it caught up with the default branch before it committed.
    firsts = firsts or [c for c in commits if c.sha in unmerged and not unmerged.keys() & c.parents]
    # An amend leaves a second version of the same commit.
    latest = {c.identity: c.sha for c in sorted(firsts, key=lambda c: (c.committed, c.sha))}
    return list(latest.values())


def pushed_commit(origin: Origin, history: History) -> str | None:
    """For another clone's work: its author's first commit since, on the branch as pushed."""
    firsts = [
        commit.sha
        for commit in _pushed(origin, history)
        if _follows_base(commit, origin) and commit.sha not in history.reflogs.made
        if commit.email == origin.email and commit.committed >= origin.time
    ]
    return firsts[0] if len(firsts) == 1 else None


def _has_left_no_log(origin: Origin, line: LineOfWork, reflogs: Reflogs) -> bool:
    return line.has_vanished and not reflogs.head_logs.get(origin.worktree)


def _pushed(origin: Origin, history: History) -> list[Commit]:
    refs = history.reflogs.refs
    tips = (refs.remote[name] for name in refs.namesakes(origin.branch or ""))
    return [history.unmerged[sha] for sha in ancestors(history.unmerged, tips)]


def _unaccounted_for(origin: Origin, reflogs: Reflogs, history: History) -> list[Commit]:
    """The author's later commits, that no branch or reflog of this clone admits to."""
    claimed = ancestors(history.unmerged, reflogs.refs.tips()) | reflogs.made
    unclaimed = history.read(history.unreferenced - claimed)
    return [commit for commit in unclaimed.values() if _may_be_its(commit, origin)]


def _follows_base(commit: Commit, origin: Origin) -> bool:
    return next(iter(commit.parents), None) == origin.base


def _may_be_its(commit: Commit, origin: Origin) -> bool:
    return commit.committed >= origin.time and origin.email in (None, commit.email)
