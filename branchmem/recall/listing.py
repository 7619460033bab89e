"""Lists observations, and counts those that other branches hold."""

from __future__ import annotations

from collections.abc import Iterable

from branchmem.core.errors import GitError
from branchmem.core.records import Filters, Observation
from branchmem.recall.presenting import present
from branchmem.store import reading
from branchmem.visibility.checkout import Checkout


def newest(checkout: Checkout, filters: Filters, limit: int | None) -> list[Observation]:
    """The newest `limit`, newest first, with the stale ones among them moved to the end."""
    view = checkout.view()
    selection = checkout.selection(filters, view)
    with checkout.database.reading() as connection:
        found = reading.newest(connection, selection, limit)
    page = present(checkout, view, found, filtered=filters.by_rule)
    return sorted(page, key=lambda observation: observation.stale is not None)


def by_ids(checkout: Checkout, ids: Iterable[int]) -> list[Observation]:
    view = checkout.view()
    return present(checkout, view, checkout.find(ids, view), filtered=False)


def count(checkout: Checkout, filters: Filters, *, hidden: bool = False) -> int:
    selection = checkout.selection(filters, checkout.view())
    with checkout.database.reading() as connection:
        conditions = selection.hidden_conditions if hidden else selection.conditions
        return reading.count(connection, conditions(connection))


def just_stored(checkout: Checkout, ids: Iterable[int]) -> list[Observation]:
    """As `by_ids`. They are safe in the store, so a failure of git now only omits the verdict."""
    try:
        return by_ids(checkout, ids)
    except GitError:
        with checkout.database.reading() as connection:
            return [stored.observation for stored in reading.by_ids(connection, ids)]
