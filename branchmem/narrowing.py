"""Turns the keywords of a read into Filters."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date, datetime
from typing import TypedDict

from branchmem.checkout import Checkout
from branchmem.core.records import Filters, moment


class Narrowing(TypedDict, total=False):
    """The keywords that every read takes. Most take one value, or several as alternatives."""

    project: str | None
    all: bool
    ancestry_only: bool
    branch: str | Iterable[str] | None
    commit: str | Iterable[str] | None
    type: str | Iterable[str] | None
    file: str | Iterable[str] | None
    session: str | Iterable[str] | None
    since: datetime | date | str | None
    until: datetime | date | str | None


def filters_of(narrowing: Narrowing, checkout: Checkout) -> Filters:
    if unknown := narrowing.keys() - Narrowing.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    files = _several(narrowing.get("file"))
    since, until = narrowing.get("since"), narrowing.get("until")
    return Filters(
        branches=_several(narrowing.get("branch")),
        commits=tuple(map(checkout.commit_id, _several(narrowing.get("commit")))),
        types=tuple(map(str.lower, _several(narrowing.get("type")))),
        files=tuple(checkout.relative(files)) if files else (),
        sessions=_several(narrowing.get("session")),
        since=moment(since) if since else None,
        until=moment(until, end_of_day=True) if until else None,
        all=narrowing.get("all", False),
        ancestry_only=narrowing.get("ancestry_only", False),
    )


def _several(values: str | Iterable[str] | None) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values or ())
