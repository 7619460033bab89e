"""Sums up each line of work: is it here, landed, open or gone?"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from branchmem.core.anchors import Anchor, State
from branchmem.core.records import Branch
from branchmem.git.refs import Refs, read_refs
from branchmem.store import anchors, reading
from branchmem.store.reading import Group
from branchmem.visibility.checkout import Checkout
from branchmem.visibility.rule import Standpoint, is_visible


def lines_of_work(checkout: Checkout) -> list[Branch]:
    """The current branch first, then the most recently used."""
    view = checkout.view()
    with checkout.database.reading() as session:
        groups = reading.groups(session, view.project.id)
        by_id = {anchor.id: anchor for anchor in anchors.of_project(session, view.project.id)}
    by_name: dict[str | None, list[Group]] = {}
    for group in sorted(groups, key=lambda group: group.last_at, reverse=True):
        by_name.setdefault(group.branch, []).append(group)
    refs = read_refs(checkout.repository) if checkout.repository else None
    found = [_sum_up(name, its, by_id, view.standpoint, refs) for name, its in by_name.items()]
    return sorted(found, key=lambda branch: branch.state != "here")


def _sum_up(
    name: str | None,
    groups: Sequence[Group],
    by_id: Mapping[int, Anchor],
    at: Standpoint | None,
    refs: Refs | None,
) -> Branch:
    anchored = [(g, by_id.get(g.anchor_id or 0), by_id.get(g.promotion_id or 0)) for g in groups]
    shown = [group for group, anchor, promotion in anchored if is_visible(anchor, promotion, at)]
    # Its newest work speaks for a branch. A finding that fell back is visible, but never landed.
    newest, anchor, promotion = anchored[0]
    fell_back = anchor is not None and anchor.state is State.FALLEN_BACK
    unpushed = bool(at and anchor and anchor.origin and anchor.origin.clone != at.clone)
    exists = bool(name and refs and (name in refs.local or refs.namesakes(name)))

    landed_as = None
    if at is None or (name == at.branch) or (name is None and shown):
        state = "here"
    elif newest in shown and anchor and anchor.state is State.AHEAD and not promotion:
        state = "here"
    elif newest in shown and not fell_back:
        state = "landed"
        landed_as = at.holder(anchor and anchor.commit) or at.holder(promotion and promotion.commit)
    else:
        state = "open" if exists or unpushed else "gone"
    sizes = (sum(group.size for group in some) for some in (groups, shown))
    return Branch(name, state, next(sizes), next(sizes), newest.last_at, landed_as)
