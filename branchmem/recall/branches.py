"""Sums up each line of work: is it here, landed, open or gone?"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from branchmem.checkout import Checkout
from branchmem.core.anchors import Anchor, State
from branchmem.core.records import Branch
from branchmem.git.refs import Refs, read_refs
from branchmem.store import evidence, read
from branchmem.store.database import Database
from branchmem.store.read import Group
from branchmem.visibility.rule import Facts, is_visible


class Work(NamedTuple):
    """Observations of one branch that share a verdict, with the anchors that decide it."""

    group: Group
    anchor: Anchor | None
    promotion: Anchor | None

    def shows(self, at: Facts | None) -> bool:
        return is_visible(self.anchor, self.promotion, at)


def lines_of_work(checkout: Checkout) -> list[Branch]:
    """The current branch first, then the most recently used."""
    view = checkout.view()
    refs = read_refs(checkout.repository) if checkout.repository else None
    by_branch = work_by_branch(checkout.database, view.project.id)
    found = [sum_up(name, work, view.facts, refs) for name, work in by_branch.items()]
    return sorted(found, key=lambda branch: branch.state != "here")


def work_by_branch(database: Database, project_id: int) -> dict[str | None, list[Work]]:
    """The branches, and the work on each, newest first."""
    with database.reading() as connection:
        groups = read.groups(connection, project_id)
        by_id = {anchor.id: anchor for anchor in evidence.of_project(connection, project_id)}
    found: dict[str | None, list[Work]] = {}
    for group in sorted(groups, key=lambda group: group.last_at, reverse=True):
        work = Work(group, by_id.get(group.anchor_id or 0), by_id.get(group.promotion_id or 0))
        found.setdefault(group.branch, []).append(work)
    return found


def sum_up(name: str | None, work: Sequence[Work], at: Facts | None, refs: Refs | None) -> Branch:
    # Its newest work speaks for a branch. A finding that fell back is visible, but never landed.
    newest, anchor, promotion = work[0]
    visible = sum(each.group.size for each in work if each.shows(at))
    shows = work[0].shows(at)
    ahead = anchor is not None and anchor.state is State.AHEAD and not promotion
    fell_back = anchor is not None and anchor.state is State.FALLEN_BACK and not promotion

    landed_as = None
    if at is None or name == at.branch or (name is None and visible) or (ahead and shows):
        state = "here"
    elif shows and not fell_back:
        state = "landed"
        carried = anchor is not None and anchor.state is State.COMMITTED
        landed_as = at.holder(anchor.commit) if anchor and carried else None
        landed_as = landed_as or at.holder(promotion and promotion.commit)
    else:
        unpushed = anchor and anchor.origin and anchor.origin.clone != at.clone
        exists = name and refs and (name in refs.local or refs.namesakes(name))
        state = "open" if exists or unpushed else "gone"
    total = sum(each.group.size for each in work)
    return Branch(name, state, total, visible, newest.last_at, landed_as)
