"""A commit's change, and the sums of hashes by which an equal change is told.

Think of a tree as the sum of a hash of each of its parts. A change is the difference of two such
sums, so context lines cancel out, and the alignment that git chose for the diff plays no part.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from hashlib import blake2b
from itertools import pairwise
from operator import mul
from typing import NamedTuple

from branchmem.core import limits
from branchmem.core.anchors import SUM_MODULUS, Sums
from branchmem.core.edits import Edit
from branchmem.git.runner import decode

_ADDED, _REMOVED = re.compile(rb"\n\+(.*)"), re.compile(rb"\n-(.*)")
_BEFORE, _AFTER = re.compile(rb"\n[ -](.*)"), re.compile(rb"\n[ +](.*)")
_ABOVE, _BELOW = re.compile(rb"\n (.*)\n\+"), re.compile(rb"\n\+.*\n (.*)")
_WITHOUT_CONTENT = ("000000", "160000")  # the modes of no file, and of a submodule


class FileChange(NamedTuple):
    path: str
    old_mode: str
    new_mode: str
    old_blob: str
    new_blob: str

    @property
    def is_new(self) -> bool:
        return not int(self.old_mode)

    @property
    def is_deleted(self) -> bool:
        return not int(self.new_mode)

    @property
    def blobs(self) -> list[str]:
        """The ids of its contents before and after, where it has any."""
        sides = ((self.old_mode, self.old_blob), (self.new_mode, self.new_blob))
        return [blob for mode, blob in sides if mode not in _WITHOUT_CONTENT]


class Patch:
    """The hunks of one text file, with context."""

    def __init__(self, section: bytes) -> None:
        self.hunks = b"".join(section.partition(b"\n@@ ")[1:])

    def _sides(self) -> Iterator[tuple[list[bytes], list[bytes]]]:
        """The lines of each hunk, before and after."""
        for hunk in self.hunks.split(b"\n@@ ")[1:]:
            yield _BEFORE.findall(hunk), _AFTER.findall(hunk)

    @cached_property
    def added(self) -> list[bytes]:
        return _ADDED.findall(self.hunks)

    @cached_property
    def removed(self) -> list[bytes]:
        return _REMOVED.findall(self.hunks)

    @property
    def context(self) -> list[bytes]:
        """The unchanged lines next to added ones."""
        return [*_ABOVE.findall(self.hunks), *_BELOW.findall(self.hunks)]

    @cached_property
    def lines(self) -> Counter[bytes]:
        """How many more of each line there are afterwards."""
        counts = Counter(self.added)
        counts.subtract(Counter(self.removed))
        return counts

    @cached_property
    def pair_sum(self) -> int:
        before: Counter[bytes] = Counter()
        after: Counter[bytes] = Counter()
        for old, new in self._sides():
            before.update(map(b"\n".join, pairwise(old)))
            after.update(map(b"\n".join, pairwise(new)))
        differing = {pair for pair, _ in before.items() ^ after.items()}
        return _weighted({pair: after[pair] - before[pair] for pair in differing})

    @cached_property
    def line_sum(self) -> int:
        return _weighted(self.lines)

    @cached_property
    def edit(self) -> Edit:
        hunks = list(self._sides())
        before = decode(b"\n".join(line for old, _ in hunks for line in old))
        after = decode(b"\n".join(line for _, new in hunks for line in new))
        return Edit.between(before, after)


class Change:
    """What one commit did, against one parent. `patches` is None where contents are missing."""

    def __init__(self, files: Sequence[FileChange], patches: Mapping[str, Patch] | None) -> None:
        self.files = files
        self.patches = patches

    @property
    def size(self) -> int:
        """The bytes of its patches."""
        return sum(len(patch.hunks) for patch in (self.patches or {}).values())

    def patch_of(self, file: FileChange) -> Patch | None:
        """None where the file is not text, or was not read."""
        return self.patches.get(file.path) if self.patches else None

    @cached_property
    def sums(self) -> Sums:
        if self.patches is None:
            return Sums(self.blob_sum, None, None)
        pairs = 0
        for file in self.files:
            path = _hash(file.path.encode())
            pairs += path * (_mode_term(file.new_mode) - _mode_term(file.old_mode))
            if patch := self.patches.get(file.path):
                pairs += path * (patch.pair_sum + patch.line_sum)
            elif file.old_blob != file.new_blob:
                pairs += _blob_term(file)
        return Sums(self.blob_sum, pairs % SUM_MODULUS, self.line_sum)

    @cached_property
    def blob_sum(self) -> int:
        return sum(map(_blob_term, self.files)) % SUM_MODULUS

    @cached_property
    def line_sum(self) -> int | None:
        """The sum of lines leaves out their paths, so that a rename does not change it."""
        if self.patches is None:
            return None
        binary = (f for f in self.files if f.path not in self.patches and f.old_blob != f.new_blob)
        of_lines = sum(patch.line_sum for patch in self.patches.values())
        return (of_lines + sum(map(_blob_term, binary))) % SUM_MODULUS

    @cached_property
    def is_distinctive(self) -> bool:
        """True if its lines alone, wherever they stand, are enough to recognise it by."""
        net: Counter[bytes] = Counter()
        for patch in (self.patches or {}).values():
            net.update(patch.lines)
        sizes = [count * len(b"".join(line.split())) for line, count in net.items()]
        # What it removes says where it stands. What it adds could be added anywhere.
        removed = -sum(size for size in sizes if size < 0)
        return (
            removed >= limits.DISTINCTIVE_REMOVAL
            or sum(map(abs, sizes)) >= limits.DISTINCTIVE_CHANGE
        )


def _blob_term(file: FileChange) -> int:
    new = 0 if file.is_deleted else _hash(f"{file.path}\0{file.new_mode}{file.new_blob}".encode())
    old = 0 if file.is_new else _hash(f"{file.path}\0{file.old_mode}{file.old_blob}".encode())
    return new - old


def _mode_term(mode: str) -> int:
    return int(mode) and _hash(b"\n\n" + mode.encode())


def _weighted(counts: Mapping[bytes, int]) -> int:
    """The sum of each text's hash, times its count."""
    return sum(map(mul, map(_hash, counts), counts.values()))


def _hash(data: bytes) -> int:
    return int.from_bytes(blake2b(data, digest_size=8).digest(), "big")
