"""Finds squashes and clean picks: commits whose fingerprint equals that of a part of a range."""

from __future__ import annotations

from collections.abc import Iterable

from branchmem.core.anchors import Link
from branchmem.visibility.history import History
from branchmem.visibility.links.candidates import Candidate

_LINES_ALONE = 2  # the level of sums that leaves out paths and places


def find_squashes(history: History, candidates: Iterable[Candidate]) -> list[Link]:
    """A link to each candidate from the commits that add up to it."""
    return [
        Link(sha, candidate.commit.sha, candidate.kind_for(commits))
        for candidate in candidates
        if (commits := _squashed_into(history, candidate))
        for sha in commits
    ]


def _squashed_into(history: History, candidate: Candidate) -> set[str]:
    """The commits that add up to the candidate, by the strictest of its sums that any do."""
    commit, found = candidate.commit, candidate.range
    for level, wanted in enumerate(candidate.sums or ()):
        matches = [
            (found[tip].authored <= commit.committed, commits)
            for tip, commits in (found.adding_up_to(wanted, level) if wanted else ())
            if candidate.can_follow(history, tip)
        ]
        # Later commits that cancel each other out match too, but were no part of it.
        parts = [c for is_earlier, c in matches if is_earlier] or [c for _, c in matches]
        if parts and level < _LINES_ALONE:
            return set.union(*parts)
        if parts and candidate.is_distinctive:
            # This sum cannot tell a commit that only moves lines from none, so claim the fewest.
            return min(parts, key=len)
    return set()
