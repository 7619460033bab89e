"""Diffs many commits in a few git processes: first their paths, and their contents on demand.

`git merge-tree` could tell too, but it writes objects, and touches those that exist already.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from branchmem.git import runner
from branchmem.git.commits import closure, list_commits
from branchmem.git.fingerprints import Change, FileChange, Patch
from branchmem.git.objects import read_blobs
from branchmem.git.repository import Repository

Pair = tuple[str, str]  # a commit and the parent to compare it with
Part = TypeVar("Part")

# Plumbing, so the user's diff settings do not apply.
_DIFF = ("diff-tree", "--stdin", "-r", "--no-renames", "--ignore-submodules=none")
_PATCH = ("--patch", "-U3", "--full-index", "--no-ext-diff", "--no-textconv", "--no-commit-id")
_BLOBS = re.compile(rb"\nindex ([0-9a-f]+)\.\.([0-9a-f]+)")
_MOST_FILES = 2_000  # a commit with more is known by its blobs alone
_MOST_FAILURES = 20
_WORTH_SAVING = 100  # files
_WORTH_A_PROCESS = 200


class Diffs:
    """Remembers what it has read. A commit that this clone cannot diff is left out of answers."""

    def __init__(self, repository: Repository, saved: Iterable[Any] = ()) -> None:
        self._repository = repository
        self._files: dict[Pair, list[FileChange] | None] = {
            (commit, parent): list(map(FileChange._make, files)) for commit, parent, files in saved
        }
        self._changes: dict[Pair, Change] = {}
        self._present: set[str] | None = None
        # Git failed on commits that are here and whole, so what was learned may have gaps.
        self.has_failed = False

    def files(self, pairs: Iterable[Pair]) -> dict[Pair, list[FileChange]]:
        wanted = dict.fromkeys(pairs)
        new = [pair for pair in wanted if pair not in self._files]
        self._files |= dict.fromkeys(new)
        for part in _in_parallel(self._read_files, new):
            self._files |= part
        return {pair: files for pair in wanted if (files := self._files[pair]) is not None}

    def changes(self, pairs: Iterable[Pair]) -> dict[Pair, Change]:
        found = self.files(pairs)
        new = {pair: files for pair, files in found.items() if pair not in self._changes}
        # A copy of a commit often has the very same files, and so the same patches.
        distinct = {tuple(files): pair for pair, files in new.items()}
        readable = [pair for files, pair in distinct.items() if 0 < len(files) <= _MOST_FILES]
        patches = self._patches(readable) if self._present is None else None
        if patches is None:
            # One missing blob, as in a partial clone, makes git give up on all the commits.
            readable = [pair for pair in readable if self._has_blobs(new[pair])]
            patches = self._patches(readable)
        complete = set() if patches is None else set(readable)
        changes = {}
        for files, pair in distinct.items():
            by_path = {
                file.path: patch
                for file in files
                if patches and (patch := patches.get((file.old_blob, file.new_blob)))
            }
            changes[files] = Change(files, by_path if pair in complete or not files else None)
        self._changes |= {pair: changes[tuple(files)] for pair, files in new.items()}
        return {pair: self._changes[pair] for pair in found}

    def to_cache(self, commits: Container[str]) -> list[Any]:
        """The paths that were read for `commits`, as `saved` takes them."""
        return [
            (*pair, files)
            for pair, files in self._files.items()
            if pair[0] in commits and files is not None and len(files) <= _WORTH_SAVING
        ]

    def _read_files(self, pairs: Sequence[Pair]) -> dict[Pair, list[FileChange]]:
        """Git stops at a commit that it cannot read, so we go on from the next."""
        found: dict[Pair, list[FileChange]] = {}
        for _ in range(_MOST_FAILURES):
            output, ok = self._diff(pairs, "--raw", "-z", "--always")
            records = _parse_raw(runner.decode(output))
            position = 0
            for commit, files in records:
                while pairs[position][0] != commit:  # it passes over a commit that is gone
                    position += 1
                found[pairs[position]] = files
                position += 1
            if ok or not (pairs := pairs[position + 1 :]):
                break
        return found

    def _patches(self, pairs: Sequence[Pair]) -> dict[Pair, Patch] | None:
        """The text patches, each under its old and new blob. None if git failed."""
        patches = {}
        for output, ok in _in_parallel(lambda part: self._diff(part, *_PATCH), pairs):
            if not ok:
                return None
            for section in output.split(b"\ndiff --git "):
                if b"\nBinary files " not in section and (blobs := _BLOBS.search(section)):
                    patches[blobs[1].decode(), blobs[2].decode()] = Patch(section)
        return patches

    def _diff(self, pairs: Sequence[Pair], *options: str) -> tuple[bytes, bool]:
        lines = map(" ".join, pairs)
        result = runner.attempt(self._repository.folder, *_DIFF, *options, stdin=lines)
        if result.returncode and b"promisor" not in result.stderr:
            commits = {sha for pair in pairs for sha in pair}
            here = list_commits(self._repository, commits, (), "--no-walk")
            self.has_failed |= len(here) == len(commits)
        return result.stdout, result.returncode == 0

    def _has_blobs(self, files: Iterable[FileChange]) -> bool:
        if self._present is None:
            listing = ("--batch-all-objects", "--unordered", "--batch-check=%(objectname)")
            self._present = set(self._repository.git("cat-file", *listing).split())
        return self._present.issuperset(blob for file in files for blob in file.blobs)


def _parse_raw(output: str) -> list[tuple[str, list[FileChange]]]:
    records: list[tuple[str, list[FileChange]]] = []
    fields = iter(output.split("\0")[:-1])
    for field in fields:
        if field.startswith(":"):
            old_mode, new_mode, old_blob, new_blob, _ = field[1:].split(" ")
            records[-1][1].append(FileChange(next(fields), old_mode, new_mode, old_blob, new_blob))
        else:
            records.append((field.strip(), []))
    return records


def _in_parallel(work: Callable[[Sequence[Pair]], Part], pairs: Sequence[Pair]) -> list[Part]:
    workers = min(os.cpu_count() or 1, 4, len(pairs) // _WORTH_A_PROCESS)
    if workers < 2:
        return [work(pairs)] if pairs else []

    from concurrent.futures import ThreadPoolExecutor

    size = -(-len(pairs) // workers)
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(work, (pairs[n : n + size] for n in range(0, len(pairs), size))))


_LARGEST_RENAME = 25  # deleted times added files


class EarlierNames:
    """Called with a path, gives that and its earlier names in the commits that it was made from."""

    def __init__(self, commits: Iterable[Sequence[FileChange]]) -> None:
        self._before: dict[str, list[str]] = {}
        for files in commits:
            if not (deleted := [file for file in files if file.is_deleted]):
                continue
            added = [file for file in files if file.is_new]
            by_blob = {file.old_blob: file.path for file in deleted}
            by_name = {file.path.rpartition("/")[2]: file.path for file in deleted}
            few = len(deleted) * len(added) <= _LARGEST_RENAME
            for file in added:
                twin = by_blob.get(file.new_blob) or by_name.get(file.path.rpartition("/")[2])
                olds = [twin] if twin else [old.path for old in deleted if few]
                self._before.setdefault(file.path, []).extend(olds)
        self._found: dict[str, set[str]] = {}

    def __call__(self, path: str) -> set[str]:
        if path not in self._found:
            self._found[path] = closure([path], lambda name: self._before.get(name, ()))
        return self._found[path]


def file_growths(
    repository: Repository, changes: Mapping[Pair, Sequence[FileChange]]
) -> dict[Pair, dict[str, int]]:
    """The bytes that each change added to each file. One that lacks a blob here is left out."""
    every_file = (file for files in changes.values() for file in files)
    sizes = _blob_sizes(repository, (blob for file in every_file for blob in file.blobs))
    return {
        pair: {f.path: sizes.get(f.new_blob, 0) - sizes.get(f.old_blob, 0) for f in files}
        for pair, files in changes.items()
        if all(blob in sizes for file in files for blob in file.blobs)
    }


def _blob_sizes(repository: Repository, blobs: Iterable[str]) -> dict[str, int]:
    """In a partial clone, git may stop at one that it would have to fetch."""
    wanted = list(dict.fromkeys(blobs))
    asking = ("cat-file", "--buffer", "--batch-check=%(objectsize)")
    answers = runner.attempt(repository.folder, *asking, stdin=wanted).stdout.split(b"\n")[:-1]
    return {blob: int(size) for blob, size in zip(wanted, answers, strict=False) if size.isdigit()}


_FIRST_FILES = 8


class Trial(NamedTuple):
    """Does `commit` hold the change from `base` to `tip`?"""

    base: str
    tip: str
    commit: str


def contained(repository: Repository, diffs: Diffs, trials: Sequence[Trial]) -> list[Trial]:
    """The trials where the answer is yes."""
    files = diffs.files((trial.tip, trial.base) for trial in trials)
    paths = {
        trial: [file.path for file in its]
        for trial in trials
        if (its := files.get((trial.tip, trial.base)))
    }
    # Most trials fail at their first files, so the rest are read only for those that go on.
    start, end = 0, _FIRST_FILES
    while due := {trial: its[start:end] for trial, its in paths.items() if len(its) > start}:
        for trial in _failing(repository, due):
            del paths[trial]
        start, end = end, end * 4
    return list(paths)


def _failing(repository: Repository, paths: Mapping[Trial, Sequence[str]]) -> list[Trial]:
    names = {
        trial: [[f"{sha}:{path}" for sha in trial] for path in its] for trial, its in paths.items()
    }
    blobs = read_blobs(repository, (name for its in names.values() for row in its for name in row))

    def holds(row: Sequence[str]) -> bool:
        return all(name in blobs for name in row) and _holds(*map(blobs.__getitem__, row))

    return [trial for trial, rows in names.items() if not all(map(holds, rows))]


def _holds(before: bytes, after: bytes, landed: bytes) -> bool:
    """Lines that the branch made neighbours are neighbours there, and those it parted are not."""
    if landed == after:
        return before != after  # or else only the mode changed, which contents cannot show
    old, new, theirs = (
        set(pairwise([b"\0", *content.split(b"\n"), b"\0"])) for content in (before, after, landed)
    )
    return old != new and new - old <= theirs and theirs.isdisjoint(old - new)
