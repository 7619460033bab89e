"""What a search looks for, in the forms that Python and each database can test against terms."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Phrase(NamedTuple):
    """Terms in a row. With `prefix`, the last may go on."""

    terms: tuple[str, ...]
    prefix: bool = False

    @property
    def needle(self) -> str:
        """The phrase as it appears in an index entry."""
        return f" {' '.join(self.terms)}{'' if self.prefix else ' '}"

    def counts(self, texts: list[str]) -> list[int]:
        """How often it occurs in each text of terms."""
        needle = self.needle
        return [text.count(needle) for text in texts]

    def phrases(self) -> Iterator[Phrase]:
        yield self


class Group(NamedTuple):
    """All of its members, or any one."""

    members: tuple[Pattern, ...]
    needs_all: bool

    def counts(self, texts: list[str]) -> list[int]:
        each = (member.counts(texts) for member in self.members)
        return list(map(min if self.needs_all else max, zip(*each, strict=True)))

    def phrases(self) -> Iterator[Phrase]:
        for member in self.members:
            yield from member.phrases()


Pattern = Phrase | Group


def all_of(patterns: Iterable[Pattern]) -> Pattern:
    return _grouped(patterns, needs_all=True)


def any_of(patterns: Iterable[Pattern]) -> Pattern:
    return _grouped(patterns, needs_all=False)


def _grouped(patterns: Iterable[Pattern], needs_all: bool) -> Pattern:
    members = tuple(dict.fromkeys(patterns))
    return members[0] if len(members) == 1 else Group(members, needs_all)


def for_fts5(pattern: Pattern) -> str:
    """The pattern as SQLite's MATCH takes it. A term holds no quote, backslash or wildcard."""
    if isinstance(pattern, Phrase):
        return f'"{" ".join(pattern.terms)}"{"*" if pattern.prefix else ""}'
    operator = " AND " if pattern.needs_all else " OR "
    return f"({operator.join(map(for_fts5, pattern.members))})"


def for_tsquery(pattern: Pattern) -> str:
    """The pattern as PostgreSQL takes it, which ignores the order of a phrase's terms."""
    if isinstance(pattern, Phrase):
        terms = " & ".join(f"'{term}'" for term in pattern.terms)
        return f"({terms}{':*' if pattern.prefix else ''})"
    return f"({(' & ' if pattern.needs_all else ' | ').join(map(for_tsquery, pattern.members))})"
