"""Puts an observation among its visible neighbours in time."""

from __future__ import annotations

from branchmem.core.records import Filters, Observation
from branchmem.recall.presenting import present
from branchmem.store.neighbours import around
from branchmem.visibility.checkout import Checkout


def timeline(
    checkout: Checkout, id: int, filters: Filters, before: int, after: int
) -> list[Observation]:
    """Oldest first. The one that was asked for is always there, marked if it is hidden."""
    view = checkout.view()
    [centre] = checkout.find([id], view)
    selection = checkout.selection(filters, view)
    with checkout.database.reading() as connection:
        found = around(connection, selection, centre.observation, before, after)
    page = present(checkout, view, [centre, *found], filtered=False)
    return sorted(page, key=lambda observation: (observation.created_at, observation.id))
