"""Follows a line of work through the reflogs, from the moment something was recorded on it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from branchmem.core.anchors import Origin
from branchmem.git.commits import closure
from branchmem.git.refs import Entry
from branchmem.visibility.journal import Journal


@dataclass
class Line:
    """Where a line of work is now, and the commits that were made on it since."""

    branches: set[str] = field(default_factory=set)
    # The worktree whose HEAD is still on it.
    worktree: str | None = None
    commits: list[str] = field(default_factory=list)

    @property
    def has_vanished(self) -> bool:
        return not self.branches and self.worktree is None

    def includes(self, branch: str | None, worktree: str) -> bool:
        return branch in self.branches if branch else worktree == self.worktree


def follow(origin: Origin, journal: Journal) -> Line:
    log = journal.head_logs.get(origin.worktree, [])
    start = _position(log, origin)
    began = max(origin.time, log[start - 1].time if start else 0)
    # Each branch on the line, with the time that it joined.
    joined = _with_later_names(origin.branch, origin.time, began, journal)
    own_names = dict(joined)
    line = Line()

    is_on, in_later_rebase = origin.worktree in journal.worktrees, False
    for index in range(start, len(log)):
        entry, step = log[index], log[index].rebase_step
        if moved := entry.checkout:
            source, target = moved
            start_point = _start_point(log, index, journal, origin.time)
            stayed = is_on and entry.commit == (log[index - 1].commit if index else origin.base)
            if stayed and start_point in ("HEAD", source):  # rule 4: a new branch changes nothing
                joined |= _with_later_names(target, entry.time, entry.time, journal)
            elif start_point and target in own_names and _born_after(target, began, journal):
                joined.pop(target, None)
            is_on = target in joined or (stayed and target == "HEAD")
        elif step and step[0] in ("finish", "abort"):
            in_later_rebase = False
            if step[1].startswith("returning to refs/heads/"):
                is_on = step[1].removeprefix("returning to refs/heads/") in joined
        elif step and step[0] == "start":
            in_later_rebase = True
        elif is_on and not in_later_rebase and (entry.makes_commit or step):
            line.commits.append(entry.commit)

    line.branches = {
        name
        for name, time in joined.items()
        if name in journal.refs.local and not _born_after(name, time, journal)
    }
    line.worktree = origin.worktree if is_on else None
    for name in sorted(line.branches & own_names.keys()):
        made = _made_on(journal.branch_logs[name], origin, began)
        line.commits += [commit for commit in made if commit not in line.commits]
    if not origin.edits:  # a finding, unlike an edit, goes along to a branch in another worktree
        line.branches |= _started_from(line.branches, origin, journal)
    return line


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
        birth, start_point = None, "HEAD"  # its log is gone, and this is the usual way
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


def _born_after(branch: str, time: int, journal: Journal) -> bool:
    """Whether the name has been used again, for other work."""
    birth = journal.birth(branch)
    return birth is not None and birth.time > time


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
