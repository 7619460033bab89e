"""The command `sync`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from branchmem.cli import render
from branchmem.cli.options import json_option, open_memory, project_option
from branchmem.core.process import keep_collecting
from branchmem.core.text import counted, one_line

if TYPE_CHECKING:
    from branchmem.sync import Offer, Synced


@click.command()
@click.argument("remote", required=False)
@click.option("--yes", "-y", is_flag=True, help="Agree to send, without being asked.")
@click.option("--receive-only", is_flag=True, help="Send nothing.")
@click.option(
    "--auto/--no-auto", default=None, help="From now on, sync at a start and after a turn, or not."
)
@project_option
@json_option
def sync(
    remote: str | None,
    yes: bool,
    receive_only: bool,
    auto: bool | None,
    project: str | None,
    as_json: bool,
) -> None:
    """Share this project's memory through a git remote.

    REMOTE is the name of one of the repository's remotes, or the URL of a separate repository, and
    is remembered. Rules go, and observations whose work has been pushed. It asks before it first
    sends.

    \b
    Examples:
      branchmem sync origin --auto
      branchmem sync git@example.com:acme/memory.git --receive-only
    """
    memory = open_memory(project)
    keep_collecting()
    synced = memory.sync(
        remote, consent=yes or _ask, receive_only=receive_only, auto=auto, prompts=True
    )
    if as_json:
        render.print_json(synced)
        return
    click.echo("\n".join(map(one_line, _describe(synced))))
    for problem in synced.problems:
        render.note(problem)


def _ask(offer: Offer) -> bool:
    types = ", ".join(f"{number:,} {type_}" for type_, number in offer.types.items())
    total = counted(sum(offer.types.values()), "observation")
    lines = [
        one_line(f"To {offer.destination} would go {total}{f' ({types})' if types else ''}:"),
        *(f"  {line}" for line in render.observation_lines(offer.newest)),
        f"Later syncs do not ask. Work that is not pushed is not sent ({offer.kept:,} now).",
        "Anyone who can fetch there can read what goes: everyone, if the repository is public.",
    ]
    click.echo("\n".join(lines), err=True)
    return render.agrees("Send?")


def _describe(synced: Synced) -> list[str]:
    counts = {
        "received": synced.received,
        "changed by their writers": synced.changed,
        "erased by their writers": synced.erased,
        "sent": synced.sent,
        "withdrawn": synced.withdrawn,
    }
    news = ", ".join(f"{number:,} {what}" for what, number in counts.items() if number)
    lines = [f"Synced with {synced.remote}: {news or 'nothing new'}."]
    if synced.kept:
        lines.append(f"Not sent, as the work is not pushed: {counted(synced.kept, 'observation')}.")
    if synced.other_projects:
        lines.append(f"Skipped, as another project's: {counted(synced.other_projects, 'ref')}.")
    return [*lines, *(["It also syncs by itself; --no-auto ends that."] if synced.auto else [])]


commands = [sync]
