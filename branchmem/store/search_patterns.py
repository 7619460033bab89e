"""What a search looks for, as each database and Python itself can test it against terms."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Text, and_, bindparam, or_, text, true

from branchmem.store.search_index import search_index

# Quoted into the statement: PostgreSQL would else reuse one plan for rare words and common ones.
_TSQUERY = bindparam("pattern", type_=Text, literal_execute=True)
_IN_TITLE = text("search_index.heading @@ CAST(:pattern AS tsquery)").bindparams(_TSQUERY)
# The condition on `search_index`, by whether the database is SQLite.
MATCHES = {
    True: text("search_index MATCH :pattern"),
    False: text("search_index.document @@ CAST(:pattern AS tsquery)").bindparams(_TSQUERY),
}


@dataclass(frozen=True)
class Phrase:
    """Terms in a row. With `prefix`, the last may go on."""

    terms: tuple[str, ...]
    prefix: bool = False

    @property
    def needle(self) -> str:
        """How it appears within an Entry."""
        return f" {' '.join(self.terms)}{'' if self.prefix else ' '}"

    def counts(self, texts: list[str]) -> list[int]:
        needle = self.needle
        return [text.count(needle) for text in texts]

    def phrases(self) -> Iterator[Phrase]:
        yield self


@dataclass(frozen=True)
class Group:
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


def expression(pattern: Pattern, sqlite: bool, in_title: bool) -> str:
    """The parameter of MATCHES. A term holds no quote, backslash or wildcard."""
    if sqlite:
        return f"{'title: ' if in_title else ''}({_for_sqlite(pattern)})"
    return _tsquery(pattern)


def recheck(pattern: Pattern, in_title: bool) -> ColumnElement[bool]:
    """What PostgreSQL adds to MATCHES. It reads a phrase in the text: positions end at 16,383."""
    in_text = _in_text(pattern, in_title) if has_phrase(pattern) else true()
    return and_(_IN_TITLE, in_text) if in_title else in_text


def has_phrase(pattern: Pattern) -> bool:
    return any(len(phrase.terms) > 1 for phrase in pattern.phrases())


def _for_sqlite(pattern: Pattern) -> str:
    if isinstance(pattern, Phrase):
        return f'"{" ".join(pattern.terms)}"{"*" if pattern.prefix else ""}'
    operator = " AND " if pattern.needs_all else " OR "
    return f"({operator.join(map(_for_sqlite, pattern.members))})"


def _tsquery(pattern: Pattern) -> str:
    if isinstance(pattern, Phrase):
        terms = " & ".join(f"'{term}'" for term in pattern.terms)
        return f"({terms}{':*' if pattern.prefix else ''})"
    return f"({(' & ' if pattern.needs_all else ' | ').join(map(_tsquery, pattern.members))})"


def _in_text(pattern: Pattern, in_title: bool) -> ColumnElement[bool]:
    if isinstance(pattern, Phrase):
        columns = ("title",) if in_title else ("title", "body")
        return or_(*(search_index.c[name].like(f"%{pattern.needle}%") for name in columns))
    members = (_in_text(member, in_title) for member in pattern.members)
    return and_(*members) if pattern.needs_all else or_(*members)
