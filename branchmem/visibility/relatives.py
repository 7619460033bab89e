"""Picks the commits, off the default branch, that are worth a fingerprint."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from branchmem.git.commits import Graph, children_in

# An integration branch is thousands of merges long, so the walk is bounded.
_LONGEST_LINE = 500  # commits before, and after, one with an observation
_NEAR = 2  # merges of one branch into another


def buried(side: Graph, commits: Iterable[str]) -> set[str]:
    """Those of `commits` that lie deep in a long history, with more after them than a line has."""
    starts = sorted(side.keys() & commits, key=lambda sha: -side[sha].committed)
    children = children_in(side) if starts and len(side) > _LONGEST_LINE else {}
    found: set[str] = set()
    for start in starts:
        later, seen = [start], {start}
        for sha in later:
            if sha in found or len(later) > _LONGEST_LINE:
                found.add(start)
                break
            new = [child for child in children.get(sha, ()) if child not in seen]
            seen.update(new)
            later += new
    return found


def relatives(side: Graph, commits: Iterable[str]) -> dict[str, bool]:
    """The lines of work that `commits` are on.

    With each commit comes whether it is near enough for a merge to be compared with all parents.
    """
    starts = list(side.keys() & commits)
    if not starts:
        return {}
    children = children_in(side)

    def joins(sha: str) -> bool:
        parents = side[sha].parents
        return len(parents) > 1 and len(side.keys() & parents) > 1

    def earlier(sha: str, merges: int) -> Iterable[str]:
        # A merge of the default branch sums up all the work before it.
        parents = side[sha].parents
        return parents if merges <= _NEAR and side.keys() >= set(parents) else ()

    def spread(onward: Callable[[str, int], Iterable[str]]) -> dict[str, int]:
        merges = {sha: int(joins(sha)) for sha in starts}
        frontier = starts
        for _ in range(_LONGEST_LINE):
            reached = {to: merges[sha] for sha in frontier for to in onward(sha, merges[sha])}
            if not (frontier := [sha for sha in reached if sha not in merges]):
                break
            merges |= {sha: reached[sha] + joins(sha) for sha in frontier}
        return merges

    found: dict[str, bool] = {}
    for merges in (spread(lambda sha, _: children.get(sha, ())), spread(earlier)):
        found |= {sha: count <= _NEAR or found.get(sha, False) for sha, count in merges.items()}
    return found
