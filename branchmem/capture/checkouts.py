"""Ties what the hook knows, which is folders, to what the store knows: checkouts and projects."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from branchmem.capture.places import project_folder
from branchmem.capture.switch import switch
from branchmem.core.anchors import Anchor, State
from branchmem.core.errors import NotFoundError
from branchmem.core.settings import home
from branchmem.visibility import identity, placing, projects
from branchmem.visibility.checkout import Checkout

if TYPE_CHECKING:
    from branchmem.capture.distilling import Distilled
    from branchmem.capture.spool import Event
    from branchmem.core.records import Draft
    from branchmem.store.database import Database

_GONE = "gone"


def checkout_of(event: Event, database: Database, patience: float | None = None) -> Checkout:
    """The checkout that an event was made in, as near as it can be found now."""
    folder, project = _where_made(event), event.get("project")
    if not project and not os.path.isdir(folder):
        if event.get("repository"):
            raise NotFoundError(f"{folder} is gone; put it back, and run `branchmem drain --retry`")
        project = identity.of_folder(database, Path(folder)).name
    checkout = Checkout(database, folder, patience=patience)
    # BRANCHMEM_PROJECT counts where the event was captured, and not where it is drained.
    checkout.project_name = project
    return checkout


def placed(piece: Distilled, checkout: Checkout) -> Draft:
    """A piece's plain draft, with its anchor."""
    draft = placing.captured(
        checkout, piece.draft, piece.edits, git_failed=bool(piece.place.get("git_failed"))
    )
    anchor = draft.anchor
    if not anchor or not anchor.origin or _worktree_remains(piece.place):
        return draft
    if piece.closing_commit and anchor.state is State.AHEAD:
        # The reflog that would lead to the commit went with the worktree.
        return replace(draft, anchor=Anchor(State.COMMITTED, piece.closing_commit))
    # The clone's main worktree only stands in for it, and must not take the work for its own.
    return replace(draft, anchor=anchor._replace(origin=replace(anchor.origin, worktree=_GONE)))


def switch_project(checkout: Checkout, *, on: bool) -> str:
    """Switch capture for a checkout's project, and give its name."""
    name = checkout.project_name or checkout.project().name
    switch(name, folders_of(checkout, name), on=on)
    return name


def folders_of(checkout: Checkout, project: str) -> set[str]:
    """The project folders by which the hook knows a checkout's project, on this machine."""
    known = projects.summaries(checkout)
    clones = [path for each in known if each.name == project for path in each.paths]
    here = [] if checkout.project_name else [str(checkout.cwd)]
    return {project_folder(folder) for folder in (*clones, *here)}


def _where_made(event: Event) -> str:
    """Where an event was made or, if that worktree is gone, the clone that it belonged to."""
    repository: str | None = event.get("repository")
    if not repository:
        # A sender on another machine may name no folder, or one that means nothing here.
        return str(event["cwd"]) if os.path.isabs(event["cwd"]) else os.path.join(home(), _GONE)
    if _worktree_remains(event):
        return str(event["worktree"])
    if os.path.basename(repository) == ".git" and os.path.isdir(repository):
        return os.path.dirname(repository)
    return repository


def _worktree_remains(event: Event) -> bool:
    worktree = event.get("worktree") or ""
    return os.path.isdir(worktree) and project_folder(worktree) == event["repository"]
