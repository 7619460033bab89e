"""Links commits to their rewritten selves, by git's own record: reflogs and commit messages."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from itertools import pairwise
from typing import NamedTuple

from branchmem.core.anchors import Link, Step
from branchmem.git.commits import Commit, ancestors
from branchmem.git.diffs import Diffs, Pair
from branchmem.git.patches import Change
from branchmem.git.refs import Entry
from branchmem.visibility.journal import Journal
from branchmem.visibility.terrain import Terrain

_MOST = 2 / 3  # of a commit's lines, where other evidence agrees; on content alone it takes all
_REPLAYS = ("pick", "continue", "fixup", "squash")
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


def rewrites_in(journal: Journal) -> set[Rewrite]:
    logs = (*journal.head_logs.values(), *journal.branch_logs.values())
    return {
        rewrite for log in logs for rewrite in _rewrites(log) if rewrite.before != rewrite.after
    }


def _rewrites(log: Sequence[Entry]) -> Iterator[Rewrite]:
    left_at: dict[str, str] = {}
    under_way: Rewrite | None = None  # a rebase, or a reset that commits may follow
    for previous, entry in pairwise(log):
        step = entry.rebase_step
        if entry.message.startswith("commit (amend)"):
            yield Rewrite("amend", previous.commit, entry.commit)
        if step and step[0] == "finish" and step[1].startswith("refs/heads/"):
            yield Rewrite("rebase", previous.commit, entry.commit, step[1].rpartition(" ")[2])
        elif under_way and (entry.makes_commit or (step and step[0] not in ("start", "abort"))):
            replayed = under_way.replayed + bool(step and step[0] in _REPLAYS)
            under_way = under_way._replace(after=entry.commit, replayed=replayed)
            if step and step[0] == "finish":
                yield under_way
                # `git rebase UPSTREAM BRANCH` starts from wherever BRANCH was.
                if tip := left_at.get(step[1].removeprefix("returning to refs/heads/")):
                    yield under_way._replace(before=tip)
                under_way = None
            continue
        if under_way and under_way.after != under_way.onto and not (step and step[0] == "abort"):
            yield under_way
        under_way = None
        if step and step[0] == "start":
            under_way = Rewrite("rebase", previous.commit, entry.commit, entry.commit)
        elif entry.message.startswith("reset:") and entry.commit != previous.commit:
            under_way = Rewrite("recommit", previous.commit, entry.commit, entry.commit)
        elif moved := entry.checkout:
            left_at[moved[0]] = previous.commit
            left_at.pop(moved[1], None)
    if under_way and under_way.after != under_way.onto:
        yield under_way


def replaced_by(rewrite: Rewrite, terrain: Terrain) -> set[str]:
    """The commits that a rewrite left behind."""
    if rewrite.kind == "amend":
        return {rewrite.before}
    if rewrite.before not in terrain.side:
        return set()
    return ancestors(terrain.side, [rewrite.before]) - ancestors(terrain.side, [rewrite.after])


def undone_key(commit: str) -> str:
    """Notes that a commit was seen with its changes still in the files after a reset."""
    return f"undone {commit[:16]}"


def links_from(
    rewrites: Sequence[Rewrite], seen: Set[str], terrain: Terrain, diffs: Diffs
) -> list[Link]:
    commits = terrain.fetch(sha for rewrite in rewrites for sha in (rewrite.before, rewrite.after))
    links, replays = [], []
    for rewrite in rewrites:
        before, after = commits.get(rewrite.before), commits.get(rewrite.after)
        if not before or not after:
            continue
        if rewrite.kind != "amend":
            olds = [terrain.side[sha] for sha in sorted(replaced_by(rewrite, terrain))]
            news = terrain.between(rewrite.onto, rewrite.after)
            if len(olds) <= _LONGEST >= len(news):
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
    became: dict[str, str] = {}
    taken: set[str] = set()
    for old in olds:
        agreed = (
            kind == "rebase"
            or undone_key(old.sha) in seen
            or any(new.subject_hash == old.subject_hash for new in news)
        )
        if holder := _holder(old, news, changes, _MOST if agreed else 1):
            became[old.sha] = holder.sha
            taken |= {holder.sha} if holder.identity == old.identity else set()
    if kind != "rebase":
        return became

    # A conflict changes the content, but a rebase keeps the author, the date and the subject.
    for reworded in (False, True):
        for old in (old for old in olds if old.sha not in became):
            for new in (new for new in news if new.sha not in taken):
                same_author = (new.authored, new.email) == (old.authored, old.email)
                alike = same_author if reworded else new.identity == old.identity
                if alike and _share_a_file(changes[old.pair], changes[new.pair]):
                    became[old.sha] = new.sha
                    taken.add(new.sha)
                    break
        taken |= set(became.values())
    return became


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
    journal: Journal,
    diffs: Diffs,
) -> list[Link]:
    """Cherry-picks, and rebases in other clones: the same author, date and subject, and content."""
    by_identity: dict[str, list[Commit]] = {}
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
    logs = journal.head_logs.values() if twins else ()
    picked = {e.commit for log in logs for e in log if e.message.startswith("commit (cherry-pick)")}
    return [
        Link(old.sha, new.sha, "cherry-pick")
        for old, new in twins
        if old.pair in changes and new.pair in changes
        if _holder(old, [new], changes, 1)
        or (new.sha in picked and _share_a_file(changes[old.pair], changes[new.pair]))
    ]


def links_in_messages(
    commits: Iterable[Commit], wanted: Set[str], steps: Iterable[Step], diffs: Diffs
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
    missing = {line for line in lines if line[1] or share == 1} or set(lines)
    allowed = (1 - share) * len(missing)
    for new in news if missing else ():
        missing -= changes[new.pair].lines
        if len(missing) <= allowed:
            return new
    return None


def _share_a_file(one: Change, other: Change) -> bool:
    paths = [{file.path for file in change.files} for change in (one, other)]
    return bool(paths[0] & paths[1]) or not any(paths)
