"""A change as a few hashes for each file, and how much of one such sample is in another.

Samples are stored, so that they serve a clone without the commits. Their hashes never change.
"""

from __future__ import annotations

import re
import struct
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import dropwhile, islice
from typing import NamedTuple
from zlib import crc32

from branchmem.core import limits
from branchmem.core.edits import Edit
from branchmem.core.redaction import redact
from branchmem.git.fingerprints import Change, FileChange
from branchmem.git.runner import decode

_WORD = re.compile(rb"[\w\x80-\xff]+")
# What unrelated changes write alike: versions, imports, and the comment that opens a new file.
_VERSION = re.compile(rb"\d\.\d")
_IMPORTS = (b"import ", b"from ", b"#include ", b"use ", b"using ", b"package ", b"require ")
_COMMENT = re.compile(rb"\s*(?:$|#|//|/?\*|--|<!--)")
_PUNCTUATION = b"\r'\",;"  # which formatters add and exchange
_BETWEEN_WORDS = bytes(byte if _WORD.match(bytes([byte])) else 32 for byte in range(256))
_ID_DIGITS = 8


class FileSample(NamedTuple):
    """What changed in one file. Where it was not read as text, its blob stands for one line."""

    old_blob: str
    new_blob: str
    lines: Edit
    # Pairs of neighbouring words, which stay when lines are wrapped or indented anew.
    words: Edit = Edit()

    @classmethod
    def of(cls, change: Change, file: FileChange, most: int, *, all_words: bool) -> FileSample:
        """The hashes of the lines that tell this change from others, with at most so many a kind.

        The lowest are kept, so that a line is in the samples of all the commits that touch it.
        Some of the words tell a share. It takes `all_words` of the kept lines to tell that none
        of them has changed, and these are too many to store.
        """
        if not most or (patch := change.patch_of(file)) is None:
            return cls._of_blobs(file)
        written = [*dropwhile(_COMMENT.match, patch.added)] if file.is_new else patch.added
        added, removed, context = (
            dict(zip(_line_hashes(lines), lines, strict=False))
            for lines in (written, patch.removed, patch.context)
        )
        kept = [
            dict(islice(((h, lines[h]) for h in sorted(own) if _is_telling(lines[h])), limit))
            for lines, own, limit in (
                (added, added.keys() - removed.keys(), most),
                (removed, removed.keys() - added.keys(), most),
                (context, context.keys(), most // 4),
            )
        ]
        # A short hash would give a weak secret away.
        text = decode(b"\n".join(line for lines in kept for line in lines.values()))
        if (redacted := redact(text)) != text:
            safe = set(redacted.split("\n"))
            kept = [{h: line for h, line in some.items() if decode(line) in safe} for some in kept]
        new, old = (
            _word_pairs(line for h, line in lines.items() if h in some)
            for lines, some in zip((added, removed), kept, strict=False)
        )
        new, old = new - old, old - new
        if all_words:  # but for the pairs that only leaving out a line has made
            new, old = new & _word_pairs(written), old & _word_pairs(patch.removed)
        most_pairs = most * limits.WORDS_OF_A_LINE if all_words else most
        words = Edit(*(frozenset(sorted(pairs)[:most_pairs]) for pairs in (new, old)))
        return cls(*_ids(file), Edit(*map(frozenset, kept)), words)

    @classmethod
    def to_search(cls, change: Change, file: FileChange, *, with_words: bool) -> FileSample:
        """Every hash that another sample of this change could have."""
        if (patch := change.patch_of(file)) is None:
            return cls._of_blobs(file)
        added, removed, context = (
            frozenset(_line_hashes(lines)) for lines in (patch.added, patch.removed, patch.context)
        )
        sides = (patch.added, patch.removed) if with_words else ()
        words = Edit(*map(_word_pairs, sides))
        return cls(*_ids(file), Edit(added - removed, removed - added, context), words)

    @classmethod
    def _of_blobs(cls, file: FileChange) -> FileSample:
        old, new = (frozenset({int(blob, 16)}) for blob in _ids(file))
        return cls(*_ids(file), Edit(new - old, old - new))

    def then(self, later: FileSample) -> FileSample:
        """The net effect of this change and a later one."""
        lines, words = self.lines.then(later.lines), self.words.then(later.words)
        return FileSample(self.old_blob, later.new_blob, lines, words)

    def within(self, hashes: Set[int]) -> FileSample:
        """This sample, with no other hashes than `hashes`."""
        lines, words = (Edit(*(some & hashes for some in e)) for e in (self.lines, self.words))
        return FileSample(self.old_blob, self.new_blob, lines, words)


Sample = Mapping[str, FileSample]  # by path


def _ids(file: FileChange) -> tuple[str, str]:
    return file.old_blob[:_ID_DIGITS], file.new_blob[:_ID_DIGITS]


def _line_hashes(lines: Sequence[bytes]) -> Iterable[int]:
    """A hash of each line. Indentation goes into it, since that can be its meaning."""
    return map(crc32, b"\n".join(lines).translate(None, _PUNCTUATION).split(b"\n") if lines else ())


def _is_telling(line: bytes) -> bool:
    return bool(_WORD.search(line)) and not line.startswith(_IMPORTS) and not _VERSION.search(line)


def _word_pairs(lines: Iterable[bytes]) -> frozenset[int]:
    words = b" ".join(lines).translate(_BETWEEN_WORDS).split()
    return frozenset(map(crc32, words[1:], map(crc32, words)))


def sample_of(change: Change, *, all_words: bool) -> Sample:
    """The sample by which a change is looked for."""
    most = min(limits.SAMPLE_OF_A_FILE, limits.SAMPLE_OF_A_COMMIT // (len(change.files) or 1))
    return {f.path: FileSample.of(change, f, most, all_words=all_words) for f in change.files}


def hashes_of(change: Change) -> Sample:
    """Every hash of a change, in which to look for a sample."""
    return {f.path: FileSample.to_search(change, f, with_words=True) for f in change.files}


def net_of(samples: Iterable[Sample]) -> Sample:
    """The net effect of changes, oldest first."""
    net: dict[str, FileSample] = {}
    for sample in samples:
        for path, file in sample.items():
            net[path] = net[path].then(file) if path in net else file
    return {path: file for path, file in net.items() if file.old_blob != file.new_blob}


def dump_sample(change: Change) -> str:
    """The sample as it is stored: for each file, its blobs and five lists of hashes."""

    def dump(file: FileSample) -> str:
        lists = (sorted(hashes) for hashes in (*file.lines, *file.words[:2]))
        packed = (b64encode(struct.pack(f">{len(some)}I", *some)).decode() for some in lists)
        return ",".join((file.old_blob, file.new_blob, *packed))

    sample = sample_of(change, all_words=False)
    return " ".join(dump(sample[file.path]) for file in change.files)


def load_sample(paths: Sequence[str], text: str | None) -> Sample:
    """The sample that `dump_sample` wrote for these paths. Empty if it is absent or damaged."""

    def load(entry: str) -> FileSample:
        old_blob, new_blob, *packed = entry.split(",")
        added, removed, context, new_words, old_words = (
            frozenset(struct.unpack(f">{len(data) // 4}I", data)) for data in map(b64decode, packed)
        )
        lines = Edit(added, removed, context)
        return FileSample(old_blob, new_blob, lines, Edit(new_words, old_words))

    try:
        return dict(zip(paths, map(load, (text or "").split()), strict=True))
    except (ValueError, struct.error):
        return {}


class Overlap(NamedTuple):
    """How much of one change another has."""

    # The lines that it wrote, or else took out: in all, and in the other change.
    size: int = 0
    found: float = 0
    # The files in which the other has some of them at the same place, and all of them.
    in_place: int = 0
    whole: int = 0
    # The files in which it lacks some though both began alike, so that no conflict explains it.
    reworked: int = 0
    recreated: int = 0  # the new ones among these

    @classmethod
    def of(cls, own: Sample, other: Sample, fewest_words: int = limits.FEWEST_WORDS) -> Overlap:
        files = (cls._of_file(file, other.get(path), fewest_words) for path, file in own.items())
        return cls(*map(sum, zip(*files, strict=True)))

    @classmethod
    def _of_file(cls, own: FileSample, other: FileSample | None, fewest_words: int) -> Overlap:
        size = len(own.lines.substance)
        if other is None or not size:
            return cls(size)
        if own.new_blob == other.new_blob:
            return cls(size, size, 1, 1)
        lines = len(own.lines.found_in(other.lines))
        words, found_words = len(own.words.substance), len(own.words.found_in(other.words))
        is_rewrapped = found_words >= max(fewest_words, limits.SHARE_OF_A_TIP * words)
        found = max(lines, size * found_words / words) if is_rewrapped else lines
        mine, theirs = own.lines, other.lines
        in_place = found and (mine.removed & theirs.removed or mine.context & theirs.context)
        reworked = lines < size and own.old_blob == other.old_blob
        is_new = not own.old_blob.strip("0")
        return cls(size, found, bool(in_place), lines == size, reworked, reworked and is_new)

    @property
    def is_everything(self) -> bool:
        """True if the other has all the lines, and at the same place."""
        return self.share == 1 and self.in_place > 0

    @property
    def may_be_boilerplate(self) -> bool:
        """True if both made a file anew with only some lines alike, and no file is wholly alike."""
        return bool(self.recreated) and not self.whole

    @property
    def share(self) -> float:
        return self.found / (self.size or 1)

    @property
    def percent(self) -> int:
        return int(100 * self.share)
