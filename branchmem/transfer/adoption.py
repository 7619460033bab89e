"""Joins imported projects that wait under a folder name to the checkout that they are about."""

from __future__ import annotations

from contextlib import suppress

from branchmem.core.errors import BranchmemError
from branchmem.store import waiting
from branchmem.visibility.checkout import Checkout


def adopt_waiting(checkout: Checkout) -> None:
    """Costs one query when nothing waits. A failure is left for the read that follows to report."""
    if checkout.project_name:
        return  # the project in use is then not this folder's
    with suppress(BranchmemError):
        with checkout.database.reading() as connection:
            candidates = waiting.marked(connection)
        if candidates:
            from branchmem.transfer.attaching import attach

            attach(checkout, candidates)


def hints(checkout: Checkout) -> list[str]:
    """What to run for each waiting project that shares a name with this checkout, and no more."""
    with checkout.database.reading() as connection:
        candidates = waiting.marked(connection)
    if not candidates:
        return []

    from branchmem.transfer.attaching import merge_advice

    return merge_advice(checkout, candidates)
