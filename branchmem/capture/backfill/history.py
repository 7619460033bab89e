"""Asks git what a transcript does not say: where HEAD was, and which commit holds an edit."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from itertools import accumulate, islice, takewhile
from operator import attrgetter, neg
from typing import NamedTuple

from branchmem.core import limits
from branchmem.core.edits import Edit
from branchmem.core.records import COMMIT_ID
from branchmem.git.ancestry import ancestors, read_first_parents
from branchmem.git.commits import Commit, list_commits, read_commits
from branchmem.git.diffs import Diffs
from branchmem.git.fingerprints import Change
from branchmem.git.head import head_at
from branchmem.git.objects import read_blobs
from branchmem.git.reflog import Entry, Kind, read_reflogs
from branchmem.git.refs import default_branch, read_refs
from branchmem.git.repository import Repository
from branchmem.git.runner import decode

# An edit is looked for in this many later commits to each of its files, on the default branch and
# again elsewhere, and for this many seconds.
_MOST_COMMITS = 60
_LONGEST_WAIT = 120 * limits.DAY
FEW_LINES = 3  # Fewer may be written anywhere, so their surroundings must agree too.
_READ_AHEAD = 16  # commits
_PATCHES_KEPT = 6 * limits.MB
_MERGED = re.compile(r"Merge (?:pull request #\d+ from [^/\s]+/(\S+)|branch '(\S+)')")
_committed, _time = attrgetter("committed"), attrgetter("time")


class _Likeness(NamedTuple):
    """How much of some edits a commit has."""

    # Lines of their substance: in all, in the files that the commit changes, and in the commit.
    size: int
    touched: int
    found: int
    shares_a_file: bool

    @classmethod
    def of(cls, edits: Mapping[str, Edit], committed: Mapping[str, Edit]) -> _Likeness:
        shared = [(edit, committed[path]) for path, edit in edits.items() if path in committed]
        return cls(
            size=sum(len(edit.substance) for edit in edits.values()),
            touched=sum(len(edit.substance) for edit, _ in shared),
            found=sum(len(edit.found_in(other)) for edit, other in shared),
            shares_a_file=bool(shared),
        )

    @property
    def has_half(self) -> bool:
        return self.found > 0 and 2 * self.found >= self.size


class PastHistory:
    """A clone's commits from some time on, whether a branch or only a reflog still has them."""

    def __init__(self, repository: Repository, since: float) -> None:
        self._repository, self._diffs = repository, Diffs(repository)
        self._refs = refs = read_refs(repository)
        self._default = default = default_branch(repository, refs)
        heads = {str(each.top.resolve()): each.head_ref for each in repository.worktrees()}
        branches = {name: f"refs/heads/{name}" for name in refs.local}
        logs = read_reflogs(repository, [*heads.values(), *branches.values()])
        self._head_logs = {top: logs[ref] for top, ref in heads.items()}
        self._branch_logs = {name: sorted(logs[ref], key=_time) for name, ref in branches.items()}
        self._moves = {
            top: sorted((entry for entry in log if entry.kind is Kind.CHECKOUT), key=_time)
            for top, log in self._head_logs.items()
        }
        self._logged_on, self._line_of = cache(self._split_log), lru_cache(16)(self._read_line)

        tips = refs.tips() | {entry.commit for log in logs.values() for entry in log}
        self.is_empty, self.default_name = not tips, default.name
        window = f"--max-age={max(0, int(since) - limits.CLOCK_SLACK)}"
        self.commits = read_commits(repository, tips, (), window)
        lines = list_commits(repository, tips, (), window, "--format=%H %s", "--no-commit-header")
        self.subjects = {sha: subject for sha, _, subject in (x.partition(" ") for x in lines)}
        self._on_default = ancestors(self.commits, filter(None, default[1::2]))
        self._on_local = ancestors(self.commits, refs.local.values())
        self._on_any = ancestors(self.commits, refs.tips())

        self._by_time = sorted(self.commits.values(), key=_committed)
        self._by_authored = sorted(self._by_time, key=attrgetter("authored"))
        changed = self._diffs.files(c.pair for c in self._by_time if len(c.parents) == 1)
        self.files = {sha: [file.path for file in files] for (sha, _), files in changed.items()}
        self.files |= {c.sha: self._paths_in(c.sha) for c in self._by_time if not c.parents}
        self._by_path: dict[str, list[Commit]] = defaultdict(list)
        for commit in self._by_time:
            for path in self.files.get(commit.sha, ()):
                self._by_path[path].append(commit)
        self._changes: OrderedDict[str, Change | None] = OrderedDict()

    @cached_property
    def paths(self) -> set[str]:
        """The files that the clone has now, or that one of these commits changed."""
        tips = {self._default.tip, head_at(str(self._repository.folder)).commit_sha}
        return {*self._by_path, *(path for tip in tips if tip for path in self._paths_in(tip))}

    def has(self, commit: str) -> bool:
        """True if the clone has a commit, and it is not a first one, which templates share."""
        ids = [commit] if COMMIT_ID.fullmatch(commit) else []
        return bool(list_commits(self._repository, ids, (), "--no-walk", "--min-parents=1"))

    def branch_entered(self, top: str, after: float, until: float) -> str | None:
        """The branch that a worktree last moved to between two times. "" is a detached HEAD."""
        moves = self._moves.get(top, [])
        last = bisect_right(moves, until, key=_time) - 1
        if last >= 0 and moves[last].time > after:
            return _branch(moves[last].target, moves[last].commit)
        if after or top not in self._moves:
            return None
        return _branch(moves[0].source) if moves else head_at(top).branch or ""

    def stood_at(self, top: str, branch: str | None, time: float) -> str | None:
        """The commit at which a branch, or else a worktree's detached HEAD, stood at a time."""
        for log in (
            self._branch_logs.get(branch or "", []),
            self._logged_on(top).get(branch or "", []),
        ):
            if earlier := bisect_right(log, time, key=_time):
                return log[earlier - 1].commit
        line, depth = self._line_of(branch)[0], self._depth_at(branch, time)
        return line[min(depth, len(line) - 1)] if line else None

    def next_on(self, branch: str | None, time: float) -> Commit | None:
        """The first commit that was written on a branch after a time, if within a day."""
        line, depth = self._line_of(branch)[0], self._depth_at(branch, int(time) - 1)
        commit = self.commits.get(line[depth - 1]) if depth else None
        return commit if commit and int(time) <= commit.authored < time + limits.DAY else None

    def first_after(self, head: str, branch: str | None, time: float) -> str:
        """The first commit from `time` on that follows `head` on its branch, or else `head`."""
        line = [*takewhile(head.__ne__, self._line_of(branch)[0])]
        if head in self._on_default and self._default.tip:
            first_parents = read_first_parents(self._repository, self._default.tip)
            line = first_parents.chain[: first_parents.arrival.get(head, -1) + 1]
        known = (self.commits[sha] for sha in reversed(line) if sha in self.commits)
        return next((commit.sha for commit in known if commit.committed >= int(time)), head)

    def made_between(self, start: float, end: float) -> list[Commit]:
        """The commits that were written or amended between two times: the best copy of each."""
        found: list[Commit] = []
        for commits, key in (self._by_authored, "authored"), (self._by_time, "committed"):
            first, last = (bisect_left(commits, t, key=attrgetter(key)) for t in (int(start), end))
            found += commits[first:last]
        found.sort(key=lambda commit: (commit.sha in self._on_any, -commit.committed))
        best = {commit.identity: commit for commit in found}
        return sorted(best.values(), key=attrgetter("authored"))

    def holder(self, edits: Mapping[str, Edit], time: float, own: Sequence[Commit]) -> str | None:
        """The first commit from `time` on that holds some edits' lines, on any branch.

        In the `own` commits of the edits' session or branch, they may have been reworded.
        """
        later = self._later(edits, time)
        found = self._first_with(edits, later) or next(
            (c for c in own if c.committed >= int(time) and _has_any(edits, self._edits(c))), None
        )
        return found and self.landed(found.sha, edits, time)

    def landed(self, sha: str, edits: Mapping[str, Edit] | None = None, time: float = 0) -> str:
        """The commit itself or, if it was rebased or squashed, the one that has its lines now."""
        commit = self.commits.get(sha)
        if not commit or sha in self._on_default or len(commit.parents) > 1:
            return sha
        if edits is None:
            edits, time = self._edits(commit), commit.authored
        later = self._later(edits, time)
        found = self._first_with(edits, [each for each in later if each.sha in self._on_default])
        if not found and sha not in self._on_any:
            found = self._first_with(edits, [each for each in later if each.sha in self._on_any])
        return found.sha if found and sha not in self._on_local else sha

    def _later(self, paths: Iterable[str], time: float) -> list[Commit]:
        found: set[Commit] = set()
        for commits in (self._by_path.get(path, []) for path in paths):
            ends = int(time), time + _LONGEST_WAIT
            within = commits[slice(*(bisect_left(commits, t, key=_committed) for t in ends))]
            for is_landed in True, False:
                alike = (c for c in within if (c.sha in self._on_default) == is_landed)
                found.update(islice(alike, _MOST_COMMITS))
        # Within one second, a branch's commit comes before its squash.
        return sorted(found, key=lambda c: (c.committed, c.sha in self._on_default, c.sha))

    def _first_with(self, edits: Mapping[str, Edit], commits: Sequence[Commit]) -> Commit | None:
        """The first commit with half of the lines, else the one with most of some files' lines."""
        best, most = None, FEW_LINES - 1
        for index, commit in enumerate(commits):
            theirs = self._edits(commit, edits, commits[index : index + _READ_AHEAD])
            alike = _Likeness.of(edits, theirs)
            if alike.has_half and (alike.found >= FEW_LINES or _agree(edits, theirs)):
                return commit
            if alike.found > most and 2 * alike.found >= alike.touched:
                best, most = commit, alike.found
        return best

    def _edits(
        self, commit: Commit, paths: Iterable[str] | None = None, soon: Sequence[Commit] = ()
    ) -> dict[str, Edit]:
        """What a commit did to some or all files. The commits needed `soon` are read with it."""
        if not commit.parents:
            names = {f"{commit.sha}:{path}": path for path in paths or ()}
            blobs = read_blobs(self._repository, names).items()
            return {names[name]: Edit.between("", decode(blob)) for name, blob in blobs if blob}
        if commit.sha not in self._changes:
            self._read([c for c in (commit, *soon) if c.parents and c.sha not in self._changes])
        self._changes.move_to_end(commit.sha)
        if (change := self._changes[commit.sha]) is None:
            return {}
        patches, changed = change.patches or {}, {file.path for file in change.files}
        wanted = changed if paths is None else changed.intersection(paths)
        return {path: patches[path].edit if path in patches else Edit() for path in wanted}

    def _read(self, commits: list[Commit]) -> None:
        size = sum(change.size for change in self._changes.values() if change)
        while size > _PATCHES_KEPT:
            _, oldest = self._changes.popitem(last=False)
            size -= oldest.size if oldest else 0
        read = self._diffs.changes(commit.pair for commit in commits)
        self._changes |= {commit.sha: read.get(commit.pair) for commit in commits}

    def _split_log(self, top: str) -> dict[str, list[Entry]]:
        """A worktree's log by the branch that each entry was made on, which may be deleted now."""
        by_branch = defaultdict(list)
        current = self.branch_entered(top, 0, 0) or ""
        for entry in self._head_logs.get(top, ()):
            if entry.kind is Kind.CHECKOUT:
                current = _branch(entry.target, entry.commit)
            by_branch[current].append(entry)
        return {branch: sorted(log, key=_time) for branch, log in by_branch.items()}

    def _read_line(self, branch: str | None) -> tuple[list[str], list[int]]:
        """A branch's first parents from its tip, and at each the earliest time so far.

        A deleted branch is found by the merge of it.
        """
        refs, name = self._refs, branch or ""
        tips = (refs.local.get(name), *map(refs.remote.get, refs.namesakes(name)))
        line = [*filter(None, [next(filter(None, tips), None) or self._merged.get(name)])]
        while line and (commit := self.commits.get(line[-1])) and commit.parents:
            line.append(commit.parents[0])
        # A rebase makes a branch's commits anew, but leaves the time that they were written.
        when = _committed if branch == self._default.name else attrgetter("authored")
        times = (when(self.commits[sha]) if sha in self.commits else 0 for sha in line)
        return line, list(accumulate(times, min))

    def _depth_at(self, branch: str | None, time: float) -> int:
        """How many of a branch's first parents came after a time."""
        return bisect_left(self._line_of(branch)[1], -time, key=neg)

    @cached_property
    def _merged(self) -> dict[str, str]:
        merges = (commit for commit in self._by_time if commit.parents[1:])
        named = ((_MERGED.match(self.subjects.get(commit.sha, "")), commit) for commit in merges)
        return {found[1] or found[2]: commit.parents[1] for found, commit in named if found}

    def _paths_in(self, commit: str) -> list[str]:
        listing = self._repository.git("ls-tree", "-r", "-z", "--name-only", "--full-tree", commit)
        return listing.split("\0")[:-1]


def _branch(name: str, commit: str = "") -> str:
    """The branch that a checkout's entry names. It names a commit for a detached HEAD."""
    is_commit = re.fullmatch(r"[0-9a-f]{40,64}|.*[~^].*|HEAD", name) or commit.startswith(name)
    return "" if is_commit else name


def _agree(edits: Mapping[str, Edit], committed: Mapping[str, Edit]) -> bool:
    """True if a commit changed a file at the same place as an edit, or the edit names no place."""
    return any(
        not (edit.removed or edit.context) or edit._replace(added=frozenset()).overlaps(theirs)
        for path, edit in edits.items()
        if (theirs := committed.get(path)) and edit.found_in(theirs)
    )


def _has_any(edits: Mapping[str, Edit], committed: Mapping[str, Edit]) -> bool:
    """True if a commit has a quarter of some edits' lines, or a file whose lines are unknown."""
    alike = _Likeness.of(edits, committed)
    is_sure = alike.found >= FEW_LINES or not alike.touched or _agree(edits, committed)
    return alike.shares_a_file and 4 * alike.found >= alike.touched and is_sure
