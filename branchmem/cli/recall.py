"""The commands `timeline` and `context`."""

from __future__ import annotations

from functools import partial
from typing import Any

import click

from branchmem.cli import render
from branchmem.cli.options import ID, filter_options, open_memory, reading_options

_count = partial(
    click.option, type=click.IntRange(min=0), default=5, show_default=True, metavar="N"
)


@click.command()
@click.argument("id", type=ID)
@_count("--before", help="This many earlier ones.")
@_count("--after", help="This many later ones.")
@filter_options
@reading_options
def timeline(
    id: int, before: int, after: int, project: str | None, as_json: bool, **options: Any
) -> None:
    """Show an observation among its neighbours in time.

    The neighbours are those visible here, oldest first.

    \b
    Example:
      branchmem timeline 12 --before 10
    """
    memory = open_memory(project)
    observations = memory.timeline(id, before, after, **options)
    if as_json:
        render.print_json(observations)
    else:
        render.print_observations(observations)
    render.note_hints(memory.hints(**options))


@click.command()
@click.option(
    "--budget",
    type=int,
    default=4_000,
    show_default=True,
    metavar="BYTES",
    help="Its greatest size, from 200 to 9500.",
)
@filter_options
@reading_options
def context(budget: int, project: str | None, as_json: bool, **options: Any) -> None:
    """Print the briefing that an agent gets on starting here.

    Rules come first, then this branch's work, decisions, commands that keep failing, dropped
    edits, findings and what has landed.

    \b
    Example:
      branchmem context --budget 2000
    """
    memory = open_memory(project)
    briefing = memory.context(budget, **options)
    if as_json:
        render.print_json({"briefing": briefing})
    else:
        click.echo(briefing)
    render.note_hints(memory.hints(**options))


commands = [timeline, context]
