"""Finds a line of work's commits where its own reflogs are gone, off or in another clone."""

from __future__ import annotations

from itertools import pairwise

from branchmem.core.anchors import Origin
from branchmem.git.commits import Commit, ancestors
from branchmem.visibility.journal import Journal
from branchmem.visibility.lines import Line
from branchmem.visibility.terrain import Terrain


def merged_commits(origin: Origin, line: Line, journal: Journal, terrain: Terrain) -> list[str]:
    """What a merge took from its branch. The reflog of the branch that took it has the name."""
    if not origin.branch or not _has_left_no_log(origin, line, journal):
        return []
    wordings = (f"merge {origin.branch}: ", f"commit (merge): Merge branch '{origin.branch}'")
    merges = [
        (entry.time, entry, previous.commit)
        for log in journal.logs
        for previous, entry in pairwise(log)
        if entry.message.startswith(wordings) and entry.time >= origin.time
    ]
    if not merges:
        return []
    _, entry, before = min(merges)
    merge = terrain.fetch([entry.commit, origin.base or entry.commit]).get(entry.commit)
    tip = merge.parents[-1] if merge and merge.parents and entry.makes_commit else entry.commit
    return [
        commit.sha
        for commit in terrain.between(before, tip)
        if _may_be_its(commit, origin) and commit.sha not in journal.made
        if not terrain.is_ancestor(commit, origin.base or "")
    ]


def first_commits(origin: Origin, line: Line, journal: Journal, terrain: Terrain) -> list[str]:
    """By the graph, those that could be its first. Removed worktrees can leave several."""
    side, branch = terrain.side, origin.branch or ""
    if branch in line.branches and journal.branch_logs.get(branch) == []:
        pool = [side[sha] for sha in ancestors(side, [journal.refs.local[branch]])]
    elif _has_left_no_log(origin, line, journal):
        pool = _pushed(origin, journal, terrain) or _unaccounted_for(origin, journal, terrain)
    else:
        return []
    firsts = [commit for commit in pool if _follows_base(commit, origin)]
    # Or it caught up with the default branch before it committed.
    firsts = firsts or [c for c in pool if c.sha in side and side.keys().isdisjoint(c.parents)]
    # An amend leaves a second version of the same commit.
    latest = {c.identity: c.sha for c in sorted(firsts, key=lambda c: (c.committed, c.sha))}
    return list(latest.values())


def pushed_commit(origin: Origin, journal: Journal, terrain: Terrain) -> str | None:
    """For another clone's work: its author's first commit since, on the branch as pushed."""
    firsts = [
        commit.sha
        for commit in _pushed(origin, journal, terrain)
        if _follows_base(commit, origin) and commit.sha not in journal.made
        if commit.email == origin.email and commit.committed >= origin.time
    ]
    return firsts[0] if len(firsts) == 1 else None


def _has_left_no_log(origin: Origin, line: Line, journal: Journal) -> bool:
    return line.has_vanished and not journal.head_logs.get(origin.worktree)


def _pushed(origin: Origin, journal: Journal, terrain: Terrain) -> list[Commit]:
    tips = (journal.refs.remote[name] for name in journal.refs.namesakes(origin.branch or ""))
    return [terrain.side[sha] for sha in ancestors(terrain.side, tips)]


def _unaccounted_for(origin: Origin, journal: Journal, terrain: Terrain) -> list[Commit]:
    """The author's later commits, that no branch or reflog of this clone admits to."""
    claimed = ancestors(terrain.side, journal.refs.tips()) | journal.made
    unclaimed = terrain.fetch((terrain.strays | terrain.loose) - claimed)
    return [commit for commit in unclaimed.values() if _may_be_its(commit, origin)]


def _follows_base(commit: Commit, origin: Origin) -> bool:
    return next(iter(commit.parents), None) == origin.base


def _may_be_its(commit: Commit, origin: Origin) -> bool:
    return commit.committed >= origin.time and origin.email in (None, commit.email)
