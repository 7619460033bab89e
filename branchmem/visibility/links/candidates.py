"""Picks the commits that a range could have landed as, and reads the diffs of those alone.

A diff of contents costs twenty times one of paths, and a long history has years of them.
"""

from __future__ import annotations

from bisect import bisect
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from functools import cache, partial
from heapq import nsmallest
from itertools import chain
from math import inf
from typing import NamedTuple

from branchmem.core import limits
from branchmem.core.anchors import Sums
from branchmem.git.ancestry import closure
from branchmem.git.commits import Commit, newest_first
from branchmem.git.diffs import EarlierNames
from branchmem.git.samples import FileSample, Sample
from branchmem.visibility.history import History
from branchmem.visibility.links.ranges import ByCommit, Range, Witnesses, ranges_with


class Candidate(NamedTuple):
    """A commit, with as much of its change as concerns one range."""

    commit: Commit
    range: Range
    # None where it touches a file that the range does not, and so cannot equal a part of it.
    sums: Sums | None
    # Whether its lines alone, wherever they stand, are enough to recognise it by.
    is_distinctive: bool
    # By the range's paths, and with only the hashes that the range has too.
    sample: Sample

    def can_follow(self, history: History, tip: str) -> bool:
        """False if it is in the past of `tip`, or off the default branch and older than that."""
        commit, last = self.commit, self.range[tip]
        if commit.committed > last.made:
            return True
        if commit.committed < last.authored and not history.is_on_default(commit.sha):
            return False
        past = closure([tip], self.range.parents)
        bases = (sha for sha in past if not self.range.parents(sha) or sha == tip)
        return commit.sha not in past and not any(history.is_ancestor(commit, b) for b in bases)

    def kind_for(self, commits: Collection[str]) -> str:
        """The kind of the links from these commits of the range."""
        is_copy = len(commits) == 1 and self.range[min(commits)].identity == self.commit.identity
        return "cherry-pick" if is_copy else "squash"


def find_candidates(
    history: History, fingerprints: ByCommit, fresh: Set[str], new: Set[str], landed: Set[str]
) -> list[Candidate]:
    """The candidates, oldest first: in history for `fresh` commits, and among `new` for all.

    Work that has `landed` on the default branch is only looked for on others.
    """
    # For each range with fresh commits, when the first of them was written.
    starts = {
        found: min(found[sha].authored for sha in found.diffs.keys() & fresh)
        for found in ranges_with(history, fingerprints, fresh)
    }

    @cache
    def is_open(found: Range) -> bool:
        return not all(sha in landed or history.is_merged(sha) for sha in found.tips)

    @cache
    def is_merged(found: Range) -> bool:
        return all(map(history.is_merged, found.tips))

    def could_hold(found: Range, commit: Commit) -> bool:
        start = starts.get(found, inf)
        if commit.sha in history.unmerged:
            is_own = len(found.tips) == 1 and commit.sha in found.diffs
            return not is_own and (commit.sha in new or commit.committed >= start)
        is_due = commit.sha in new or (found in starts and history.could_hold(commit, start))
        # Landed work may come again, by a merge of the branch that it was backported to.
        return (
            is_due
            and (is_open(found) or found.witness(commit) is not None)
            and not is_merged(found)
        )

    first = min(starts.values(), default=inf)
    searched = {sha for sha, c in history.unmerged.items() if c.committed >= first} | new
    if open_starts := [start for found, start in starts.items() if not is_merged(found)]:
        searched |= set(filter(history.is_on_default, history.since(min(open_starts))))
    index = _Index(history, _within_limit([history.commits[sha] for sha in searched], starts))

    touched = {name for sha in new for name in index.names_in(sha)}
    concerned = {
        sha
        for sha, own in (fingerprints.items() if touched else ())
        if any(not touched.isdisjoint(fingerprint.paths) for fingerprint in own)
    }
    concerned = concerned.difference(*(found.diffs for found in starts))
    ranges = [*starts, *ranges_with(history, fingerprints, concerned)]

    chosen: dict[Commit, list[Range]] = {}
    for found in ranges:
        shared = [(c, n) for c, n in index.sharing(found.paths) if could_hold(found, c)]
        most = max(limits.CANDIDATES, limits.CANDIDATES_IN_ALL // len(ranges))
        for commit in _likeliest(found, shared, index, most):
            chosen.setdefault(commit, []).append(found)
    return sorted(_read(history, chosen, index), key=lambda each: each.commit.committed)


def _within_limit(commits: list[Commit], ranges: Collection[Range]) -> list[Commit]:
    """The commits but merges. Of too many: those with a witness, then the soonest after a range."""
    commits = [commit for commit in commits if len(commit.parents) == 1]
    if len(commits) <= limits.PATHS_READ or not ranges:
        return commits
    witness = Witnesses([found[sha] for found in ranges for sha in found.diffs])
    ends = [-inf, *sorted(found.latest for found in ranges)]

    def rank(commit: Commit) -> tuple[float, str]:
        delay = commit.committed - ends[bisect(ends, commit.committed) - 1]
        return {"subject": 0, "author": delay / 10, None: delay}[witness(commit)], commit.sha

    return nsmallest(limits.PATHS_READ, commits, key=rank)


class _Index:
    """Some commits by the paths that they touch, and by the earlier names of those paths."""

    def __init__(self, history: History, commits: Sequence[Commit]) -> None:
        self._commits = {commit.sha: commit for commit in commits}
        files = history.diffs.files(commit.pair for commit in newest_first(commits))
        self.files = {sha: its for (sha, _), its in files.items()}
        # A file may have been renamed on the default branch before the landing.
        recent = history.recent if any(map(history.is_on_default, self._commits)) else ()
        renames = history.diffs.files(commit.pair for commit in recent if len(commit.parents) == 1)
        self.earlier_names = EarlierNames((files | renames).values())
        self._by_name: dict[str, list[str]] = {}
        for sha in self.files:
            for name in self.names_in(sha):
                self._by_name.setdefault(name, []).append(sha)

    def names_in(self, sha: str) -> set[str]:
        return set().union(*(self.earlier_names(file.path) for file in self.files.get(sha, ())))

    def sharing(self, paths: Iterable[str]) -> Iterator[tuple[Commit, int]]:
        """The commits that touch any of `paths`, each with how many."""
        counts = Counter(chain.from_iterable(self._by_name.get(path, ()) for path in paths))
        return ((self._commits[sha], count) for sha, count in counts.items())


def _likeliest(
    found: Range, shared: Sequence[tuple[Commit, int]], index: _Index, most: int
) -> set[Commit]:
    """For each kind of witness, and for none, the `most` commits that are nearest by paths."""
    if len(shared) <= most:
        return {commit for commit, _ in shared}
    ranked: dict[str | None, list[tuple[float, int, Commit]]] = {
        "subject": [],
        "author": [],
        None: [],
    }
    for commit, count in shared:
        of_commit, of_range = min(1, count / len(index.files[commit.sha])), count / len(found.paths)
        witness = found.witness(commit)
        if (
            witness == "subject"
            or of_commit == 1
            or of_range >= (limits.SHARE_OF_A_TIP if witness else limits.MOST)
        ):
            ranked[witness].append(
                (-of_commit - of_range, abs(commit.committed - found.latest), commit)
            )
    room = {"subject": most + len(found.diffs), "author": most, None: most}
    return {commit for kind, some in ranked.items() for *_, commit in nsmallest(room[kind], some)}


def _read(
    history: History, chosen: Mapping[Commit, Sequence[Range]], index: _Index
) -> Iterator[Candidate]:
    for (sha, _), change in history.diffs.each_change(c.pair for c in newest_first(chosen)):
        commit = history.commits[sha]
        hashed = cache(partial(FileSample.to_search, change))
        for found in chosen[commit]:
            names = {file: index.earlier_names(file.path) & found.paths for file in change.files}
            with_words = found.witness(commit) is not None
            sample: dict[str, FileSample] = {}
            # A rename deletes a file and adds one. Its net effect counts for the earlier name.
            for file in sorted(change.files, key=lambda file: not file.is_deleted):
                for name in names[file]:
                    its = hashed(file, with_words=with_words).within(found.hashes)
                    sample[name] = sample[name].then(its) if name in sample else its
            has_lines = any(file.lines.added or file.lines.removed for file in sample.values())
            may_equal = all(names.values()) and (has_lines or not found.is_sampled)
            is_moved = any(file.is_deleted or file.path not in found.paths for file in change.files)
            if has_lines or may_equal or with_words:
                yield Candidate(
                    commit,
                    found,
                    change.sums if may_equal else None,
                    may_equal and (is_moved or change.is_distinctive),
                    sample,
                )
