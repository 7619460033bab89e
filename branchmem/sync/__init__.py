"""Shares a project's memory through a git remote, once the person has agreed to that."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import TYPE_CHECKING

from branchmem.checkout import Checkout
from branchmem.core.digests import digest
from branchmem.core.errors import BranchmemError, InputError, StoreError
from branchmem.core.parts import RULE
from branchmem.core.records import Filters, Observation
from branchmem.recall import listing, rules
from branchmem.store.database import Database
from branchmem.store.projects import ProjectRef
from branchmem.sync import state as states
from branchmem.sync.remote import find_remote, remotes_of

if TYPE_CHECKING:
    from branchmem.sync.exchange import Exchange

# Seconds to wait for another sync: before one, and before erasing our copy of the refs.
_WAIT, _WAIT_TO_ERASE = 600, 30
_PREVIEW = 10


@dataclass(frozen=True, kw_only=True)
class Offer:
    """What a first sync would send, for the person to agree to."""

    destination: str
    # The number of observations of each type, and the last few.
    types: Mapping[str, int]
    newest: tuple[Observation, ...]
    # The observations that stay at home until their work is pushed.
    kept: int


@dataclass(frozen=True, kw_only=True)
class Synced:
    """What a sync did, in numbers of observations."""

    remote: str
    received: int = 0
    # Teammates' observations that they have changed, and that they have forgotten.
    changed: int = 0
    erased: int = 0
    sent: int = 0
    withdrawn: int = 0
    kept: int = 0
    # Refs on the remote that belong to other projects.
    other_projects: int = 0
    auto: bool = False
    # Such as a ref that was skipped. Each names its cure.
    problems: tuple[str, ...] = ()


Consent = bool | Callable[[Offer], bool]


def sync(
    checkout: Checkout,
    given: str | None,
    *,
    consent: Consent = False,
    receive_only: bool = False,
    auto: bool | None = None,
    prompts: bool = False,
) -> Synced:
    """Sync with the remote that is `given`, or else with the last one."""
    from branchmem.sync.exchange import Exchange  # which `status` has no need of

    if (repository := checkout.repository) is None:
        raise InputError("this folder is not in a repository; run this in the project's clone")
    project = checkout.project()
    with states.lock(checkout, project, _WAIT):
        state = states.find(checkout, project) or states.new(checkout, project)
        if (wanted := state.remote if given is None else given) is None:
            raise InputError("no remote was named yet; name one, as in `branchmem sync origin`")
        if auto is False:  # even if the remote cannot be reached
            state.auto = False
            receive_only |= not (given or consent is True or state.consents)
        try:
            remotes = remotes_of(repository)
            remote = find_remote(repository, remotes, wanted, checkout.cwd)
            exchange = Exchange(checkout, project, state, remotes, remote, prompts=prompts)
            agreement = digest(checkout.database.name, remote.address)
            if not receive_only and agreement not in state.consents:
                _ask(consent, exchange, remote.shown)
                state.consents.add(agreement)
            if auto:
                state.auto, state.auto_sends = True, not receive_only
            remembered = (wanted if wanted in remotes else remote.url, remote.shown)
            if state.remote is None:  # later, a mistyped URL must not replace a good one
                state.remote, state.shown = remembered
            state.save()
            counts = exchange.run(sends=not receive_only)
        except BranchmemError as error:
            if state.remote:
                if given in (None, state.remote):
                    state.failure = str(error)
                state.save()
            raise
        problems = state.problems
        if not receive_only:
            if state.sent_to not in (None, remote.address):
                problems += (
                    f"what you sent to {state.sent_to} stays there, even if you forget it; "
                    f"`git push REMOTE :refs/branchmem/{state.writer}` removes it",
                )
            state.sent_to = remote.address
        state.remote, state.shown = remembered
        state.synced_at, state.failure = datetime.now(timezone.utc), None
        state.save()
    every_rule = listing.newest(checkout, Filters(types=(RULE,)), None)
    return Synced(
        remote=remote.shown,
        **counts,
        kept=0 if receive_only else state.kept,
        other_projects=state.other_projects,
        auto=state.auto,
        problems=(*problems, *rules.by_author(checkout, every_rule).advice),
    )


def main() -> None:
    """The process that `capture.auto_sync` starts. A failure is kept for `status` to show."""
    from branchmem.capture import log
    from branchmem.capture.drain import drain

    try:
        if not os.path.isdir(folder := sys.argv[-1]):
            return
        checkout = Checkout(Database.open(), folder)
        state = states.find(checkout, checkout.view().project)
        if state and state.auto:
            drain(checkout.database, wait=_WAIT)  # for the turn that has just ended
            with suppress(BranchmemError):
                sync(checkout, None, receive_only=not state.auto_sends)
    except Exception as error:
        log.failure("sync", error)


def erase_copies(checkout: Checkout, project: ProjectRef) -> str | None:
    """Erase this home's copy of the refs. Returns what the remote retains, if anything was sent."""
    from branchmem.sync.mirror import remove

    if (state := states.find(checkout, project)) is None:
        return None
    try:
        with states.lock(checkout, project, _WAIT_TO_ERASE):
            remove(state.folder / "refs.git")
    except StoreError:
        return "A sync is running, and its copy stays until you run `branchmem sync` once more."
    return (
        f"What you shared stays on {state.sent_to} until your next `branchmem sync`. The host may "
        "keep it, out of any ref, until it collects its garbage, and in its backups."
        if state.sent_to
        else None
    )


def _ask(consent: Consent, exchange: Exchange, destination: str) -> None:
    if callable(consent):
        with exchange.outgoing() as (outgoing, _):
            newest, types = tuple(outgoing.newest(_PREVIEW)), dict(outgoing.types.most_common())
        offer = Offer(destination=destination, types=types, newest=newest, kept=outgoing.kept)
        consent = consent(offer)
    if not consent:
        raise InputError(
            f"nothing was sent to {destination}, since you have not agreed to that; run "
            "the same `branchmem sync` again and answer y, or add --yes or --receive-only"
        )
