"""The commands `timeline` and `context`."""

from __future__ import annotations

from typing import Any

import click

from branchmem.cli import render
from branchmem.cli.options import ID, filter_options, open_memory, reading_options

_COUNT = click.IntRange(min=0)


@click.command()
@click.argument("id", type=ID)
@click.option("--before", type=_COUNT, default=5, show_default=True, metavar="N", help="Earlier.")
@click.option("--after", type=_COUNT, default=5, show_default=True, metavar="N", help="Later.")
@filter_options
@reading_options
def timeline(project: str | None, as_json: bool, **arguments: Any) -> None:
    """Show an observation among its neighbours in time.

    The neighbours are those visible here, oldest first.

    \b
    Example:
      branchmem timeline 12 --before 10
    """
    observations = open_memory(project).timeline(**arguments)
    if as_json:
        render.print_json(observations)
    else:
        render.print_observations(observations)


@click.command()
@click.option(
    "--budget",
    type=int,
    default=4_000,
    show_default=True,
    metavar="BYTES",
    help="Its greatest size, up to 9500.",
)
@filter_options
@reading_options
def context(project: str | None, as_json: bool, **arguments: Any) -> None:
    """Print what an agent should know on starting here.

    Rules come first, then this branch's work, decisions, known traps and what has landed.

    \b
    Example:
      branchmem context --budget 2000
    """
    memory = open_memory(project)
    briefing = memory.context(**arguments)
    if as_json:
        render.print_json({"briefing": briefing})
    else:
        click.echo(briefing)
    render.note_unknown_project(memory, project)


commands = [timeline, context]
