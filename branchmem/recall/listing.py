"""Lists observations as a checkout sees them: the newest, by id, in pages and as a timeline."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from branchmem.api import get_observations_by_ids
from branchmem.checkout import Checkout
from branchmem.core.digests import digest
from branchmem.core.errors import GitError, InputError, StoreError
from branchmem.core.records import Filters, Observation, in_utc
from branchmem.store import read
from branchmem.store.dialect import MAX_ID
from branchmem.store.read import Stored, around
from branchmem.visibility.view import View


def present(
    checkout: Checkout, view: View, found: Sequence[Stored], *, filtered: bool
) -> list[Observation]:
    """The observations in the same order. `filtered` says that the full rule selected them."""
    judged = zip(found, checkout.verdicts(found, view, filtered=filtered), strict=True)
    stale = checkout.stale(found, view)
    return [
        replace(stored.observation, visible=v.visible, reason=v.reason, stale=stale.get(v.id))
        for stored, v in judged
    ]


def newest(checkout: Checkout, filters: Filters, limit: int | None) -> list[Observation]:
    """The newest `limit`, newest first."""
    view = checkout.view()
    selection = checkout.selection(filters, view)
    with checkout.database.reading() as connection:
        found = read.newest(connection, selection, limit)
    return present(checkout, view, found, filtered=filters.by_rule)


def by_ids(checkout: Checkout, ids: Iterable[int]) -> list[Observation]:
    view = checkout.view()
    return present(checkout, view, checkout.find(ids, view), filtered=False)


def count(checkout: Checkout, filters: Filters, *, hidden: bool = False) -> int:
    selection = checkout.selection(filters, checkout.view())
    with checkout.database.reading() as connection:
        conditions = selection.hidden_conditions if hidden else selection.conditions
        return read.count(connection, conditions(connection))


def just_stored(checkout: Checkout, ids: Iterable[int]) -> list[Observation]:
    """As `by_ids`. They are safe in the store, so a failure of git now only omits the verdict."""
    try:
        return by_ids(checkout, ids)
    except (GitError, StoreError):
        with checkout.database.reading() as connection:
            return get_observations_by_ids(connection, ids)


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


@dataclass(frozen=True)
class Page:
    """Observations, newest first. What is stored or forgotten meanwhile shifts no later page."""

    observations: list[Observation]
    # What to ask for the page after this one. None on the last.
    next: str | None


def page(
    checkout: Checkout, limit: int, after: str = "", *, branch: str = "", all: bool = False
) -> Page:
    view = checkout.view()
    selection = checkout.selection(Filters(branches=(branch,) if branch else (), all=all), view)
    with checkout.database.reading() as connection:
        found = read.page(connection, selection, limit + 1, _mark(after) if after else None)
    shown = present(checkout, view, found[:limit], filtered=not all)
    if len(found) <= limit:
        return Page(shown, None)
    last = found[limit - 1].observation
    return Page(shown, f"{last.created_at.replace(tzinfo=None).isoformat()}_{last.id}")


def version(checkout: Checkout) -> str:
    """Changes whenever an observation is added, promoted or forgotten, or a ref moves."""
    project = checkout.view().project
    refs = checkout.repository and checkout.repository.signature().digest
    with checkout.database.reading() as connection:
        return digest(project, refs, read.tally(connection, project.id))


def _mark(after: str) -> tuple[datetime, int]:
    time, _, id_ = after.rpartition("_")
    try:
        return in_utc(datetime.fromisoformat(time)), max(0, min(int(id_), MAX_ID))
    except (ValueError, OverflowError):
        raise InputError("after is not a place in the feed; send a page's `next`") from None
