"""Fingerprints commits against their parents."""

from __future__ import annotations

from collections.abc import Mapping, Set

from branchmem.core.anchors import Step
from branchmem.git.commits import Commit
from branchmem.git.diffs import Diffs
from branchmem.visibility.terrain import Terrain

_LARGEST_MERGE = 400  # files: with more, it is a view of another branch and not this one's work


def steps_for(commits: Mapping[str, bool], terrain: Terrain, diffs: Diffs) -> list[Step]:
    """The steps to commits, which are given as by `relatives`."""
    chosen = [terrain.known[sha] for sha in commits]
    chosen.sort(key=lambda commit: -commit.committed)  # the order that git reads fastest
    own = {
        (commit.sha, parent): len(commit.parents) == 1
        for commit in chosen
        for parent in _own_sides(commit, commits[commit.sha], terrain)
    }
    files = diffs.files(own)
    changes = diffs.changes(p for p, its in files.items() if own[p] or len(its) <= _LARGEST_MERGE)
    steps = []
    for commit in chosen:
        for parent in commit.parents:
            if change := changes.get((commit.sha, parent)):
                paths = tuple(file.path for file in change.files)
                steps.append(Step(commit.sha, parent, commit.authored, paths, change.fingerprint))
            elif len(commit.parents) > 1:
                steps.append(Step(commit.sha, parent, commit.authored, (), None))
    return steps


def _own_sides(commit: Commit, is_near: bool, terrain: Terrain) -> tuple[str, ...]:
    """Where a branch merges its target in, its own work is the diff from that side."""
    merged_in = tuple(parent for parent in commit.parents if parent not in terrain.side)
    if len(commit.parents) == 1 or is_near:
        return merged_in or commit.parents
    return () if merged_in else commit.parents[:1]


def backported(
    tracked: Set[str], newly_tracked: Set[str], terrain: Terrain, diffs: Diffs
) -> tuple[list[Step], list[Commit]]:
    """Steps to the default branch's newest commits, and commits elsewhere that may copy them."""
    recent = [c for c in terrain.recent if len(c.parents) == 1] if terrain.side else []
    if tracked.isdisjoint(commit.sha for commit in recent):
        return [], []
    since = min((c.authored for c in recent if c.sha in newly_tracked), default=float("inf"))
    copies = [
        commit
        for commit in terrain.side.values()
        if (commit.committed >= since or commit.sha in terrain.arrived) and len(commit.parents) == 1
    ]
    if not copies:
        return [], []
    files = diffs.files(commit.pair for commit in (*recent, *copies))
    paths = {sha: frozenset(file.path for file in some) for (sha, _), some in files.items()}
    wanted = {paths[copy.sha] for copy in copies if copy.sha in paths}
    sources = [c.sha for c in recent if c.sha in paths and any(paths[c.sha] <= p for p in wanted)]
    if tracked.isdisjoint(sources):
        return [], []
    return steps_for(dict.fromkeys(sources, True), terrain, diffs), copies
