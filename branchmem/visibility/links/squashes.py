"""Finds squashes and clean picks: commits whose fingerprint equals that of a part of a range."""

from __future__ import annotations

from collections.abc import Iterable

from branchmem.core.anchors import Link
from branchmem.visibility.history import History
from branchmem.visibility.links.candidates import Candidate


def find_squashes(history: History, candidates: Iterable[Candidate]) -> list[Link]:
    """A link to each candidate from the commits that add up to it."""
    return [
        Link(sha, candidate.commit.sha, candidate.kind_for(commits))
        for candidate in candidates
        if candidate.is_within and (commits := _squashed_into(history, candidate))
        for sha in sorted(commits)
    ]


def _squashed_into(history: History, candidate: Candidate) -> set[str]:
    """The commits that add up to the candidate, by the strictest of its sums that any do."""
    change, found = candidate.change, candidate.range

    def parts(level: str, wanted: int | None) -> list[set[str]]:
        matches = [
            (found[tip].authored <= candidate.commit.committed, commits)
            for tip, commits in (found.adding_up_to(wanted, level) if wanted else ())
            if candidate.can_follow(history, tip)
        ]
        # Later commits that cancel each other out match too, but were no part of it.
        return [c for is_earlier, c in matches if is_earlier] or [c for _, c in matches]

    if by_blobs := parts("blobs", change.blob_sum):
        return set.union(*by_blobs)
    # The sum of pairs costs most, and is hardly ever equal unless that of lines is, or is nothing.
    by_lines = parts("lines", change.line_sum)
    if (by_lines or change.line_sum == 0) and (by_pairs := parts("pairs", change.sums.pairs)):
        return set.union(*by_pairs)
    is_moved = any(file.is_deleted or file.path not in found.paths for file in change.files)
    # That sum cannot tell a commit that only moves lines from none, so claim the fewest.
    return min(by_lines, key=len) if by_lines and (is_moved or change.is_distinctive) else set()
