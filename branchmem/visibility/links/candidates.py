"""Picks the commits that a range could have landed as, by their dates, paths and authors.

A diff of contents costs twenty times one of paths, and a long history has years of them.
"""

from __future__ import annotations

from bisect import bisect
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cache, cached_property
from heapq import nsmallest
from itertools import chain
from math import inf

from branchmem.core import limits
from branchmem.core.anchors import Fingerprint
from branchmem.git.ancestry import closure
from branchmem.git.commits import Commit, newest_first
from branchmem.git.diffs import EarlierNames
from branchmem.git.fingerprints import Change, FileChange
from branchmem.git.samples import FileSample, Sample
from branchmem.visibility.history import History
from branchmem.visibility.links.ranges import ByCommit, Range, Witnesses, ranges_with


@dataclass(frozen=True)
class Candidate:
    """A commit that a part of a range may have become."""

    commit: Commit
    range: Range
    change: Change
    # For each file of the commit, the range's paths that it has or once had.
    names: Mapping[FileChange, Set[str]]

    @property
    def is_within(self) -> bool:
        """True if it touches no other files than the range's."""
        return all(self.names.values())

    @property
    def may_be_backport(self) -> bool:
        """True if it was applied for the range's author, and touches most of the range's files."""
        is_most = len(set().union(*self.names.values())) >= limits.MOST * len(self.range.paths)
        return is_most and self.commit.is_applied and self.range.witness(self.commit) is not None

    @cached_property
    def sample(self) -> Sample:
        """Its change to the range's files, by the range's paths."""
        with_words = self.range.witness(self.commit) is not None
        sample: dict[str, FileSample] = {}
        # A rename deletes a file and adds one. Its net effect counts for the earlier name.
        for file in sorted(self.names, key=lambda file: not file.is_deleted):
            for name in self.names[file]:
                its = FileSample.to_search(self.change, file, with_words=with_words)
                sample[name] = sample[name].then(its) if name in sample else its
        return sample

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
    history: History, fingerprints: ByCommit, fresh: Set[str], new: Set[str]
) -> list[Candidate]:
    """The candidates, without contents: in history for `fresh` commits, and among `new` for all."""
    # For each range with fresh commits, when the first of them was written.
    starts = {
        found: min(found[sha].authored for sha in found.diffs.keys() & fresh)
        for found in ranges_with(history, fingerprints, fresh)
    }

    @cache
    def is_merged(found: Range) -> bool:
        return all(map(history.is_merged, found.tips))

    def could_hold(found: Range, commit: Commit) -> bool:
        if commit.sha in history.unmerged:
            is_own = len(found.tips) == 1 and commit.sha in found.diffs
            return not is_own and (commit.sha in new or commit.committed >= starts.get(found, inf))
        is_due = commit.sha in new or (
            found in starts and history.could_hold(commit, starts[found])
        )
        return is_due and not is_merged(found)

    first = min(starts.values(), default=inf)
    searched = {sha for sha, c in history.unmerged.items() if c.committed >= first} | new
    if unmerged_starts := [start for found, start in starts.items() if not is_merged(found)]:
        searched |= set(filter(history.is_on_default, history.since(min(unmerged_starts))))
    sought = fingerprints.keys() if new else set().union(*(found.diffs for found in starts))
    index = _Index(history, _within_limit(history, searched, [fingerprints[s][0] for s in sought]))

    touched = {name for sha in new for name in index.names_in(sha)}
    concerned = {
        sha
        for sha, own in (fingerprints.items() if touched else ())
        if any(not touched.isdisjoint(fingerprint.paths) for fingerprint in own)
    }
    concerned = concerned.difference(*(found.diffs for found in starts))
    ranges = [*starts, *ranges_with(history, fingerprints, concerned)]
    most = max(limits.CANDIDATES, limits.CANDIDATES_IN_ALL // (len(ranges) or 1))
    return [
        index.candidate(commit, found)
        for found in ranges
        for commit in _likeliest(
            found, [each for each in index.sharing(found.paths) if could_hold(found, each[0])], most
        )
    ]


def with_contents(history: History, candidates: Iterable[Candidate]) -> Iterator[list[Candidate]]:
    """The candidates with their patches, one commit's at a time, oldest first."""
    by_commit: dict[Commit, list[Candidate]] = {}
    for candidate in candidates:
        by_commit.setdefault(candidate.commit, []).append(candidate)
    pairs = (commit.pair for commit in reversed(newest_first(by_commit)))
    for (sha, _), change in history.diffs.each_change(pairs):
        yield [replace(each, change=change) for each in by_commit[history.commits[sha]]]


def _within_limit(history: History, shas: Set[str], sought: Sequence[Fingerprint]) -> list[Commit]:
    """The commits but merges. Of too many: those with a witness, and the soonest after the work."""
    commits = [commit for sha in shas if len((commit := history.commits[sha]).parents) == 1]
    if len(commits) <= limits.PATHS_READ:
        return commits
    witness, ends = Witnesses(sought), [-inf, *sorted(each.made for each in sought)]

    def rank(commit: Commit) -> tuple[float, str]:
        delay = commit.committed - ends[bisect(ends, commit.committed) - 1]
        return {"subject": 0, "author": delay / 10, None: delay}[witness(commit)], commit.sha

    return nsmallest(limits.PATHS_READ, commits, key=rank)


class _Index:
    """Some commits by the paths that they touch, and by the earlier names of those paths."""

    def __init__(self, history: History, commits: Sequence[Commit]) -> None:
        self._commits = {commit.sha: commit for commit in commits}
        files = history.diffs.files(commit.pair for commit in newest_first(commits))
        self._files = {sha: its for (sha, _), its in files.items()}
        # A file may have been renamed on the default branch before the landing.
        recent = history.recent if any(map(history.is_on_default, self._commits)) else ()
        renames = history.diffs.files(commit.pair for commit in recent if len(commit.parents) == 1)
        self._earlier_names = EarlierNames((files | renames).values())
        self._by_name: dict[str, list[str]] = {}
        for sha in self._files:
            for name in self.names_in(sha):
                self._by_name.setdefault(name, []).append(sha)

    def names_in(self, sha: str) -> set[str]:
        return set().union(*(self._earlier_names(file.path) for file in self._files.get(sha, ())))

    def sharing(self, paths: Collection[str]) -> Iterator[tuple[Commit, float, float]]:
        """Each commit that touches any of `paths`, with the share of its paths, and of these."""
        counts = Counter(chain.from_iterable(self._by_name.get(path, ()) for path in paths))
        for sha, count in counts.items():
            yield self._commits[sha], min(1, count / len(self._files[sha])), count / len(paths)

    def candidate(self, commit: Commit, found: Range) -> Candidate:
        files = self._files[commit.sha]
        names = {file: self._earlier_names(file.path) & found.paths for file in files}
        return Candidate(commit, found, Change(files, None), names)


def _likeliest(
    found: Range, sharing: Sequence[tuple[Commit, float, float]], most: int
) -> list[Commit]:
    """The `most` commits nearest by paths for each kind of witness, or none. The best is first."""
    dates = {found[sha].authored for sha in found.diffs}
    # Paths tell little where there are few, and an author comes back to the same file.
    by_author = most * max(1, 4 - len(found.paths))
    room = {"subject": most + len(found.diffs), "author": by_author, None: most}
    least = {"subject": 0, "author": limits.SHARE_OF_A_TIP, None: limits.MOST}
    ranked: dict[str | None, list[tuple[float, int, Commit]]] = {witness: [] for witness in room}
    for commit, of_commit, of_range in sharing:
        witness = found.witness(commit)
        # A sweeping change holds many a small one by chance.
        if of_commit < limits.SWEEPING and (witness is None or len(sharing) > most):
            continue
        if of_commit == 1 or of_range >= least[witness] or len(sharing) <= most:
            # A landing mostly follows the last commit, but work can go on after one.
            delay = commit.committed - found.latest
            delay = 0 if commit.authored in dates else max(delay, -10 * delay)
            ranked[witness].append((-of_commit - of_range, delay, commit))
    return [c for witness, some in ranked.items() for *_, c in nsmallest(room[witness], some)]
