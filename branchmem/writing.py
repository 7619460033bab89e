"""Stores what a person or an agent chose to write: a new observation, or a correction."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from branchmem.api import get_observations_by_ids, store_observation
from branchmem.checkout import Checkout
from branchmem.core.errors import GitError, InputError, StoreError
from branchmem.core.parts import RULE
from branchmem.core.records import DEFAULT_TYPE, Draft, Observation
from branchmem.recall import listing
from branchmem.store import read


def store(
    checkout: Checkout, draft: Draft, commit: str | None, everywhere: bool, from_agent: bool
) -> Observation:
    """The new observation, anchored at `commit`, nowhere, or else with this checkout's work."""
    if not (draft.title or "").strip():
        raise InputError("the title is empty; say in a line what was found or decided")
    if commit is not None and everywhere:
        raise InputError("an observation holds from a commit or everywhere; choose one")
    is_here = commit is None and not everywhere
    draft = checkout.anchor_here(draft) if is_here else checkout.anchor_at(draft, commit)
    draft = _completed(checkout, draft, from_agent)
    names = vars(draft).keys() - {"session", "uid", "writer"}
    fields = {name: getattr(draft, name) for name in names}
    project = checkout.project().name
    with checkout.database.writing() as connection:
        stored = store_observation(connection, project, session_id=draft.session, **fields)
    return _with_verdict(checkout, stored)


def edit(checkout: Checkout, id: int, **fields: str | None) -> Observation:
    """The observation with the new values. For a teammate's, that is a new one."""
    from branchmem.store.write import change

    changes = {name: value for name, value in fields.items() if value is not None}
    if not changes:
        raise InputError("there is nothing to change; give a title, a narrative or a type")
    for name in "title", "type":
        if name in changes and not changes[name].strip():
            raise InputError(f"the {name} is empty; give one, or leave it out to keep it")
    checkout.find([id], checkout.view())
    with checkout.database.writing() as connection:
        id = change(connection, id, checkout.author, **changes)
        [edited] = get_observations_by_ids(connection, [id])
    return _with_verdict(checkout, edited)


def _with_verdict(checkout: Checkout, stored: Observation) -> Observation:
    """The observation as this checkout sees it. It is safe already, so no failure is raised."""
    with suppress(GitError, StoreError):
        return listing.by_ids(checkout, [stored.id])[0]
    return stored


def _completed(checkout: Checkout, draft: Draft, from_agent: bool) -> Draft:
    """`draft` with the type and files of the observation it supersedes, where it gives none."""
    types = [draft.type.strip().lower()]
    if draft.supersedes is not None:
        with checkout.database.reading() as connection:
            found = read.by_ids(connection, [draft.supersedes])
        # The write path refuses an id that this project lacks.
        for old in (stored.observation for stored in found):
            types.append(old.type)
            if not (draft.files_read or draft.files_modified):
                draft = replace(draft, files_read=old.files_read, files_modified=old.files_modified)
    if from_agent and RULE in types:
        raise InputError(
            "only the person can make or replace a rule; store a decision that supersedes no "
            "rule, or ask them to use `branchmem store --type rule` or `branchmem edit`"
        )
    return replace(draft, type=next(filter(None, types), DEFAULT_TYPE))
