"""Finds landings by likeness: commits that have most of a branch's lines, and a second witness.

This is what is left of a branch after review edits, a formatter, a conflict or a maintainer's fix.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from branchmem.core import limits
from branchmem.core.anchors import Fingerprint, Link
from branchmem.git.ancestry import ancestors
from branchmem.git.commits import Commit
from branchmem.git.samples import Overlap, Sample, net_of
from branchmem.visibility.history import History
from branchmem.visibility.links.candidates import Candidate
from branchmem.visibility.links.evidence import LinkGraph
from branchmem.visibility.links.ranges import ByCommit, Witnesses


class _Match(NamedTuple):
    commits: Set[str]
    kind: str
    percent: int
    witness: str | None
    branch: Set[str]  # with the commits that were left out


def find_likenesses(
    history: History, candidates: Sequence[Candidate], fingerprints: ByCommit, known: LinkGraph
) -> list[Link]:
    """A link to the one commit of these candidates from the commits that it is like.

    Rival attempts are like each other, so the work that is most like it has it to itself.
    """

    def paths(commits: Set[str]) -> set[str]:
        return {path for sha in commits for own in fingerprints.get(sha, ()) for path in own.paths}

    sha = candidates[0].commit.sha
    if known.is_exact(sha):
        return []
    found: list[Link] = []
    matches = [match for candidate in candidates for match in _matches(history, candidate, known)]
    for match in sorted(matches, key=lambda match: -match.percent):
        better = {link.old for link in known.into(sha) + found if (link.share or 0) > match.percent}
        if paths(better - match.branch).isdisjoint(paths(match.commits)):
            found += [Link(old, sha, *match[1:4]) for old in sorted(match.commits)]
    return found


def _matches(history: History, candidate: Candidate, known: LinkGraph) -> Iterator[_Match]:
    """The parts of the range that the candidate is like: a branch up to a tip, or one commit."""
    commit, found = candidate.commit, candidate.range
    touched = set().union(*candidate.names.values())
    present = {
        sha
        for sha, diffs in found.diffs.items()
        if found[sha].made <= commit.committed
        if any(not touched.isdisjoint(diff.paths) for diff in diffs)
        if any(_has_part(candidate, found.sample(diff), limits.SHARE_OF_A_TIP) for diff in diffs)
        if candidate.can_follow(history, sha)
    }
    # A copy of one commit holds nothing that came before that commit.
    left_behind = found.before(sha for sha in present if found[sha].identity == commit.identity)
    for tip in sorted(present - found.before(present)):
        own = found.leading_to([tip]) - left_behind
        match = None if history.is_merged(tip) else _branch(candidate, tip, own)
        # The lower branch of a stack may have landed before.
        if not match and tip not in (beneath := _beneath(history, commit, own, known)) and beneath:
            match = _branch(candidate, tip, own - beneath)
        if match:
            present -= match.commits
            yield match
    yield from filter(None, (_single(candidate, sha) for sha in sorted(present)))


def _has_part(candidate: Candidate, own: Sample, share: float) -> bool:
    """True if it has that share of the lines or words. Of a change with neither: the files."""
    overlap = Overlap.of(own, candidate.sample, fewest_words=1)
    if not overlap.size:
        return bool(own) and own.keys() <= candidate.sample.keys()
    return overlap.found > 0 and overlap.share >= share


def _beneath(history: History, commit: Commit, own: Set[str], known: LinkGraph) -> set[str]:
    """The commits of `own` whose work was in `commit`'s history before it."""
    # Off the default branch, that is only known of unmerged commits.
    past = ancestors(history.unmerged, [commit.sha])
    is_beneath = past.__contains__ if past else history.is_merged
    return {sha for sha in own if any(map(is_beneath, known.onward(sha) - {commit.sha}))}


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
    if not is_enough(overlap, witness, candidate.commit):
        return None

    def is_left_out(sha: str) -> bool:
        """True if some of its lines lasted until the tip, and the candidate has none of them."""
        lasting = {
            path: file.within(net[path].lines.substance | net[path].words.substance)
            for path, file in found.sample(found[sha]).items()
            if path in net
        }
        return bool(lasting) and not _has_part(candidate, lasting, 0)

    commits = {sha for sha in own if not is_left_out(sha)}
    return _Match(commits, candidate.kind_for(commits), overlap.percent, witness, own)


def _single(candidate: Candidate, sha: str) -> _Match | None:
    """One commit out of a branch. That may be a small fix that was made twice, so it takes more."""
    commit, own = candidate.commit, candidate.range[sha]
    sample = candidate.range.sample(own)
    overlap, witness = Overlap.of(sample, candidate.sample), Witnesses([own])(commit)
    if witness == "subject":
        is_alike = is_enough(overlap, witness, commit)
    else:
        is_alike = is_enough(overlap, None, commit) and overlap.found >= limits.LINES_ALONE
    has_same_blobs = all(f[:2] == candidate.sample.get(path, ())[:2] for path, f in sample.items())
    if is_alike or (witness and overlap.size and has_same_blobs):
        return _Match({sha}, candidate.kind_for({sha}), overlap.percent, witness, {sha})
    return None


def is_enough(overlap: Overlap, witness: str | None, commit: Commit) -> bool:
    """True if a commit with that much of some work, and that witness, is taken to hold it."""
    if witness and commit.is_applied:
        is_telling = overlap.in_place > 0 or overlap.found >= limits.FEWEST_LINES
        is_half = overlap.share == limits.HALF and witness == "subject"
        return is_telling and (overlap.share > limits.HALF or is_half)
    # Who makes two attempts at one task is the author of both, and may give them one subject.
    if witness and overlap.is_everything:
        return True
    if overlap.found < (limits.FEWEST_LINES if witness else limits.LINES_ALONE):
        return False
    least = limits.MOST if witness and not overlap.reworked else limits.NEARLY_ALL
    return overlap.share >= least and not overlap.may_be_boilerplate
