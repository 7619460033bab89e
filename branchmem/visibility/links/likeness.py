"""Finds landings by likeness: commits that have most of a branch's lines, and a second witness.

This is what is left of a branch after review edits, a formatter, a conflict or a maintainer's fix.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import groupby
from typing import NamedTuple

from branchmem.core import limits
from branchmem.core.anchors import Fingerprint, Link
from branchmem.git.ancestry import ancestors, closure
from branchmem.git.commits import Commit
from branchmem.git.samples import Overlap, Sample, net_of
from branchmem.visibility.history import History
from branchmem.visibility.links.candidates import Candidate
from branchmem.visibility.links.ranges import ByCommit, Witnesses


class _Match(NamedTuple):
    commits: Set[str]
    kind: str
    percent: int
    witness: str | None
    branch: Set[str]  # with the commits that were left out


def find_likenesses(
    history: History, candidates: Iterable[Candidate], fingerprints: ByCommit, known: Iterable[Link]
) -> list[Link]:
    """A link to each candidate from the commits that it is like. Candidates come oldest first."""
    into: dict[str, list[Link]] = {}
    onward: dict[str, list[str]] = {}

    def note(links: Iterable[Link]) -> None:
        for link in links:
            into.setdefault(link.new, []).append(link)
            onward.setdefault(link.old, []).append(link.new)

    note(known)
    found: list[Link] = []
    for commit, its in groupby(candidates, lambda candidate: candidate.commit):
        matches = [match for candidate in its for match in _matches(history, candidate, onward)]
        for match in sorted(matches, key=lambda match: -match.percent):
            if not _has_rival(match, into.get(commit.sha, ()), fingerprints):
                links = [Link(sha, commit.sha, *match[1:4]) for sha in sorted(match.commits)]
                note(links)
                found += links
    return found


def _has_rival(match: _Match, links: Iterable[Link], fingerprints: ByCommit) -> bool:
    """True if the commit is exactly other work, or more like other work on the same files."""

    def paths(commits: Iterable[str]) -> set[str]:
        return {path for sha in commits for own in fingerprints.get(sha, ()) for path in own.paths}

    if any(link.kind in ("squash", "cherry-pick") and link[3:] == (None, None) for link in links):
        return True
    better = {link.old for link in links if (link.share or 0) > match.percent} - match.branch
    return not paths(better).isdisjoint(paths(match.commits))


def _matches(
    history: History, candidate: Candidate, onward: Mapping[str, Sequence[str]]
) -> Iterator[_Match]:
    """The parts of the range that the candidate is like: a branch up to a tip, or one commit."""
    commit, found = candidate.commit, candidate.range
    earlier = {sha for sha in found.diffs if found[sha].made <= commit.committed}
    present = {
        sha
        for sha in earlier
        if any(_has_part(candidate, found.sample(f)) for f in found.diffs[sha])
    }
    present = {sha for sha in present if candidate.can_follow(history, sha)}
    # A copy of one commit holds nothing that came before that commit.
    left_behind = found.before(sha for sha in present if found[sha].identity == commit.identity)
    for tip in sorted(present - found.before(present)):
        own = found.leading_to([tip]) - left_behind
        if not history.is_merged(tip) and (
            match := _branch(candidate, tip, own)
            or _branch(candidate, tip, own - _beneath(history, commit, own, onward))
        ):
            present -= match.commits
            yield match
    for sha in sorted(present):
        sample = found.sample(found[sha])
        overlap, witness = Overlap.of(sample, candidate.sample), Witnesses([found[sha]])(commit)
        is_same = all(
            file[:2] == candidate.sample.get(path, ())[:2] for path, file in sample.items()
        )
        # One commit of many is often a small fix that was made twice, so it takes more.
        if (overlap.size and is_same) or (
            _is_enough(overlap, witness, commit)
            if witness == "subject"
            else _is_enough(overlap, None, commit) and overlap.found >= limits.LINES_ALONE
        ):
            yield _Match({sha}, candidate.kind_for({sha}), overlap.percent, witness, {sha})


def _has_part(candidate: Candidate, own: Sample, share: float = limits.SHARE_OF_A_TIP) -> bool:
    """True if it has over that share of the lines or the words. With neither, it has the files."""
    if not own or candidate.sample.keys().isdisjoint(own):
        return False
    overlap = Overlap.of(own, candidate.sample, fewest_words=1)
    return (
        overlap.found > 0 and overlap.share >= share
        if overlap.size
        else own.keys() <= candidate.sample.keys()
    )


def _beneath(
    history: History, commit: Commit, own: Set[str], onward: Mapping[str, Sequence[str]]
) -> set[str]:
    """The commits of `own` whose work was in `commit`'s history before it."""
    # Off the default branch, that is only known of unmerged commits.
    past = ancestors(history.unmerged, [commit.sha])
    is_beneath = past.__contains__ if past else history.is_merged
    became = {sha: closure([sha], lambda at: onward.get(at, ())) - {commit.sha} for sha in own}
    return {sha for sha in own if any(map(is_beneath, became[sha]))}


def _branch(candidate: Candidate, tip: str, own: Set[str]) -> _Match | None:
    """The commits up to `tip`, if the candidate has enough of their net change."""
    found = candidate.range
    chain: dict[str, Fingerprint] = {}
    sha = tip
    while sha in found.diffs and sha not in chain:
        # Where a merge brought in what the candidate has beneath it, that diff sums up the work.
        chain[sha] = min(found.diffs[sha], key=lambda diff: diff.parent in own)
        sha = chain[sha].parent
    net = net_of(found.sample(diff) for sha, diff in reversed(chain.items()) if sha in own)
    overlap = Overlap.of(net, candidate.sample)
    witness = Witnesses([found[sha] for sha in own])(candidate.commit)

    def is_left_out(sha: str) -> bool:
        """True if some of its lines lasted until the tip, and the candidate has none of them."""
        lasting = {
            path: file.within(net[path].lines.substance | net[path].words.substance)
            for path, file in found.sample(found[sha]).items()
            if path in net
        }
        return bool(lasting) and not _has_part(candidate, lasting, 0)

    if not _is_enough(overlap, witness, candidate.commit):
        return None
    commits = {sha for sha in own if not is_left_out(sha)}
    return _Match(commits, candidate.kind_for(commits), overlap.percent, witness, own)


def _is_enough(overlap: Overlap, witness: str | None, commit: Commit) -> bool:
    if witness and commit.is_applied:
        is_telling = overlap.in_place or overlap.found >= limits.FEWEST_LINES
        return bool(is_telling) and (
            overlap.share > limits.HALF or (overlap.share, witness) == (limits.HALF, "subject")
        )
    # Who makes two attempts at one task is the author of both, and may give them one subject.
    if overlap.share == 1 and overlap.in_place:
        return True
    if overlap.found < (limits.FEWEST_LINES if witness else limits.LINES_ALONE):
        return False
    least = limits.MOST if witness and not overlap.reworked else limits.NEARLY_ALL
    return overlap.share >= least and not overlap.may_be_boilerplate
