"""Describes an edit by hashes of its lines, so that it can be found in a file or a commit."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import chain, groupby, pairwise, takewhile
from operator import eq
from typing import NamedTuple

_SAMPLE = 200  # lines of one file that are stored
_MOST_WRITTEN = 500  # and that are spooled, from which later edits may yet take some away
_LONGEST_WRAP = 12  # lines that a formatter may have made of one
_MOST_WRAPPED = 2_000  # added lines, among which such a line is looked for
# What formatters add, remove and exchange.
_LAYOUT = b" \t\r\f\"'`,;()[]{}\\"
_TOP_OF_FILE = 0


class Edit(NamedTuple):
    """What changed in one file. `Edit()` is a change whose content is not known."""

    added: frozenset[int] = frozenset()
    removed: frozenset[int] = frozenset()
    # The lines that added text follows: they find an edit again after it is reworded.
    context: frozenset[int] = frozenset()

    @classmethod
    def between(cls, before: str, after: str) -> Edit:
        """The edit that turns one text, or part of a file, into another."""
        added, removed, context = _differences(_lines(before), _lines(after))
        # Where the layout is all that changed in a line, it cannot be left out.
        relaid = {_bare(line) for line in added} & {_bare(line) for line in removed}

        def hashes(lines: Iterable[bytes]) -> frozenset[int]:
            bare = ((line, _bare(line)) for line in lines)
            return frozenset(zlib.crc32(line if b in relaid else b) for line, b in bare if b)

        return cls(hashes(added), hashes(removed), frozenset(map(_loose_hash, context)))

    @classmethod
    def to_store(cls, before: str, after: str) -> Edit:
        """As `between`, less the lines with a secret: a short hash would give a weak one away."""
        from branchmem.core.redaction import redact

        before, after = _changed_part(before, after)
        edit, old, new = cls.between(before, after), _lines(before), _lines(after)
        concerned = set().union(*_differences(old, new))
        nearby = b"\n".join(line for line in old + new if line in concerned).decode()
        if (redacted := redact(nearby)) == nearby:
            return edit
        secret = _all_hashes(set(_lines(nearby)) - set(_lines(redacted))) - {_TOP_OF_FILE}
        return cls(*(hashes - secret for hashes in edit))

    @classmethod
    def to_search(cls, before: str, after: str) -> Edit:
        """Every hash that this change could have had before a formatter ran over it."""
        new = _lines(after)
        added, removed, context = _differences(_lines(before), new)
        unwrapped = set()
        for is_added, run in groupby(
            new if len(added) <= _MOST_WRAPPED else (), added.__contains__
        ):
            parts = [_bare(line) for line in run] if is_added else []
            for start in range(len(parts)):
                joined = 0
                for part in parts[start : start + _LONGEST_WRAP]:
                    unwrapped.add(joined := zlib.crc32(part, joined))
        return cls(_all_hashes(added) | unwrapped, _all_hashes(removed), _all_hashes(context))

    @classmethod
    def from_lists(cls, hashes: Iterable[Iterable[int]] | None) -> Edit:
        return cls(*map(frozenset, hashes or ()))

    def to_lists(self) -> list[list[int]]:
        """Its hashes for JSON: of a very large edit, an even sample."""
        return [sorted(hashes)[:_MOST_WRITTEN] for hashes in self]

    def then(self, later: Edit) -> Edit:
        """The net effect of this edit and a later one."""
        return Edit(
            (self.added - later.removed) | (later.added - self.removed),
            (self.removed - later.added) | (later.removed - self.added),
            self.context | (later.context - self.added),
        )

    def sample(self) -> Edit:
        """An even sample of a large edit, small enough to store."""
        return Edit(*(frozenset(sorted(hashes)[:_SAMPLE]) for hashes in self))

    @property
    def substance(self) -> frozenset[int]:
        """The lines that it wrote or, where it only deleted, the lines that it took out."""
        return self.added or self.removed

    @property
    def may_be_new_file(self) -> bool:
        return not self.removed and self.context == {_TOP_OF_FILE}

    def found_in(self, other: Edit) -> frozenset[int]:
        """The lines of the substance that `other` wrote, or took out, as well."""
        return self.added & other.added if self.added else self.removed & other.removed

    def overlaps(self, other: Edit) -> bool:
        """True if `other` shares a line, or a line of context, with this edit."""
        return any(mine & theirs for mine, theirs in zip(self, other, strict=True))

    def is_applied_to(self, text: str) -> bool:
        lines = line_hashes(text)
        return self.added <= lines if self.added else not self.removed <= lines


def line_hashes(text: str) -> frozenset[int]:
    """Every hash by which an Edit may know a line of `text`."""
    return _all_hashes(_lines(text))


def loose_hash(line: str) -> int:
    """A line's hash without whitespace, quotes, commas, semicolons and brackets."""
    return _loose_hash(line.strip().encode(errors="replace"))


def _changed_part(before: str, after: str) -> tuple[str, str]:
    """Two texts without the lines that both begin and end with, but for the last one above."""
    old, new = before.split("\n"), after.split("\n")
    start = sum(takewhile(bool, map(eq, old, new)))
    end = sum(takewhile(bool, map(eq, reversed(old[start:]), reversed(new[start:]))))
    above = next((at for at in reversed(range(start)) if old[at].strip()), 0)
    return "\n".join(old[above : len(old) - end]), "\n".join(new[above : len(new) - end])


def _lines(text: str) -> list[bytes]:
    """The lines without indentation, blank ones left out."""
    return list(filter(None, map(bytes.strip, text.encode(errors="replace").split(b"\n"))))


def _differences(old: list[bytes], new: list[bytes]) -> tuple[set[bytes], set[bytes], set[bytes]]:
    """The lines that were added, those that were removed, and those that added ones follow."""
    before, after = Counter(old), Counter(new)
    differing = {line for line, _ in before.items() ^ after.items()}
    added = {line for line in differing if after[line] > before[line]}
    context = {above for above, line in pairwise([b"", *new]) if line in added} - added
    return added, differing - added, context


def _bare(line: bytes) -> bytes:
    return line.translate(None, _LAYOUT)


def _loose_hash(line: bytes) -> int:
    return zlib.crc32(_bare(line) or line)


def _all_hashes(lines: Collection[bytes]) -> frozenset[int]:
    bare = filter(None, _bare(b"\n".join(lines)).split(b"\n"))
    return frozenset(map(zlib.crc32, chain(lines, bare)))
