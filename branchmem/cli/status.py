"""The command `status`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from branchmem.cli import render
from branchmem.cli.options import open_memory, whole_reading_options
from branchmem.core.errors import BranchmemError
from branchmem.core.text import counted

if TYPE_CHECKING:
    from branchmem.capture.health import LastSession
    from branchmem.status import LastSync, Status

_NO_EVENT_YET = "no event yet; restart it, and approve the hooks if it asks"
_IDS = 12


@click.command()
@whole_reading_options
def status(project: str | None, as_json: bool) -> None:
    """Show the state of the store, and any problem with its cure.

    Exits with 1 if the store or the repository cannot be read.

    \b
    Example:
      branchmem status
    """
    from branchmem.status import failed_status

    try:
        found = open_memory(project).status()
    except BranchmemError as error:
        found = failed_status(error)
    if as_json:
        render.print_json(found)
    else:
        facts = {
            "store": found.store,
            "schema": found.schema,
            "project": found.project,
            "branch": found.branch,
            "commit": found.commit_sha,
            "observations": found.observations is not None and _counts(found),
            "agents": not found.clients and "none has the hooks; `branchmem install` adds them",
            **{
                client: f"last event {render.when(last)}" if last else _NO_EVENT_YET
                for client, last in found.clients.items()
            },
            "last session": found.last_session and _told(found.last_session),
            "sync": found.sync and _synced(found.sync),
            "waiting": found.waiting_events and counted(found.waiting_events, "event"),
        }
        rows = [(f"{name}:", value) for name, value in facts.items() if value]
        # A problem that kept us from reading comes last, as the error.
        others = found.problems[found.observations is None :]
        rows += [("problem:", problem) for problem in others]
        render.print_table(rows, ["bright_black"])
    if found.observations is None:
        raise BranchmemError(found.problems[0])


def _counts(found: Status) -> str:
    total, visible, hidden = found.observations or 0, found.visible or 0, found.hidden or 0
    rest = f", {total - visible - hidden:,} superseded" if total > visible + hidden else ""
    return f"{total:,} ({visible:,} visible here, {hidden:,} hidden{rest})"


def _synced(sync: LastSync) -> str:
    when = f"last at {render.when(sync.at)}" if sync.at else "never yet"
    return f"{sync.remote}, {when}{', automatic' if sync.auto else ''}"


def _told(session: LastSession) -> str:
    def named(ids: tuple[int, ...]) -> str:
        listed = " ".join(f"#{id}" for id in ids[:_IDS]) + " ..." * (len(ids) > _IDS)
        return f"{counted(len(ids), 'observation')} ({listed})" if ids else "nothing"

    briefing = f"briefed {'late' if session.late else 'on time'} with {named(session.briefed)}"
    if session.due:
        briefing = f"its briefing is late, with {named(session.briefed)} so far"
    who = f"{session.client or 'an agent'}, {render.when(session.last_event)}"
    return f"{who}: {briefing}; then told {named(session.reminded)}"


commands = [status]
