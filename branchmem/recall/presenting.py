"""Adds to stored observations what depends on the checkout."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from branchmem.core.records import Observation
from branchmem.store.reading import Stored
from branchmem.visibility.checkout import Checkout
from branchmem.visibility.view import View


def present(
    checkout: Checkout, view: View, found: Sequence[Stored], *, filtered: bool
) -> list[Observation]:
    """The observations in the same order. `filtered` says that the full rule selected them."""
    verdicts = checkout.verdicts(found, view, filtered=filtered)
    return [
        replace(stored.observation, visible=verdict.visible, reason=verdict.reason)
        for stored, verdict in zip(found, verdicts, strict=True)
    ]
