"""Pages through a project's observations, and tells cheaply whether anything has changed."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from branchmem.core.digests import digest
from branchmem.core.errors import InputError
from branchmem.core.records import Filters, Observation, in_utc
from branchmem.recall.presenting import present
from branchmem.store import browsing
from branchmem.store.sql import MAX_ID
from branchmem.visibility.checkout import Checkout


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
        found = browsing.page(connection, selection, limit + 1, _mark(after) if after else None)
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
        return digest(project, refs, browsing.tally(connection, project.id))


def _mark(after: str) -> tuple[datetime, int]:
    time, _, id_ = after.rpartition("_")
    try:
        return in_utc(datetime.fromisoformat(time)), max(0, min(int(id_), MAX_ID))
    except (ValueError, OverflowError):
        raise InputError("after is not a place in the feed; send a page's `next`") from None
