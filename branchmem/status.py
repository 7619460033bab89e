"""Checks the store, the repository and the agents, and reports problems instead of raising."""

from __future__ import annotations

from dataclasses import dataclass, replace

from branchmem.core.errors import BranchmemError
from branchmem.core.records import Filters
from branchmem.recall import listing
from branchmem.store.schema import head_revision
from branchmem.visibility.checkout import Checkout


@dataclass(frozen=True, kw_only=True)
class Status:
    """What `branchmem status` shows. What could not be found out is None."""

    store: str | None = None
    schema: str | None = None
    project: str | None = None
    branch: str | None = None
    commit_sha: str | None = None
    observations: int | None = None
    visible: int | None = None
    hidden: int | None = None
    # Each names its cure.
    problems: tuple[str, ...] = ()


def status_of(checkout: Checkout) -> Status:
    status = Status(store=checkout.database.name, schema=head_revision())
    try:
        view = checkout.view()
        status = replace(
            status,
            project=view.project.name,
            branch=view.standpoint.branch if view.standpoint else None,
            commit_sha=view.standpoint.head if view.standpoint else None,
            observations=listing.count(checkout, Filters(all=True)),
            visible=listing.count(checkout, Filters()),
            hidden=listing.count(checkout, Filters(), hidden=True),
        )
        if status.hidden and checkout.repository and checkout.repository.is_shallow:
            problem = "this clone is shallow, which hides older work; run `git fetch --unshallow`"
            return replace(status, problems=(problem,))
    except BranchmemError as error:
        return replace(status, problems=(str(error),))
    return status
