"""Promotes observations, by which a person overrules the evidence."""

from __future__ import annotations

from collections.abc import Sequence

from branchmem.checkout import Checkout
from branchmem.core.anchors import PROMOTION, Anchor, Link, State, made_up_id
from branchmem.core.drafts import storable
from branchmem.core.errors import InputError, NotFoundError
from branchmem.git.ancestry import resolve_commit
from branchmem.store import evidence, projects, read
from branchmem.visibility.rule import verdict_on
from branchmem.visibility.view import View

_EVERYWHERE = Anchor(State.EVERYWHERE, None)


def promote(
    checkout: Checkout, ids: Sequence[int], branch: str | None, commit: str | None, everywhere: bool
) -> list[int]:
    """Make observations visible from `commit` on (by default HEAD), or everywhere.

    Earlier promotions stay. Returns the ids of those that now show there.
    """
    if commit and everywhere:
        raise InputError("a promotion starts at a commit or holds everywhere; choose one")
    view = checkout.view()
    chosen = _chosen(checkout, view, ids, branch)
    head = view.facts and view.facts.head
    start = None if everywhere else checkout.commit_id(commit or head or "HEAD")

    superseded = _superseded(checkout, view, chosen, start)
    shown = [id_ for id_ in chosen if id_ not in superseded]
    for old, new in superseded.items():
        if not shown or (old in ids and new not in chosen):
            raise InputError(
                f"observation {old} would stay hidden, as {new} supersedes it; "
                f"promote {new} instead, or forget {new} to bring {old} back"
            )

    with checkout.database.writing() as connection:
        project = view.project.id
        projects.lock(connection, project)
        earlier = [
            link for link in evidence.links_of(connection, project) if link.kind == PROMOTION
        ]
        by_promotion: dict[Anchor | None, list[int]] = {}
        for observation, _, promotion, _ in read.by_ids(connection, chosen):
            by_promotion.setdefault(promotion, []).append(observation.id)
        for promotion, its in by_promotion.items():
            anchor, links = _widened(promotion, start, earlier)
            evidence.add_links(connection, project, links)
            evidence.set_promotion(connection, project, its, anchor)
    checkout.view()  # fingerprints the commit now, in case it is squashed and deleted
    return shown


def undo(checkout: Checkout, ids: Sequence[int], branch: str | None) -> list[int]:
    """Take back all the promotions of these observations, and return their ids."""
    view = checkout.view()
    chosen = _chosen(checkout, view, ids, branch)
    with checkout.database.writing() as connection:
        evidence.set_promotion(connection, view.project.id, chosen, None)
    return chosen


def _chosen(checkout: Checkout, view: View, ids: Sequence[int], branch: str | None) -> list[int]:
    if not ids and branch is None:
        raise InputError("there is nothing to promote; give ids or a branch")
    chosen = [stored.observation.id for stored in checkout.find(ids, view)]
    if branch is None:
        return chosen
    with checkout.database.reading() as connection:
        if more := evidence.ids_on_branch(connection, view.project.id, storable(branch)):
            return list(dict.fromkeys(chosen + more))
    raise NotFoundError(
        f"no observation was stored on {branch!r}; `branchmem branches` lists the names"
    )


def _superseded(
    checkout: Checkout, view: View, chosen: Sequence[int], start: str | None
) -> dict[int, int]:
    """For each of `chosen` that would stay hidden at `start`, the id of its successor."""
    with checkout.database.reading() as connection:
        successors = read.successors(connection, chosen)
    is_elsewhere = successors and start and view.facts and start != view.facts.head
    if is_elsewhere and start and resolve_commit(checkout.cwd, start):
        view = Checkout(checkout.database, checkout.cwd, view.project.name, revision=start).view()
    return {
        each.observation.supersedes or 0: each.observation.id
        for each in successors
        if each.observation.id in chosen or verdict_on(each, view.facts).visible
    }


def _widened(
    promotion: Anchor | None, start: str | None, links: Sequence[Link]
) -> tuple[Anchor, list[Link]]:
    """The promotion with one more commit, and the links that lead from it to each of several."""
    if start is None or (promotion and promotion.state is State.EVERYWHERE):
        return _EVERYWHERE, []
    before = promotion.commit if promotion and promotion.commit else start
    starts = {start, *([link.new for link in links if link.old == before] or [before])}
    if len(starts) == 1:
        return Anchor(State.COMMITTED, start), []
    id_ = made_up_id(sorted(starts))
    return Anchor(State.COMMITTED, id_), [Link(id_, commit, PROMOTION) for commit in starts]
