"""Answers a search that names a pull request or a commit, or that has filters and no words."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace

from branchmem.checkout import Checkout
from branchmem.core.errors import InputError
from branchmem.core.records import Filters, Hit, with_fields
from branchmem.core.text import one_line
from branchmem.recall import listing, search
from branchmem.recall.filters import filters_of

_REFERENCE = re.compile(
    r"(?:(?<![^\s(])[#!]|\b(?:PR|MR|pull request) #?|/(?:pull|pulls|merge_requests)/)(\d{1,9})\b"
    r"|\b(?=[0-9a-f]*\d)(?=\d*[a-f])([0-9a-f]{7,64})\b",
    re.IGNORECASE,
)
# In a longer query, such as a pasted log, a number or a hash is rarely what is asked about.
_LONGEST = 200
_SNIPPET = 200


def find(checkout: Checkout, query: str, filters: Filters, limit: int) -> list[Hit]:
    """The best hits. What a pull request or commit in the query landed comes first."""
    if _lists(query, filters):
        return _newest(checkout, filters, limit)
    hits = search.search(checkout, query, filters, limit)
    if landed := _landed(checkout, query, filters):
        first = search.search(checkout, query, landed, limit) + _newest(checkout, landed, limit)
        unique: dict[int, Hit] = {}
        for hit in first + hits:
            unique.setdefault(hit.id, hit)
        return list(unique.values())[:limit]
    return hits


def count_hidden(checkout: Checkout, query: str, filters: Filters) -> int:
    """How many more observations `find` would return from other branches."""
    if _lists(query, filters):
        return listing.count_hidden(checkout, filters)
    return search.count_hidden(checkout, query, filters)


def _lists(query: str, filters: Filters) -> bool:
    """True if the filters are the whole question."""
    asked = replace(filters, all=False, ancestry_only=False)
    return query.strip() in ("", "*") and asked != Filters()


def _landed(checkout: Checkout, query: str, filters: Filters) -> Filters | None:
    """`filters` limited to what the first pull request or commit in `query` landed, if any."""
    if len(query) <= _LONGEST and not filters.commits and (named := _REFERENCE.search(query)):
        with suppress(InputError):
            found = filters_of(checkout, {"commit": named[2] or f"#{named[1]}"})
            return replace(filters, commits=found.commits, anchors=found.anchors)
    return None


def _newest(checkout: Checkout, filters: Filters, limit: int) -> list[Hit]:
    return [
        with_fields(Hit, found, snippet=one_line(found.narrative or found.headline, _SNIPPET))
        for found in listing.newest(checkout, filters, limit)
    ]
