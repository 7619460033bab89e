"""Finds copies of single commits by what git keeps in a copy: ids, the author's date, the subject.

These are cherry-picks, backports, rebases in other clones, patch sets and filtered histories.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Set
from itertools import chain
from posixpath import basename

from branchmem.core import limits
from branchmem.core.anchors import Fingerprint, Link
from branchmem.git.commits import Commit, newest_first
from branchmem.git.fingerprints import Change
from branchmem.git.reflog import Kind
from branchmem.git.samples import Overlap, dump_sample, hashes_of, load_sample
from branchmem.visibility.history import History
from branchmem.visibility.links.evidence import LinkGraph
from branchmem.visibility.links.likeness import is_enough
from branchmem.visibility.links.ranges import ByCommit


def find_copies(
    history: History, fingerprints: ByCommit, fresh: Set[str], new: Set[str], known: LinkGraph
) -> list[Link]:
    """A link to each copy: in history for `fresh` commits, and among `new` commits for all."""
    if dates := [fingerprints[sha][0].authored for sha in fresh if not history.is_merged(sha)]:
        history.since(min(dates))
    older = history.commits.keys() - new if fresh else ()
    by_copy: dict[Commit, list[Fingerprint]] = {}
    for originals, commits in ((fingerprints if new else (), new), (fresh, older)):
        for old, commit in _pairs(history, (fingerprints[sha][0] for sha in originals), commits):
            if commit.sha not in known.onward(old.commit):
                by_copy.setdefault(commit, []).append(old)

    # Most of the default branch is fingerprinted without its changes. An id needs no lines.
    undiffed = (
        old.commit
        for commit, olds in by_copy.items()
        for old in olds
        if old.sample is None and old.commit not in commit.sources
    )
    diffed = {
        commit.sha: fingerprints[commit.sha][0]._replace(
            paths=tuple(file.path for file in change.files), sample=dump_sample(change)
        )
        for commit, change in _changes(history, history.read(undiffed).values())
        if change
    }
    named = [
        c for c, olds in by_copy.items() if c.parents and all(o.commit in c.sources for o in olds)
    ]
    files = history.diffs.files(commit.pair for commit in named)
    by_files = [(c, Change(files[c.pair], None)) for c in named if c.pair in files]
    return [
        link
        for commit, change in chain(by_files, _changes(history, by_copy.keys() - named))
        for old in by_copy[commit]
        if (link := _link(diffed.get(old.commit, old), commit, change))
    ]


def _pairs(
    history: History, originals: Iterable[Fingerprint], commits: Iterable[str]
) -> Iterator[tuple[Fingerprint, Commit]]:
    """Each original with the later commits that may be copies, by their headers and messages."""
    by_key: dict[object, list[Fingerprint]] = {}
    by_subject: dict[int | None, list[Fingerprint]] = {}
    for old in originals:
        for key in filter(None, (old.commit, old.change_id, old.authored)):
            by_key.setdefault(key, []).append(old)
        # A backport from the default branch may have kept no more. A range has its own finders.
        if history.is_merged(old.commit):
            by_subject.setdefault(old.subject_hash, []).append(old)
    kinds = (Kind.COMMIT, Kind.FIRST_COMMIT)
    typed = {entry.commit for entry in history.reflogs.entries() if entry.kind in kinds}
    for commit in map(history.commits.__getitem__, sorted(commits)):
        # A script makes many commits in one second, and those are no copies of each other.
        is_original = commit.sha in typed and commit.committed == commit.authored
        keys = (*commit.sources, commit.change_id, None if is_original else commit.authored)
        olds = {
            old.commit: old
            for key in keys
            for old in by_key.get(key, ())
            if isinstance(key, str)
            or old.author == commit.author
            or old.subject_hash == commit.subject_hash
        }
        namesakes = by_subject.get(commit.subject_hash, ())
        if len(namesakes) <= limits.CANDIDATES and len(commit.parents) == 1:
            olds |= {old.commit: old for old in namesakes if old.made < commit.committed}
        olds.pop(commit.sha, None)
        yield from ((old, commit) for old in olds.values() if old.made <= commit.committed)


def _changes(history: History, commits: Iterable[Commit]) -> Iterator[tuple[Commit, Change | None]]:
    """Each commit with its change, but a root commit has none."""
    commits = newest_first(commits)
    yield from ((commit, None) for commit in commits if not commit.parents)
    for (sha, _), change in history.diffs.each_change(c.pair for c in commits if c.parents):
        yield history.commits[sha], change


def _link(old: Fingerprint, commit: Commit, change: Change | None) -> Link | None:
    """The link, if the commit is a copy."""
    # A message keeps its ids when a file is left out of the commit, so they must share one too.
    # It is enough that its name is the same, since a filter can move folders.
    names = {basename(file.path) for file in change.files} if change else set()
    if names and old.paths and names.isdisjoint(map(basename, old.paths)):
        return None
    ends = old.commit, commit.sha
    if old.commit in commit.sources:
        return Link(*ends, "squash" if len(commit.sources) > 1 else "cherry-pick")
    own = load_sample(old.paths, old.sample)
    overlap = Overlap.of(own, hashes_of(change)) if change and own else Overlap()

    if old.change_id and old.change_id == commit.change_id:
        witness, is_copy = "change id", True
    elif old.identity == commit.identity and not (old.change_id and commit.change_id):
        witness, is_copy = "author date", True
    elif old.authored != commit.authored:
        witness, is_copy = "subject", is_enough(overlap, "subject", commit)
    elif old.sample is None:  # no lines to compare, but a filter keeps both dates
        is_filtered = old.committed == commit.committed and bool(old.parent) == bool(commit.parents)
        witness, is_copy = "author date", is_filtered
    elif commit.committed > commit.authored:
        witness, is_copy = "author date", overlap.share > limits.HALF
    else:
        witness, is_copy = "author date", overlap.is_everything
    return Link(*ends, "copy", overlap.percent or None, witness) if is_copy else None
