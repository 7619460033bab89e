"""Fingerprints commits, and joins the fingerprints into ranges, such as a branch's commits."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from functools import cache

from branchmem.core import limits
from branchmem.core.anchors import SUM_MODULUS, Fingerprint
from branchmem.git.ancestry import ancestors, children_in, closure
from branchmem.git.commits import Commit, Graph, names_of, newest_first
from branchmem.git.fingerprints import Change
from branchmem.git.samples import Sample, dump_sample, load_sample
from branchmem.visibility.history import History

ByCommit = Mapping[str, Sequence[Fingerprint]]


def relatives(unmerged: Graph, commits: Iterable[str], most: int) -> dict[str, bool]:
    """The unmerged commits within `most` steps of `commits`, and whether few merges part them."""
    starts = list(unmerged.keys() & commits)
    children = children_in(unmerged) if starts else {}

    def joins(sha: str) -> bool:
        parents = unmerged[sha].parents
        return len(parents) > 1 and len(unmerged.keys() & parents) > 1

    def earlier(sha: str, merges: int) -> Iterable[str]:
        # A merge of the default branch sums up all the work before it.
        parents = unmerged[sha].parents
        return parents if merges <= limits.NEAR_MERGES and unmerged.keys() >= set(parents) else ()

    def spread(onward: Callable[[str, int], Iterable[str]]) -> dict[str, int]:
        merges = {sha: int(joins(sha)) for sha in starts}
        frontier = starts
        for _ in range(most):
            reached = {to: merges[sha] for sha in frontier for to in onward(sha, merges[sha])}
            if not (frontier := [sha for sha in reached if sha not in merges]):
                break
            merges |= {sha: reached[sha] + joins(sha) for sha in frontier}
        return merges

    found: dict[str, bool] = {}
    for merges in (spread(lambda sha, _: children.get(sha, ())), spread(earlier)):
        found |= {
            sha: n <= limits.NEAR_MERGES or found.get(sha, False) for sha, n in merges.items()
        }
    return found


def near_a_tip(unmerged: Graph, commits: Set[str]) -> set[str]:
    """The unmerged ones of `commits`, but for those with more after them than a range can hold."""
    most, found = limits.LONGEST_RANGE, unmerged.keys() & commits
    children = children_in(unmerged) if found and len(unmerged) > most else {}
    for sha in sorted(found, key=lambda sha: -unmerged[sha].committed) if children else ():
        if sha in found and len(closure([sha], lambda at: children.get(at, ()), most)) > most:
            found -= ancestors(unmerged, [sha])
    return found


def take_fingerprints(
    history: History, commits: Iterable[str], diffed: Mapping[str, bool]
) -> list[Fingerprint]:
    """The fingerprints of `commits`: one for each parent of those that are to be `diffed`.

    `diffed` is as `relatives` gives it. Any other commit gets one, without its change.
    """
    chosen = history.read(commits)
    files = history.diffs.files(
        (commit.sha, parent)
        for commit in newest_first(chosen[sha] for sha in chosen.keys() & diffed)
        for parent in _parents_to_diff(history, commit, is_near=diffed[commit.sha])
    )
    readable = (
        pair
        for pair, its in files.items()
        if len(its) <= limits.LARGEST_MERGE or len(chosen[pair[0]].parents) == 1
    )
    found = {
        (sha, parent): _fingerprint(chosen[sha], parent, change)
        for (sha, parent), change in history.diffs.each_change(readable)
    }
    return [
        found.get((sha, parent)) or _fingerprint(commit, parent, None)
        for sha, commit in chosen.items()
        for parent in (commit.parents if sha in diffed else commit.parents[:1]) or [""]
    ]


def _fingerprint(commit: Commit, parent: str, change: Change | None) -> Fingerprint:
    return Fingerprint(
        commit.sha,
        parent,
        commit.authored,
        tuple(file.path for file in change.files) if change else (),
        change.sums if change else None,
        dump_sample(change) if change else None,
        commit.author,
        commit.subject_hash,
        commit.change_id,
        commit.committed,
    )


def _parents_to_diff(history: History, commit: Commit, *, is_near: bool) -> tuple[str, ...]:
    """Where a branch merges the default one in, its own work is the diff from that parent."""
    merged_in = tuple(parent for parent in commit.parents if parent not in history.unmerged)
    if len(commit.parents) == 1 or is_near:
        return merged_in or commit.parents
    return () if merged_in else commit.parents[:1]


class Witnesses:
    """The subjects and authors of some commits. Called with another, gives which it shares."""

    def __init__(self, own: Collection[Fingerprint]) -> None:
        self._subjects = {fingerprint.subject_hash for fingerprint in own}
        self._names = {name for fingerprint in own for name in names_of(fingerprint.author)}

    def __call__(self, commit: Commit) -> str | None:
        if commit.subject_hash in self._subjects:
            return "subject"
        return "author" if commit.is_by(self._names) else None


class Range:
    """Commits whose diffs join one another. It can fork, as where a branch's tip was amended."""

    def __init__(self, commits: Set[str], around: ByCommit) -> None:
        # The fingerprints of the range, and of the commits before a merge that it starts with.
        self._around = around
        self.diffs = {sha: [f for f in around[sha] if f.sums] for sha in sorted(commits)}
        every = [fingerprint for own in self.diffs.values() for fingerprint in own]
        self.paths = {path for fingerprint in every for path in fingerprint.paths}
        self.tips = commits - {fingerprint.parent for fingerprint in every}
        self.latest = max(fingerprint.made for fingerprint in every)
        self.witness = Witnesses(every)
        self._totals = cache(self._total_up)
        self._samples: dict[tuple[str, str], Sample] = {}

    def __getitem__(self, sha: str) -> Fingerprint:
        """The first fingerprint of a commit, in the range or before it."""
        return self._around[sha][0]

    def parents(self, sha: str) -> list[str]:
        return [fingerprint.parent for fingerprint in self._around.get(sha, ())]

    def leading_to(self, tips: Iterable[str]) -> set[str]:
        """`tips` and their ancestors, as far as they have fingerprints."""
        return self._around.keys() & closure(tips, self.parents)

    def before(self, commits: Iterable[str]) -> set[str]:
        """The ancestors of `commits`, as far as they have fingerprints."""
        return self.leading_to(parent for sha in commits for parent in self.parents(sha))

    def sample(self, fingerprint: Fingerprint) -> Sample:
        key = fingerprint.commit, fingerprint.parent
        if key not in self._samples:
            self._samples[key] = load_sample(fingerprint.paths, fingerprint.sample)
        return self._samples[key]

    def adding_up_to(self, wanted: int, level: str) -> list[tuple[str, set[str]]]:
        """The tip and the commits of each part of the range whose sum of that name is `wanted`."""
        totals, by_total = self._totals(level)
        return [
            (tip, self.leading_to([tip]) - self.leading_to([base]))
            for tip in (self.diffs if totals else ())
            for base in by_total.get((totals[tip] - wanted) % SUM_MODULUS, ())
            if base in closure([tip], self.parents)
        ]

    def _total_up(self, level: str) -> tuple[dict[str, int], dict[int, list[str]]]:
        """A running total at each commit, and the commits by total. Empty where a sum is missing.

        Sums add up, so that the sum of a part is the difference of two totals.
        """
        moves: dict[str, list[tuple[str, int]]] = {}
        for sha, own in self.diffs.items():
            for fingerprint in own:
                if (amount := getattr(fingerprint.sums, level)) is None:
                    return {}, {}
                moves.setdefault(fingerprint.parent, []).append((sha, amount))
                moves.setdefault(sha, []).append((fingerprint.parent, -amount))
        totals = {next(iter(moves)): 0}
        by_total: dict[int, list[str]] = {}
        for here in (pending := list(totals)):
            by_total.setdefault(totals[here], []).append(here)
            for there, amount in moves[here]:
                if there not in totals:
                    totals[there] = (totals[here] + amount) % SUM_MODULUS
                    pending.append(there)
        return totals, by_total


def ranges_with(history: History, fingerprints: ByCommit, commits: Set[str]) -> list[Range]:
    """The ranges that `commits` are in. Branches that start from one commit are separate.

    Of the default branch, only the newest commits join up: all of it would be one range.
    """
    if not commits:
        return []
    recent = fingerprints.keys() & {commit.sha for commit in history.recent}
    unmerged = {sha: own for sha, own in fingerprints.items() if not history.is_merged(sha)}
    groups = [unmerged, {sha: fingerprints[sha] for sha in recent}]
    groups += [{sha: fingerprints[sha]} for sha in sorted(commits - unmerged.keys() - recent)]
    return [found for group in groups for found in _ranges_among(group, commits)]


def _ranges_among(group: ByCommit, commits: Set[str]) -> Iterator[Range]:
    neighbours: dict[str, list[str]] = {
        sha: [] for sha, own in group.items() if any(f.sums for f in own)
    }
    for sha in neighbours:
        for fingerprint in group[sha]:
            if fingerprint.sums and fingerprint.parent in neighbours:
                neighbours[sha].append(fingerprint.parent)
                neighbours[fingerprint.parent].append(sha)
    waiting = neighbours.keys() & commits
    for sha in sorted(waiting):
        if sha in waiting:
            members = closure([sha], neighbours.__getitem__)
            waiting -= members
            yield Range(members, group)
