"""Adds to stored observations what depends on the checkout."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from branchmem.core.records import Observation
from branchmem.recall.stale import staleness
from branchmem.store.reading import Stored
from branchmem.visibility.checkout import Checkout
from branchmem.visibility.view import View


def present(
    checkout: Checkout, view: View, found: Sequence[Stored], *, filtered: bool
) -> list[Observation]:
    """The observations in the same order. `filtered` says that the full rule selected them."""
    judged = list(zip(found, checkout.verdicts(found, view, filtered=filtered), strict=True))
    repository, at = checkout.repository, view.standpoint
    stale = staleness(repository, at, judged) if repository and at else {}
    return [
        replace(stored.observation, visible=v.visible, reason=v.reason, stale=stale.get(v.id))
        for stored, v in judged
    ]
