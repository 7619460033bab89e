"""Adds to stored observations what depends on the checkout."""

from __future__ import annotations

from collections.abc import Sequence

from branchmem.core.records import Observation, Verdict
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
    return [_judged(stored.observation, v, stale.get(v.id)) for stored, v in judged]


def _judged(observation: Observation, verdict: Verdict, stale: str | None) -> Observation:
    """As `dataclasses.replace`, in half its time."""
    fields = dict(vars(observation), visible=verdict.visible, reason=verdict.reason, stale=stale)
    return Observation(**fields)
