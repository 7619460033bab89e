"""Diffs many commits in a few git processes: first their paths, and their contents on demand."""

from __future__ import annotations

import os
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Any

from branchmem.core import limits
from branchmem.git import runner
from branchmem.git.ancestry import closure
from branchmem.git.commits import present
from branchmem.git.fingerprints import Change, FileChange, Patch
from branchmem.git.repository import Repository
from branchmem.git.runner import CUT_SHORT

Pair = tuple[str, str]  # a commit and the parent to compare it with

# Plumbing, so the user's diff settings do not apply.
_DIFF = ("diff-tree", "--stdin", "--always", "-r", "--no-renames", "--ignore-submodules=none")
_PATHS = (*_DIFF, "--raw", "-z")
_PATCH = (*_DIFF, "--patch", "--full-index", "--no-ext-diff", "--no-textconv")
_SMALL_FILES_PATCH = ("-c", f"core.bigFileThreshold={limits.SMALL_FILE}", *_PATCH)
_BLOBS = re.compile(rb"\nindex ([0-9a-f]+)\.\.([0-9a-f]+)")
_MOST_FAILURES = 20
_WORTH_SAVING = 100  # files
_LARGEST_RENAME = 25  # deleted times added files


class Diffs:
    """The diffs of one survey. A commit that this clone cannot diff is left out of answers."""

    def __init__(self, repository: Repository, saved: Iterable[Any] = (), context: int = 3) -> None:
        self._repository = repository
        self._context = f"-U{context}"
        self._files: dict[Pair, list[FileChange] | None] = {
            (commit, parent): list(map(FileChange._make, files)) for commit, parent, files in saved
        }
        self._changes: dict[Pair, Change] = {}
        self._room = limits.PATCHES_KEPT
        self._present_blobs: set[str] | None = None
        # Git failed on commits that are here and whole, so what was learned may have gaps.
        self.has_failed = False

    def files(self, pairs: Iterable[Pair]) -> dict[Pair, list[FileChange]]:
        """The files that each commit changed, without their contents."""
        wanted = dict.fromkeys(pairs)
        new = [pair for pair in wanted if pair not in self._files]
        self._files |= dict.fromkeys(new)
        for pair, output in self._run(_PATHS, new):
            if output:
                self._files[pair] = _parse_files(runner.decode(output))
        return {pair: files for pair in wanted if (files := self._files[pair]) is not None}

    def changes(self, pairs: Iterable[Pair]) -> dict[Pair, Change]:
        """Each commit's change, all at once."""
        return dict(self.each_change(pairs))

    def each_change(self, pairs: Iterable[Pair]) -> Iterator[tuple[Pair, Change]]:
        """Each commit's change, a few at a time, so that memory does not follow their number.

        They come in the order given, but for those whose patch is over the limit or missing.
        """
        files = self.files(pairs)
        unread = dict.fromkeys(pair for pair in files if pair not in self._changes)
        order = {pair: number for number, pair in enumerate(files)}
        kept = [pair for pair in reversed(files) if pair not in unread]
        readable = [pair for pair in unread if 0 < len(files[pair]) <= limits.MOST_FILES]
        for pair, patch in self._patches(readable, files):
            while kept and order[kept[-1]] < order[pair]:
                yield kept[-1], self._changes[kept.pop()]
            del unread[pair]
            change = Change(files[pair], _parse_patch(patch, files[pair]))
            if len(patch) <= self._room:
                self._room -= len(patch)
                self._changes[pair] = change
            yield pair, change
        yield from ((pair, self._changes[pair]) for pair in reversed(kept))
        yield from ((pair, Change(files[pair], None if files[pair] else {})) for pair in unread)

    def to_cache(self, commits: Container[str]) -> list[Any]:
        """The files that were read for `commits`, in the form of `saved`."""
        return [
            (*pair, files)
            for pair, files in self._files.items()
            if pair[0] in commits and files is not None and len(files) <= _WORTH_SAVING
        ]

    def _patches(
        self, pairs: list[Pair], files: Mapping[Pair, Sequence[FileChange]]
    ) -> Iterator[tuple[Pair, bytes]]:
        """The patches within the limit. One that is over it is read again without large files."""
        unread = dict.fromkeys(pairs)
        for command in (_PATCH, _SMALL_FILES_PATCH):
            for pair, patch in self._run((*command, self._context), list(unread), files):
                if patch and len(patch) <= limits.LARGEST_PATCH:
                    del unread[pair]
                    yield pair, patch

    def _run(
        self,
        command: Sequence[str],
        pairs: list[Pair],
        needed: Mapping[Pair, Sequence[FileChange]] | None = None,
    ) -> Iterator[tuple[Pair, bytes]]:
        """Git's output for each pair. Where git fails or prints too much, we go on from the next.

        `needed` has the files whose contents the command reads.
        """
        end = f"end {os.urandom(8).hex()}"  # git prints back a line that names no commit
        failures = 0
        while failures < _MOST_FAILURES:
            if needed and self._present_blobs is not None:
                blobs = self._present_blobs
                pairs = [p for p in pairs if all(blobs.issuperset(f.blobs) for f in needed[p])]
            if not pairs:
                return
            lines = (f"{commit} {parent}\n{end}" for commit, parent in pairs)
            result = runner.attempt(
                self._repository.folder, *command, stdin=lines, most_bytes=limits.READ_AT_ONCE
            )
            outputs = result.stdout.split(f"{end}\n".encode())[:-1]
            yield from zip(pairs, outputs, strict=False)
            pairs = pairs[len(outputs) :]
            if pairs and result.returncode != CUT_SHORT:
                failures += 1
                self._note_failure(pairs.pop(0), result.stderr, of_contents=bool(needed))
            elif pairs and not outputs:
                del pairs[0]

    def _note_failure(self, pair: Pair, complaint: bytes, *, of_contents: bool) -> None:
        if b"promisor" not in complaint:
            self.has_failed |= len(present(self._repository, pair)) == 2
        # A partial clone lacks many blobs, and each would end another process.
        if of_contents and self._present_blobs is None:
            listing = ("--batch-all-objects", "--unordered", "--batch-check=%(objectname)")
            self._present_blobs = set(self._repository.git("cat-file", *listing).split())


def _parse_files(output: str) -> list[FileChange]:
    fields = output.split("\0")[1:-1]  # the first is the commit's id
    return [
        FileChange(path, *header[1:].split(" ")[:4])
        for header, path in zip(fields[::2], fields[1::2], strict=True)
    ]


def _parse_patch(output: bytes, files: Sequence[FileChange]) -> dict[str, Patch]:
    """The patch of each text file, by path. Blob ids tell which, since git quotes some paths."""
    by_blobs = {
        (blobs[1].decode(), blobs[2].decode()): Patch(section)
        for section in output.split(b"\ndiff --git ")
        if b"\nBinary files " not in section and (blobs := _BLOBS.search(section))
    }
    return {f.path: patch for f in files if (patch := by_blobs.get((f.old_blob, f.new_blob)))}


class EarlierNames:
    """Called with a path, gives that path and the names that it had before some commits."""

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
