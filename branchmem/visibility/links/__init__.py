"""Which commit did a commit become? Runs the finders, each a function from history to links.

rewrites.py    amends, rebases and resets, by this clone's reflogs
squashes.py    squashes and clean picks, by equal fingerprints
copies.py      cherry-picks, backports and filtered histories, by git's ids and dates
likeness.py    landings that were edited on their way, by most of their lines and a witness
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import cache
from typing import NamedTuple

from branchmem.core import limits
from branchmem.core.anchors import CARRIED, PROMOTION, Fingerprint
from branchmem.visibility.history import History
from branchmem.visibility.links.candidates import Candidate, find_candidates, with_contents
from branchmem.visibility.links.copies import find_copies
from branchmem.visibility.links.evidence import Evidence, LinkGraph
from branchmem.visibility.links.likeness import find_likenesses
from branchmem.visibility.links.ranges import (
    ByCommit,
    Range,
    near_a_tip,
    relatives,
    take_fingerprints,
)
from branchmem.visibility.links.rewrites import find_rewritten, rewrites_of
from branchmem.visibility.links.squashes import find_squashes


class Searched(NamedTuple):
    """What a clone has dealt with, so that only new commits need be searched for it."""

    rewrites: frozenset[str] = frozenset()
    commits: frozenset[str] = frozenset()
    diffed: frozenset[str] = frozenset()


def find_links(
    history: History, anchored: Set[str], known: Evidence, searched: Searched
) -> tuple[Evidence, Searched]:
    """The evidence that is not `known` yet on the `anchored` commits, and all that was searched.

    Where work lands on another branch, that branch is followed in turn.
    """
    graph, fingerprints = LinkGraph(known.links), _by_commit(known.fingerprints)
    anchored = anchored | {link.new for link in known.links if link.kind in (CARRIED, PROMOTION)}
    first_found = len(graph.links)
    taken: dict[str, Sequence[Fingerprint]] = {}
    rewritten, compared, tried = map(set, searched)
    new: Set[str] = history.new
    followed: Set[str] | None = None
    while followed != (followed := graph.onward(*anchored)):
        diffed = _worth_a_diff(history, anchored, followed)
        rewrites = rewrites_of(history, followed | diffed.keys(), rewritten)
        rewritten.update(rewrite.key for rewrite in rewrites)
        graph.add(find_rewritten(history, rewrites))
        if graph.onward(*anchored) != followed:
            continue

        due = {sha for sha in diffed.keys() - tried if not _has_lines(fingerprints.get(sha, ()))}
        tried |= due
        due |= set(filter(history.has, followed - fingerprints.keys()))
        for sha, own in _by_commit(take_fingerprints(history, due, diffed)).items():
            if own != fingerprints.get(sha):
                taken[sha] = fingerprints[sha] = own
                compared.discard(sha)

        if (fresh := fingerprints.keys() - compared) or new:
            _compare(history, fingerprints, fresh, new, graph)
        compared |= fresh
        new = set()
    found = Evidence(graph.links[first_found:], [each for own in taken.values() for each in own])
    return found, Searched(*map(frozenset, (rewritten, compared, tried)))


def _compare(
    history: History, fingerprints: ByCommit, fresh: Set[str], new: Set[str], graph: LinkGraph
) -> None:
    """Add the links from `fresh` commits into history, and from all to `new`, the surest first."""
    candidates = find_candidates(history, fingerprints, fresh, new)
    # Most squashes can be told by their files' ids, and need no patch.
    graph.add(find_squashes(history, candidates))
    # A range's likeliest candidate mostly is its landing, which saves reading the others.
    likeliest = {each.commit for each in {c.range: c for c in reversed(candidates)}.values()}
    is_few = len(candidates) <= limits.CANDIDATES_IN_ALL
    for is_first in (True, False):
        due = (each for each in candidates if (is_few or each.commit in likeliest) == is_first)
        for some in with_contents(history, _unsettled(history, due, graph)):
            graph.add(find_squashes(history, some))
            graph.add(find_likenesses(history, some, fingerprints, graph))
    graph.add(find_copies(history, fingerprints, fresh, new, graph))


def _unsettled(
    history: History, candidates: Iterable[Candidate], graph: LinkGraph
) -> Iterator[Candidate]:
    """All but the commits known to be other work, and the default branch's for work that landed."""

    @cache
    def has_landed(found: Range) -> bool:
        return all(any(map(history.is_merged, graph.onward(sha))) for sha in found.diffs)

    for each in candidates:
        sha, found = each.commit.sha, each.range
        if graph.is_exact(sha):
            if each.is_within and not any(link.old in found.diffs for link in graph.into(sha)):
                yield each
        # Landed work may come again, where a release branch with a backport of it is merged.
        elif sha in history.unmerged or not has_landed(found) or each.may_be_backport:
            yield each


def _worth_a_diff(history: History, anchored: Set[str], followed: Set[str]) -> Mapping[str, bool]:
    """The commits whose changes are fingerprinted, in the form that `relatives` gives.

    These are unmerged work, and the newest on the default branch, which may be backported.
    """
    unmerged = history.unmerged
    # A rewritten history holds a copy of every commit, and is no branch that will be squashed.
    found = relatives(unmerged, near_a_tip(unmerged, followed - anchored), limits.AROUND_A_COPY)
    found |= relatives(unmerged, anchored, limits.LONGEST_RANGE)
    return found | {
        c.sha: True for c in history.recent if c.sha in followed and len(c.parents) == 1
    }


def _has_lines(own: Iterable[Fingerprint]) -> bool:
    """False for the fingerprints that a partial clone takes, and for 0.2.0's."""
    return any(
        each.sample is not None and each.sums and each.sums.lines is not None for each in own
    )


def _by_commit(fingerprints: Iterable[Fingerprint]) -> dict[str, list[Fingerprint]]:
    """The fingerprints of each commit. One with its change comes first."""
    found: dict[str, list[Fingerprint]] = {}
    for each in sorted(fingerprints, key=lambda each: (each.sums is None, each.parent)):
        found.setdefault(each.commit, []).append(each)
    return found
