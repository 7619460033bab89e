"""Which commit did a commit become? Runs the finders, each a function from history to links.

rewrites.py    amends, rebases and resets, by this clone's reflogs
squashes.py    squashes and clean picks, by equal fingerprints
copies.py      cherry-picks, backports and filtered histories, by git's ids and dates
likeness.py    landings that were edited on their way, by most of their lines and a witness
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from branchmem.core.anchors import Fingerprint, Link
from branchmem.visibility.history import History
from branchmem.visibility.links.candidates import find_candidates
from branchmem.visibility.links.copies import find_copies
from branchmem.visibility.links.likeness import find_likenesses
from branchmem.visibility.links.ranges import ByCommit, near_a_tip, relatives, take_fingerprints
from branchmem.visibility.links.rewrites import find_rewritten, rewrites_of
from branchmem.visibility.links.squashes import find_squashes
from branchmem.visibility.rule import follow_links


class Evidence(NamedTuple):
    """What is known of a project's commits."""

    links: Sequence[Link] = ()
    fingerprints: Sequence[Fingerprint] = ()

    @property
    def size(self) -> int:
        return len(self.links) + len(self.fingerprints)

    @property
    def commits(self) -> set[str]:
        """The commits that have a fingerprint, or that a link leads to."""
        return {link.new for link in self.links} | {each.commit for each in self.fingerprints}

    def plus(self, more: Evidence) -> Evidence:
        """Both together. A later fingerprint replaces one of the same commit and parent."""
        if not more.fingerprints:
            return Evidence([*self.links, *more.links], self.fingerprints)
        latest = {each[:2]: each for each in (*self.fingerprints, *more.fingerprints)}
        return Evidence([*self.links, *more.links], list(latest.values()))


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
    links = {link[:2]: link for link in known.links}
    fingerprints = _by_commit(known.fingerprints)
    taken: dict[tuple[str, str], Fingerprint] = {}
    rewritten, compared, tried = map(set, searched)
    new: Set[str] = history.new

    def add(found: Iterable[Link]) -> bool:
        """True if any of them leads to a commit that is not followed yet."""
        ends = {links.setdefault(link[:2], link).new for link in found if link.old != link.new}
        return not ends <= followed

    while True:
        followed = {*anchored, *(link.new for link in links.values())}
        diffed = _worth_a_diff(history, anchored, followed)
        rewrites = rewrites_of(history, followed | diffed.keys(), rewritten)
        rewritten.update(rewrite.key for rewrite in rewrites)
        if add(find_rewritten(history, rewrites)):
            continue

        due = {sha for sha in diffed.keys() - tried if not _has_lines(fingerprints.get(sha, ()))}
        due |= set(filter(history.has, followed - fingerprints.keys()))
        tried |= due & diffed.keys()
        for sha, own in _by_commit(take_fingerprints(history, due, diffed)).items():
            if own != fingerprints.get(sha):
                taken |= {each[:2]: each for each in own}
                fingerprints[sha] = own
                compared.discard(sha)

        fresh = fingerprints.keys() - compared
        compared |= fresh
        found = (
            _compare(history, fingerprints, list(links.values()), fresh, new)
            if fresh or new
            else []
        )
        new = set()
        if not add(found):
            break
    more = Evidence(list(links.values())[len(known.links) :], list(taken.values()))
    return more, Searched(*map(frozenset, (rewritten, compared, tried)))


def _compare(
    history: History, fingerprints: ByCommit, links: list[Link], fresh: Set[str], new: Set[str]
) -> list[Link]:
    """The links from `fresh` commits into history, and from all to `new`. The surest come first."""
    copies = find_copies(history, fingerprints, fresh, new)
    merged = {link.new for link in (*links, *copies) if history.is_merged(link.new)}
    landed = follow_links([*links, *copies], merged).keys()
    candidates = find_candidates(history, fingerprints, fresh, new, landed)
    found = find_squashes(history, candidates) + copies
    return found + find_likenesses(history, candidates, fingerprints, links + found)


def _worth_a_diff(history: History, anchored: Set[str], followed: Set[str]) -> Mapping[str, bool]:
    """The commits whose changes are fingerprinted, in the form that `relatives` gives.

    These are the unmerged work, and what may be backported from the default branch.
    """
    unmerged = history.unmerged
    # A rewritten history holds a copy of every commit, and is no branch that will be squashed.
    found = relatives(unmerged, anchored | near_a_tip(unmerged, followed - anchored))
    recent = {commit.sha for commit in history.recent}
    subjects = {commit.subject_hash for commit in unmerged.values()}
    for commit in map(
        history.commits.__getitem__, (history.commits.keys() & followed) - unmerged.keys()
    ):
        if len(commit.parents) == 1 and (commit.sha in recent or commit.subject_hash in subjects):
            found[commit.sha] = True
    return found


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
