"""Finds amends, rebases and resets that were made in this clone, by its reflogs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import accumulate, pairwise
from typing import NamedTuple

from branchmem.core import limits
from branchmem.core.anchors import Link
from branchmem.git.ancestry import ancestors
from branchmem.git.commits import Commit
from branchmem.git.fingerprints import Change
from branchmem.git.reflog import Entry, Kind
from branchmem.git.samples import Overlap, Sample, hashes_of, net_of, sample_of
from branchmem.visibility.history import History


class Rewrite(NamedTuple):
    """A ref moved from `before` to `after`, whose new commits sit on `onto`."""

    kind: str
    before: str
    after: str
    onto: str = ""
    # How many commits a rebase applied, where the reflog tells.
    replayed: int = 0

    @property
    def key(self) -> str:
        return self.before[:12] + self.after[:12]


def rewrites_of(history: History, commits: Set[str], done: Set[str]) -> list[Rewrite]:
    """The rewrites that left any of `commits` behind, but for those whose keys are `done`."""
    found = {rewrite for log in history.reflogs.logs for rewrite in _rewrites(log)}
    return [
        rewrite
        for rewrite in sorted(found)
        if rewrite.before != rewrite.after and rewrite.key not in done
        if not commits.isdisjoint(_left_behind(history, rewrite))
    ]


def _rewrites(log: Sequence[Entry]) -> Iterator[Rewrite]:
    left_at: dict[str, str] = {}
    for next_index, (previous, entry) in enumerate(pairwise(log), 2):
        if entry.kind is Kind.CHECKOUT:
            left_at[entry.source] = previous.commit
            left_at.pop(entry.target, None)
        elif entry.kind is Kind.AMEND:
            yield Rewrite("amend", previous.commit, entry.commit)
        elif entry.kind is Kind.REBASED:
            yield Rewrite("rebase", previous.commit, entry.commit, entry.source)
        elif entry.kind is Kind.REBASE_START:
            yield from _rebuilt("rebase", previous, entry, _built_from(log, next_index), left_at)
        elif entry.kind is Kind.RESET and entry.commit != previous.commit:
            yield from _rebuilt("recommit", previous, entry, _built_from(log, next_index), left_at)


def _rebuilt(
    kind: str, before: Entry, onto: Entry, built: Sequence[Entry], left_at: Mapping[str, str]
) -> Iterator[Rewrite]:
    if not built:
        return
    replayed = sum(entry.kind is Kind.REBASE_PICK for entry in built)
    yield Rewrite(kind, before.commit, built[-1].commit, onto.commit, replayed)
    # `git rebase UPSTREAM BRANCH` starts from wherever BRANCH was.
    if built[-1].kind is Kind.REBASE_FINISH and (tip := left_at.get(built[-1].target)):
        yield Rewrite(kind, tip, built[-1].commit, onto.commit, replayed)


def _built_from(log: Sequence[Entry], start: int) -> Sequence[Entry]:
    """The entries that go on with the rebase, or commit again after the reset, before `start`."""
    for index in range(start, len(log)):
        entry = log[index]
        if entry.kind is Kind.REBASE_ABORT:
            return []
        if entry.kind is Kind.REBASE_FINISH:
            return log[start : index + 1]
        if not (entry.makes_commit or entry.rebases_commit or entry.kind is Kind.REBASE_MOVE):
            return log[start:index]
    return log[start:]


def _left_behind(history: History, rewrite: Rewrite) -> set[str]:
    if rewrite.kind == "amend":
        return {rewrite.before}
    before = ancestors(history.unmerged, [rewrite.before])
    return before and before - ancestors(history.unmerged, [rewrite.after])


def find_rewritten(history: History, rewrites: Sequence[Rewrite]) -> list[Link]:
    """A link from each commit that these rewrites left behind, to the commit that it became."""
    commits = history.read(sha for rewrite in rewrites for sha in (rewrite.before, rewrite.after))
    links, replays = [], []
    for rewrite in rewrites:
        before, after = commits.get(rewrite.before), commits.get(rewrite.after)
        if not before or not after:
            continue
        if rewrite.kind != "amend":
            olds = [history.unmerged[sha] for sha in sorted(_left_behind(history, rewrite))]
            news = history.between(rewrite.onto, rewrite.after)
            if max(len(olds), len(news)) <= limits.LONGEST_RANGE:
                replays.append((rewrite, olds, news))
        # Where entries have expired, the one before an amend may be another commit's.
        elif before.parents == after.parents:
            links.append(Link(before.sha, after.sha, "amend"))
    samples = {
        commit: sample_of(change, all_words=True)
        for commit, change in _changes(history, (r[1] for r in replays))
    }
    files = (file for sample in samples.values() for file in sample.values())
    wanted = {hashed for file in files for some in (*file.lines, *file.words) for hashed in some}
    hashes = {
        commit: {path: file.within(wanted) for path, file in hashes_of(change).items()}
        for commit, change in _changes(history, (r[2] for r in replays))
    }
    for rewrite, olds, news in replays:
        own = {commit: samples[commit] for commit in olds if commit in samples}
        made = {commit: hashes[commit] for commit in news if commit in hashes}
        became = _by_lines(rewrite.kind, own, made)
        if rewrite.kind == "rebase":
            # If none was dropped, the rest were folded into others.
            folded = _by_files(own, made) if rewrite.replayed == len(olds) else {}
            became = folded | _by_date(own, made, became) | became
        merges = (old for old in olds if len(old.parents) > 1 and old.parents[0] in became)
        became |= {merge.sha: rewrite.after for merge in merges}  # a rebase flattens them
        links += [Link(old, new, rewrite.kind) for old, new in became.items()]
    return links


def _changes(history: History, lists: Iterable[list[Commit]]) -> Iterator[tuple[Commit, Change]]:
    """The change of each commit in these lists, but for merges."""
    pairs = (commit.pair for commits in lists for commit in commits if len(commit.parents) == 1)
    return ((history.commits[sha], change) for (sha, _), change in history.diffs.each_change(pairs))


_Samples = Mapping[Commit, Sample]


def _by_lines(kind: str, olds: _Samples, news: _Samples) -> dict[str, str]:
    """For each old commit, the first new one by which enough of its lines have been made again."""
    # The reflog does not say whether a reset kept the files, so other evidence has to.
    subjects, made = {new.subject_hash for new in news}, net_of(news.values())
    is_kept = kind == "rebase" or any(Overlap.of(own, made).share == 1 for own in olds.values())
    became = {}
    for old, own in olds.items():
        touching = {new: sample for new, sample in news.items() if sample.keys() & own.keys()}
        so_far = accumulate(touching.values(), lambda net, later: net_of([net, later]))
        for new, net in zip(touching, so_far, strict=True):
            overlap = Overlap.of(own, net)
            if _replaces_the_same(own, net):
                least = limits.HALF
            elif is_kept or old.subject_hash in subjects:
                least = limits.MOST
            else:
                least = 1 if overlap.may_be_boilerplate else limits.NEARLY_ALL
            if overlap.share >= least:
                became[old.sha] = new.sha
                break
    return became


def _replaces_the_same(own: Sample, other: Sample) -> bool:
    """True if `own` took out lines in each of its files, and `other` took out the same."""
    return all(
        path in other and frozenset() < file.lines.removed <= other[path].lines.removed
        for path, file in own.items()
    )


def _by_date(olds: _Samples, news: _Samples, became: Mapping[str, str]) -> dict[str, str]:
    """The rest, one to one. A conflict changes a commit's lines, but not its author and date."""
    taken = {(old.identity, became.get(old.sha)) for old in olds}
    free = [new for new in news if (new.identity, new.sha) not in taken]
    found = {}
    for old in (old for old in olds if old.sha not in became):
        alike = [
            new
            for new in free
            if new.identity[:2] == old.identity[:2] and _share_a_file(olds[old], news[new])
            if new.subject_hash == old.subject_hash or new.sha not in became.values()
        ]
        if alike:
            free.remove(new := max(alike, key=lambda new: new.identity == old.identity))
            found[old.sha] = new.sha
    return found


def _by_files(olds: _Samples, news: _Samples) -> dict[str, str]:
    """For each old commit, the last new one that touches a file of it."""
    return {o.sha: new.sha for o in olds for new in news if _share_a_file(olds[o], news[new])}


def _share_a_file(one: Sample, other: Sample) -> bool:
    return bool(one.keys() & other.keys()) or not (one or other)
