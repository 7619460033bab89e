"""Links commits to their rewritten selves, by git's own record: reflogs and commit messages."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence, Set
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from branchmem.core.anchors import Fingerprint, Link
from branchmem.core.edits import Likeness
from branchmem.git.ancestry import ancestors
from branchmem.git.commits import Commit
from branchmem.git.diffs import Diffs, Pair
from branchmem.git.fingerprints import Change
from branchmem.git.reflog import Entry, Kind
from branchmem.visibility.history import History
from branchmem.visibility.reflogs import Reflogs

# How much of a commit's lines its successor must have: on content alone, where other evidence
# agrees, and where it also replaces the very same lines.
_ALL, _MOST, _HALF = 1, 2 / 3, 1 / 2
_LONGEST = 500  # commits in one rewrite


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


def rewrites_in(reflogs: Reflogs) -> set[Rewrite]:
    found = (rewrite for log in reflogs.logs for rewrite in _rewrites(log))
    return {rewrite for rewrite in found if rewrite.before != rewrite.after}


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


def replaced_by(rewrite: Rewrite, history: History) -> set[str]:
    """The commits that a rewrite left behind."""
    if rewrite.kind == "amend":
        return {rewrite.before}
    if rewrite.before not in history.unmerged:
        return set()
    return ancestors(history.unmerged, [rewrite.before]) - ancestors(
        history.unmerged, [rewrite.after]
    )


def undone_key(commit: str) -> str:
    """Notes that a commit was seen with its changes still in the files after a reset."""
    return f"undone {commit[:16]}"


def links_from(
    rewrites: Sequence[Rewrite], seen: Set[str], history: History, diffs: Diffs
) -> list[Link]:
    commits = history.read(sha for rewrite in rewrites for sha in (rewrite.before, rewrite.after))
    links, replays = [], []
    for rewrite in rewrites:
        before, after = commits.get(rewrite.before), commits.get(rewrite.after)
        if not before or not after:
            continue
        if rewrite.kind != "amend":
            olds = [history.unmerged[sha] for sha in sorted(replaced_by(rewrite, history))]
            news = history.between(rewrite.onto, rewrite.after)
            if max(len(olds), len(news)) <= _LONGEST:
                replays.append((rewrite, olds, [new for new in news if len(new.parents) == 1]))
        # Where entries have expired, the one before an amend may be another commit's.
        elif before.parents == after.parents:
            links.append(Link(before.sha, after.sha, "amend"))
    changes = diffs.changes(
        c.pair for _, olds, news in replays for c in (*olds, *news) if len(c.parents) == 1
    )
    for rewrite, olds, news in replays:
        became = _match(rewrite.kind, olds, news, changes, seen)
        if rewrite.replayed == len(olds):  # none was dropped, so the rest were folded into others
            became = _folded(olds, news, changes) | became
        merges = (old for old in olds if len(old.parents) > 1 and old.parents[0] in became)
        became |= {merge.sha: rewrite.after for merge in merges}  # a rebase flattens them
        links += [Link(old, new, rewrite.kind) for old, new in became.items()]
    return links


def _match(
    kind: str,
    olds: Sequence[Commit],
    news: Sequence[Commit],
    changes: Mapping[Pair, Change],
    seen: Set[str],
) -> dict[str, str]:
    """Which new commit each old one became. Those that were dropped are left out."""
    olds = [old for old in olds if len(old.parents) == 1 and old.pair in changes]
    news = [new for new in news if new.pair in changes]
    became: dict[str, Commit] = {}
    for old in olds:
        share = _MOST if kind == "rebase" else _share_after_reset(old, news, changes, seen)
        if holder := _holder(old, news, changes, share):
            became[old.sha] = holder
    if kind == "rebase":
        # A conflict changes the content, but a rebase keeps the author, the date and the subject.
        kept = {
            new for old in olds if (new := became.get(old.sha)) and new.identity == old.identity
        }
        free = [new for new in news if new not in kept]
        became |= _paired(olds, free, became, changes, attrgetter("identity"))
        free = [new for new in news if new not in became.values()]
        became |= _paired(olds, free, became, changes, attrgetter("authored", "email"))
    return {old: new.sha for old, new in became.items()}


def _share_after_reset(
    old: Commit, news: Sequence[Commit], changes: Mapping[Pair, Change], seen: Set[str]
) -> float:
    """The reflog does not say whether the reset kept the files, so other evidence has to."""
    replacing = {path: edit for path, edit in changes[old.pair].edits.items() if edit.removed}
    for theirs in (changes[new.pair].edits for new in news):
        if Likeness.of(replacing, theirs).has_half and all(
            path in theirs and edit.removed <= theirs[path].removed
            for path, edit in replacing.items()
        ):
            return _HALF
    agrees = undone_key(old.sha) in seen or any(n.subject_hash == old.subject_hash for n in news)
    return _MOST if agrees else _ALL


def _paired(
    olds: Sequence[Commit],
    news: Sequence[Commit],
    but_for: Container[str],
    changes: Mapping[Pair, Change],
    key: Callable[[Commit], object],
) -> dict[str, Commit]:
    """Old and new commits, one to one, that have the same key and share a file."""
    pairs: dict[str, Commit] = {}
    for old in (old for old in olds if old.sha not in but_for):
        alike = (new for new in news if key(new) == key(old) and new not in pairs.values())
        if new := next(
            (n for n in alike if _share_a_file(changes[old.pair], changes[n.pair])), None
        ):
            pairs[old.sha] = new
    return pairs


def _folded(
    olds: Sequence[Commit], news: Sequence[Commit], changes: Mapping[Pair, Change]
) -> dict[str, str]:
    """Each old commit with the last new one that touches a file of it."""
    return {
        old.sha: new.sha
        for old in olds
        for new in news
        if len(old.parents) == 1 and {old.pair, new.pair} <= changes.keys()
        if _share_a_file(changes[old.pair], changes[new.pair])
    }


def links_to_copies(
    originals: Sequence[Commit],
    copies: Sequence[Commit],
    is_open: Callable[[str, str], bool],
    reflogs: Reflogs,
    diffs: Diffs,
) -> list[Link]:
    """Cherry-picks, and rebases in other clones: the same author, date and subject, and content."""
    by_identity: dict[object, list[Commit]] = {}
    for commit in originals:
        by_identity.setdefault(commit.identity, []).append(commit)
    twins = [
        (old, new)
        for new in copies
        for old in by_identity.get(new.identity, ())
        if old.sha != new.sha and old.committed <= new.committed and is_open(old.sha, new.sha)
        if len(old.parents) == len(new.parents) == 1
    ]
    changes = diffs.changes(commit.pair for pair in twins for commit in pair)
    logs = reflogs.head_logs.values() if twins else ()
    picked = {e.commit for log in logs for e in log if e.kind is Kind.RESOLVED_PICK}
    return [
        Link(old.sha, new.sha, "cherry-pick")
        for old, new in twins
        if old.pair in changes and new.pair in changes
        if _holder(old, [new], changes, _ALL)
        or (new.sha in picked and _share_a_file(changes[old.pair], changes[new.pair]))
    ]


def links_in_messages(
    commits: Iterable[Commit], wanted: Set[str], steps: Iterable[Fingerprint], diffs: Diffs
) -> list[Link]:
    """`cherry-pick -x` and `merge --squash` write the ids of what they took into the message.

    It stays there when a file is left out of the squash, so they must share a file too.
    """
    named = [(old, c) for c in commits for old in c.sources if old in wanted and c.parents]
    files = diffs.files(commit.pair for _, commit in named)
    paths = {step.commit: set(step.paths) for step in steps} if named else {}
    return [
        Link(old, commit.sha, "squash" if len(commit.sources) > 1 else "cherry-pick")
        for old, commit in named
        if not paths.get(old) or any(file.path in paths[old] for file in files.get(commit.pair, ()))
    ]


def _holder(
    old: Commit, news: Sequence[Commit], changes: Mapping[Pair, Change], share: float
) -> Commit | None:
    """The first of `news` by which that share of the old commit's lines has been made again."""
    lines = changes[old.pair].lines
    # What it removed must not make up a share: any rival change removes the same.
    missing = {line for line in lines if line[1] or share == _ALL} or set(lines)
    allowed = (1 - share) * len(missing)
    for new in news if missing else ():
        missing -= changes[new.pair].lines
        if len(missing) <= allowed:
            return new
    return None


def _share_a_file(one: Change, other: Change) -> bool:
    paths = [{file.path for file in change.files} for change in (one, other)]
    return bool(paths[0] & paths[1]) or not any(paths)
