"""Finds copies of single commits by what git keeps in a copy: ids, and the author's date.

These are cherry-picks, backports, rebases in other clones, patch sets and filtered histories.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Set
from posixpath import basename

from branchmem.core import limits
from branchmem.core.anchors import Fingerprint, Link
from branchmem.git.commits import Commit, newest_first
from branchmem.git.fingerprints import Change
from branchmem.git.reflog import Kind
from branchmem.git.samples import Overlap, load_sample, sample_of
from branchmem.visibility.history import History
from branchmem.visibility.links.ranges import ByCommit, fingerprint_of


def find_copies(
    history: History, fingerprints: ByCommit, fresh: Set[str], new: Set[str]
) -> list[Link]:
    """A link to each copy: in history for `fresh` commits, and among `new` commits for all."""
    if dates := [fingerprints[sha][0].authored for sha in fresh if not history.is_merged(sha)]:
        history.since(min(dates))
    originals = [own[0] for own in fingerprints.values()]
    pairs = [*_pairs(originals, map(history.commits.__getitem__, new))] if new else []
    others = (commit for sha, commit in history.commits.items() if sha not in new)
    pairs += _pairs([fingerprints[sha][0] for sha in fresh], others if fresh else ())

    # Most of the default branch is fingerprinted without its changes.
    undiffed = history.read(old.commit for old, _ in pairs if old.sample is None).values()
    diffed = {
        sha: fingerprint_of(history.commits[sha], parent, change)
        for (sha, parent), change in history.diffs.each_change(
            c.pair for c in undiffed if c.parents
        )
    }
    by_copy: dict[Commit, list[Fingerprint]] = {}
    for old, commit in pairs:
        by_copy.setdefault(commit, []).append(diffed.get(old.commit, old))
    typed = {e.commit for e in history.reflogs.entries() if e.kind is Kind.COMMIT} if pairs else ()
    links: list[Link] = []
    for commit, change in _changes(history, by_copy):
        found = (
            _link(old, commit, change, is_typed=commit.sha in typed) for old in by_copy[commit]
        )
        links += filter(None, found)
    return links


def _pairs(
    originals: Iterable[Fingerprint], commits: Iterable[Commit]
) -> Iterator[tuple[Fingerprint, Commit]]:
    """Each original with the later commits that have its id, its change id or its author's date."""
    by_key: dict[object, list[Fingerprint]] = {}
    for old in originals:
        for key in filter(None, (old.commit, old.change_id, old.authored)):
            by_key.setdefault(key, []).append(old)
    for commit in commits:
        keys = (*commit.sources, commit.change_id, commit.authored)
        for old in {old for key in keys for old in by_key.get(key, ())}:
            has_id = old.commit in commit.sources or (old.change_id or 0) == commit.change_id
            is_alike = old.author == commit.author or old.subject_hash == commit.subject_hash
            if old.commit != commit.sha and (has_id or is_alike) and old.made <= commit.committed:
                yield old, commit


def _changes(history: History, commits: Iterable[Commit]) -> Iterator[tuple[Commit, Change | None]]:
    """Each commit with its change, but a root commit has none."""
    commits = newest_first(commits)
    yield from ((commit, None) for commit in commits if not commit.parents)
    for (sha, _), change in history.diffs.each_change(c.pair for c in commits if c.parents):
        yield history.commits[sha], change


def _link(
    old: Fingerprint, commit: Commit, change: Change | None, *, is_typed: bool
) -> Link | None:
    # A message keeps its ids when a file is left out of the commit, so they must share one too.
    # It is enough that its name is the same, since a filter can move folders.
    names = {basename(file.path) for file in change.files} if change else set()
    if names and old.paths and names.isdisjoint(map(basename, old.paths)):
        return None
    ends = old.commit, commit.sha
    if old.commit in commit.sources:
        return Link(*ends, "squash" if len(commit.sources) > 1 else "cherry-pick")
    own = load_sample(old.paths, old.sample)
    overlap = Overlap.of(own, sample_of(change)) if change and own else Overlap()
    share = overlap.percent if overlap.found else None
    if old.change_id and old.change_id == commit.change_id:
        return Link(*ends, "copy", share, "change id")
    # A script makes many commits in one second, so there the date alone proves no copy.
    is_later = commit.committed > commit.authored
    if old.identity == commit.identity:
        is_copy = is_later or not is_typed
    elif is_later:
        is_copy = overlap.share > limits.HALF
    else:
        is_copy = not is_typed and overlap.share == 1 and overlap.in_place > 0
    return Link(*ends, "copy", share, "author date") if is_copy else None
