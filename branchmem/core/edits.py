"""Describes an edit by hashes of its lines, so that the commit that carries it can be told."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

_SAMPLE = 200


class Edit(NamedTuple):
    """What changed in one file. `Edit()` is a change whose content is not known."""

    added: frozenset[int] = frozenset()
    removed: frozenset[int] = frozenset()
    # The lines that added text follows: they find an edit again after it is reworded.
    places: frozenset[int] = frozenset()

    @classmethod
    def between(cls, before: str, after: str) -> Edit:
        """The edit that turns one text, or part of a file, into another."""
        old, new = _hash_lines(before), _hash_lines(after)
        added, removed = Counter(new) - Counter(old), Counter(old) - Counter(new)
        places = (
            above
            for above, line in zip([0, *new], new, strict=False)
            if line in added and above not in added
        )
        return cls(frozenset(added), frozenset(removed), frozenset(places))

    def then(self, later: Edit) -> Edit:
        """The net effect of this edit and a later one."""
        return Edit(
            (self.added - later.removed) | (later.added - self.removed),
            (self.removed - later.added) | (later.removed - self.added),
            self.places | (later.places - self.added),
        )

    def sample(self) -> Edit:
        """An even sample of a large edit, small enough to store."""
        return Edit(*(frozenset(sorted(hashes)[:_SAMPLE]) for hashes in self))

    @property
    def substance(self) -> frozenset[int]:
        """The lines that it wrote or, where it only deleted, the lines that it took out."""
        return self.added or self.removed

    def found_in(self, other: Edit) -> int:
        """How many lines of the substance `other` wrote, or took out, as well."""
        return len(self.added & other.added if self.added else self.removed & other.removed)

    def is_applied_to(self, text: str) -> bool:
        lines = frozenset(_hash_lines(text))
        return self.added <= lines if self.added else not self.removed <= lines

    def overlaps(self, other: Edit) -> bool:
        """Whether `other` could be this edit, reworked."""
        pairs: Iterable[tuple[frozenset[int], frozenset[int]]] = zip(self, other, strict=True)
        return not any(self) or any(mine & theirs for mine, theirs in pairs)


class Likeness(NamedTuple):
    """How much of some edits a commit has."""

    # Lines of their substance: in all, in the files that the commit changes, and in the commit.
    size: int
    touched: int
    found: int
    shares_a_file: bool
    overlaps: bool

    @classmethod
    def of(cls, edits: Mapping[str, Edit], committed: Mapping[str, Edit]) -> Likeness:
        shared = [(edit, committed[path]) for path, edit in edits.items() if path in committed]
        return cls(
            size=sum(len(edit.substance) for edit in edits.values()),
            touched=sum(len(edit.substance) for edit, _ in shared),
            found=sum(edit.found_in(other) for edit, other in shared),
            shares_a_file=bool(shared),
            overlaps=any(edit.overlaps(other) for edit, other in shared),
        )

    @property
    def is_exact(self) -> bool:
        """In those of the files that the commit changes."""
        return self.shares_a_file and self.found == self.touched

    @property
    def has_half(self) -> bool:
        return self.found > 0 and 2 * self.found >= self.size


def _hash_lines(text: str) -> list[int]:
    """Blank lines and indentation are left out: formatters change them before the commit."""
    lines = (line.strip() for line in text.split("\n"))
    return [zlib.crc32(line.encode(errors="replace")) for line in lines if line]
