"""Checks the store, the repository and the agents, and reports problems instead of raising."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

from branchmem.capture import switch
from branchmem.capture.health import LastSession, health, last_session
from branchmem.checkout import Checkout
from branchmem.clients.install import installed_clients
from branchmem.core.errors import BranchmemError
from branchmem.core.records import Filters
from branchmem.core.text import counted
from branchmem.git.head import detect_current_branch
from branchmem.recall import listing
from branchmem.store.schema import head_revision
from branchmem.store.selection import Selection
from branchmem.sync import state as sync_state
from branchmem.transfer.claude_mem.waiting import hints


@dataclass(frozen=True)
class LastSync:
    remote: str
    at: datetime | None  # of the last one that succeeded
    auto: bool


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
    # Each agent client that is installed or was heard from, and when its hook last ran.
    clients: Mapping[str, datetime | None] = field(default_factory=dict)
    last_session: LastSession | None = None
    sync: LastSync | None = None
    waiting_events: int = 0
    # Each names its cure.
    problems: tuple[str, ...] = ()


def status_of(checkout: Checkout) -> Status:
    known = Status(store=checkout.database.name, schema=head_revision())
    try:
        view = checkout.view()
        name = view.project.name
        # What is left out is quicker to count than what is shown.
        total = listing.count(checkout, Filters(all=True))
        hidden = listing.count_hidden(checkout, Filters())
        superseded = listing.count(checkout, Filters(), Selection.superseded_conditions)
        problems = hints(checkout)
        if hidden and view.facts and view.facts.is_cut_short:
            problems.append("this clone is shallow, which can hide work; `git fetch --unshallow`")
        if switch.is_off_in(checkout, name):
            problems.append("capture is off for this project; `branchmem capture on` resumes it")
        if advice := checkout.merge_advice():
            problems.append(advice)
        sync = sync_state.find(checkout, view.project)
        if sync:
            problems += [f"the last sync failed: {sync.failure}"] if sync.failure else sync.problems
        head = view.facts and (view.facts.branch, view.facts.head)
        branch, commit = head or detect_current_branch(checkout.cwd)
        known = replace(
            known,
            sync=LastSync(sync.shown, sync.synced_at, sync.auto) if sync else None,
            project=name,
            branch=branch,
            commit_sha=commit,
            observations=total,
            visible=total - hidden - superseded,
            hidden=hidden,
            last_session=last_session(name, switch.folders_of(checkout, name)),
            problems=tuple(problems),
        )
    except BranchmemError as error:
        return failed_status(error, known)
    return _with_capture(known)


def failed_status(error: BranchmemError, known: Status | None = None) -> Status:
    """What can still be told when the store or the repository cannot be read."""
    return _with_capture(replace(known or Status(), problems=(str(error),)))


def _with_capture(status: Status) -> Status:
    capture = health()
    installed = installed_clients()
    clients = {**dict.fromkeys(installed), **capture.last_event}
    problems = [problem for each in installed.values() for problem in each]
    if capture.elsewhere:
        problems.append(
            f"the spool holds {counted(capture.elsewhere, 'file')} for another database; "
            "`branchmem drain` with its URL stores them there, and `drain --adopt` here"
        )
    if capture.set_aside:
        problems.append(
            f"{counted(capture.set_aside, 'event')} could not be stored; "
            "`branchmem drain --retry` tries again"
        )
    problems += [f"capture failed at {line}" for line in capture.failures]
    return replace(
        status,
        clients=clients,
        waiting_events=capture.waiting,
        problems=(*status.problems, *problems),
    )
