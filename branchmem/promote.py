"""Rule 5: a person overrules the evidence."""

from __future__ import annotations

from collections.abc import Sequence

from branchmem.checkout import Checkout
from branchmem.core.anchors import Anchor, State
from branchmem.core.drafts import storable
from branchmem.core.errors import InputError, NotFoundError
from branchmem.store import evidence


def promote(
    checkout: Checkout, ids: Sequence[int], branch: str | None, commit: str | None, everywhere: bool
) -> list[int]:
    """Make observations visible from `commit` on (by default HEAD), or everywhere."""
    if commit and everywhere:
        raise InputError("a promotion starts at a commit or holds everywhere; choose one")
    if everywhere:
        return _set(checkout, ids, branch, Anchor(State.EVERYWHERE, None))
    at = checkout.view().facts
    start = checkout.commit_id(commit or (at and at.head) or "HEAD")
    return _set(checkout, ids, branch, Anchor(State.COMMITTED, start))


def undo(checkout: Checkout, ids: Sequence[int], branch: str | None) -> list[int]:
    return _set(checkout, ids, branch, None)


def _set(
    checkout: Checkout, ids: Sequence[int], branch: str | None, to: Anchor | None
) -> list[int]:
    if not ids and branch is None:
        raise InputError("there is nothing to promote; give ids or a branch")
    view = checkout.view()
    chosen = [stored.observation.id for stored in checkout.find(ids, view)]
    with checkout.database.writing() as connection:
        if branch is not None:
            if not (more := evidence.ids_on_branch(connection, view.project.id, storable(branch))):
                raise NotFoundError(
                    f"no observation was stored on {branch!r}; `branchmem branches` lists the names"
                )
            chosen = list(dict.fromkeys(chosen + more))
        evidence.set_promotion(connection, view.project.id, chosen, to)
    checkout.view()  # fingerprints the commit now, in case it is squashed and deleted
    return chosen
