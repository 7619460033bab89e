"""Finds a line of work's first commit from the graph alone, where its reflogs are gone or off."""

from __future__ import annotations

from branchmem.core.anchors import Origin
from branchmem.git.commits import Commit, ancestors
from branchmem.visibility.journal import Journal
from branchmem.visibility.lines import Line
from branchmem.visibility.terrain import Terrain


def first_commits(origin: Origin, line: Line, journal: Journal, terrain: Terrain) -> list[str]:
    """The commits that could be it. Parallel worktrees that were removed can leave several."""
    side, branch = terrain.side, origin.branch or ""
    if branch in line.branches and not journal.branch_logs[branch]:
        pool = [side[sha] for sha in ancestors(side, [journal.refs.local[branch]])]
    elif line.has_vanished and not journal.head_logs.get(origin.worktree):
        pushed = ancestors(side, (journal.refs.remote[n] for n in journal.refs.namesakes(branch)))
        pool = [side[sha] for sha in pushed] or _unaccounted_for(origin, journal, terrain)
    else:
        return []
    firsts = [commit for commit in pool if commit.parents[:1] == (origin.base,)]
    # Or it caught up with the default branch before it committed.
    firsts = firsts or [c for c in pool if c.sha in side and side.keys().isdisjoint(c.parents)]
    # An amend leaves a second version of the same commit.
    latest = {c.identity: c.sha for c in sorted(firsts, key=lambda c: (c.committed, c.sha))}
    return list(latest.values())


def pushed_commit(origin: Origin, journal: Journal, terrain: Terrain) -> str | None:
    """For another clone's work: its author's first commit since, on the branch as pushed."""
    tips = (journal.refs.remote[name] for name in journal.refs.namesakes(origin.branch or ""))
    firsts = [
        commit.sha
        for commit in map(terrain.side.__getitem__, ancestors(terrain.side, tips))
        if commit.parents[:1] == (origin.base,) and commit.sha not in journal.made
        if commit.email == origin.email and commit.committed >= origin.time
    ]
    return firsts[0] if len(firsts) == 1 else None


def _unaccounted_for(origin: Origin, journal: Journal, terrain: Terrain) -> list[Commit]:
    """The author's later commits, that no branch or reflog of this clone admits to."""
    claimed = ancestors(terrain.side, journal.refs.tips()) | journal.made
    return [
        commit
        for commit in terrain.fetch((terrain.strays | terrain.loose) - claimed).values()
        if commit.committed >= origin.time and origin.email in (None, commit.email)
    ]
