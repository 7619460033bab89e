"""Lists observations as a checkout sees them: the newest, by id, in pages and as a timeline."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from sqlalchemy import Connection

from branchmem.checkout import Checkout
from branchmem.core.digests import digest
from branchmem.core.errors import InputError
from branchmem.core.parts import RULE
from branchmem.core.records import Filters, Observation, in_utc, with_fields
from branchmem.store import read
from branchmem.store.database import Database
from branchmem.store.dialect import MAX_ID
from branchmem.store.read import Stored, around
from branchmem.store.selection import Condition, Selection
from branchmem.visibility.view import View

Which = Callable[[Selection, Connection], list[Condition]]

_NO_FILTERS = Filters()


def present(checkout: Checkout, view: View, found: Sequence[Stored]) -> list[Observation]:
    """The observations in the same order, each with its verdict and any stale mark."""
    judged = list(zip(found, checkout.verdicts(found, view), strict=True))
    stale = checkout.stale(judged, view)
    return [
        with_fields(
            Observation,
            observation,
            visible=verdict.visible,
            reason=verdict.reason,
            stale=stale.get(verdict.id),
            dropped=bool(not verdict.visible and anchor and anchor.id in view.dropped),
        )
        for (observation, anchor, *_), verdict in judged
    ]


def newest(checkout: Checkout, filters: Filters, limit: int | None) -> list[Observation]:
    """The newest `limit`, newest first."""
    view = checkout.view()
    selection = checkout.selection(filters, view)
    with checkout.database.reading() as connection:
        found = read.newest(connection, selection, limit)
    return present(checkout, view, found)


def by_ids(checkout: Checkout, ids: Iterable[int]) -> list[Observation]:
    view = checkout.view()
    return present(checkout, view, checkout.find(ids, view))


def count(checkout: Checkout, filters: Filters, which: Which = Selection.conditions) -> int:
    """The number of observations that pass the filters: those shown here, unless `which` says."""
    view = checkout.view()
    selection = checkout.selection(filters, view)
    return _count(checkout.database, selection, which, _state(checkout, view))


def count_hidden(checkout: Checkout, filters: Filters) -> int:
    """The number of observations that pass the filters, and are only elsewhere."""
    return count(checkout, filters, Selection.hidden_conditions)


@lru_cache(maxsize=32)
def _count(database: Database, selection: Selection, which: Which, _state: object) -> int:
    with database.reading() as connection:
        return read.count(connection, which(selection, connection))


def _state(checkout: Checkout, view: View) -> object:
    """A value that changes whenever the project's observations do."""
    with checkout.database.reading() as connection:
        return view.project, read.last_id(connection, view.project.id)


def timeline(
    checkout: Checkout, id: int, filters: Filters, before: int, after: int
) -> list[Observation]:
    """Oldest first. The one that was asked for is always there, marked if it is hidden."""
    view = checkout.view()
    [centre] = checkout.find([id], view)
    selection = checkout.selection(filters, view)
    with checkout.database.reading() as connection:
        found = around(connection, selection, centre.observation, before, after)
    page = present(checkout, view, [centre, *found])
    return sorted(page, key=lambda observation: (observation.created_at, observation.id))


@dataclass(frozen=True)
class Page:
    """Observations, newest first. What is stored or forgotten meanwhile shifts no later page."""

    observations: list[Observation]
    # What to ask for the page after this one. None on the last.
    next: str | None


def only(checkout: Checkout, kind: str) -> Filters:
    """The filters for "rules", for "dropped" edits or, with any other word, for everything."""
    if kind == "dropped":
        return Filters(anchors=(0, *checkout.view().dropped), all=True)  # no anchor has the id 0
    return Filters(types=(RULE,) if kind == "rules" else ())


def page(checkout: Checkout, limit: int, after: str = "", filters: Filters = _NO_FILTERS) -> Page:
    view = checkout.view()
    selection = checkout.selection(filters, view)
    with checkout.database.reading() as connection:
        found = read.page(connection, selection, limit + 1, _mark(after) if after else None)
    shown = present(checkout, view, found[:limit])
    if len(found) <= limit:
        return Page(shown, None)
    last = found[limit - 1].observation
    return Page(shown, f"{last.created_at.replace(tzinfo=None).isoformat()}_{last.id}")


def version(checkout: Checkout) -> str:
    """A value that differs for each checkout, and changes whenever what that shows does."""
    view, repository = checkout.view(), checkout.repository
    refs = repository and (repository.folder, repository.signature().digest)
    head = view.facts and (view.facts.branch, view.facts.head)
    return digest(_state(checkout, view), refs, head, view.mask, view.dropped)


def _mark(after: str) -> tuple[datetime, int]:
    time, _, id_ = after.rpartition("_")
    try:
        return in_utc(datetime.fromisoformat(time)), max(0, min(int(id_), MAX_ID))
    except (ValueError, OverflowError):
        raise InputError("after is not a place in the feed; send a page's `next`") from None
