"""Corrects an observation: in place, or with a new one that supersedes it."""

from __future__ import annotations

from dataclasses import replace

from branchmem.checkout import Checkout
from branchmem.core.errors import InputError
from branchmem.core.parts import RULE
from branchmem.core.records import DEFAULT_TYPE, Draft
from branchmem.store import read


def edit(checkout: Checkout, id: int, **fields: str | None) -> int:
    """The id of the observation with the new values: `id`, unless a teammate wrote that one."""
    from branchmem.store.write import change

    changes = {name: value for name, value in fields.items() if value is not None}
    if not changes:
        raise InputError("there is nothing to change; give a title, a narrative or a type")
    for name in "title", "type":
        if name in changes and not changes[name].strip():
            raise InputError(f"the {name} is empty; give one, or leave it out to keep it")
    checkout.find([id], checkout.view())
    with checkout.database.writing() as connection:
        return change(connection, id, checkout.author, **changes)


def completed(checkout: Checkout, draft: Draft, *, from_agent: bool) -> Draft:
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
