"""What an agent is told after the briefing: a line or two on a prompt or a file."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from branchmem.checkout import Checkout
from branchmem.core.records import Filters, Observation, Recall
from branchmem.core.text import inert
from branchmem.recall import listing
from branchmem.recall.briefing.render import line_of


def remind(
    checkout: Checkout, files: Sequence[str], told: Collection[int], moved_from: str | None
) -> Recall:
    """The newest observation on `files`, or what is new after a move."""
    found: list[Observation] = []
    heading = "Earlier work on this file."
    if moved_from is not None:
        heading = f"The checkout moved from {moved_from}. Notes told earlier may not hold here."
        found = [o for o in listing.newest(checkout, Filters(), 20) if o.id not in told][:3]
    elif files:
        about = Filters(files=tuple(checkout.relative(files)))
        found = [o for o in listing.newest(checkout, about, 1) if o.id not in told]
    if not found and moved_from is None:
        return Recall()
    lines = "\n".join([inert(heading), *(line_of(o, 280) for o in found)])
    return Recall(f"<branchmem-notes>{lines}</branchmem-notes>", tuple(o.id for o in found))
