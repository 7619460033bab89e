"""The commands `capture` and `drain`."""

from __future__ import annotations

import click

from branchmem.cli import render
from branchmem.cli.options import json_option, open_memory, project_option
from branchmem.core.errors import StoreError
from branchmem.core.settings import home
from branchmem.core.text import counted, one_line


@click.command()
@click.argument("state", type=click.Choice(["on", "off"]))
@project_option
def capture(state: str, project: str | None) -> None:
    """Switch automatic capture on or off for this project.

    This holds for all its worktrees and clones on this machine. Agents still get the briefing,
    and `store` still works.

    \b
    Example:
      branchmem capture off
    """
    name = open_memory(project).capture(state == "on")
    click.echo(one_line(f"Capture is {state} for {name}."))


@click.command()
@click.option("--unfinished", is_flag=True, help="Also store turns that are still under way.")
@click.option("--retry", is_flag=True, help="Also try again what was set aside.")
@click.option("--adopt", is_flag=True, help="Also take turns captured for another database.")
@click.option("--refresh", "folder", hidden=True)
@json_option
def drain(unfinished: bool, retry: bool, adopt: bool, folder: str | None, as_json: bool) -> None:
    """Store the turns that agents have finished.

    This happens by itself when a turn ends, and before any read.

    \b
    Example:
      branchmem drain --unfinished
    """
    from branchmem.memory import Memory

    with Memory.open(cwd=folder or home()) as memory:
        result = memory.drain(unfinished=unfinished, retry=retry, adopt=adopt)
        if folder:
            memory.refresh()
    if as_json:
        render.print_json(result)
    else:
        turns, stored = counted(result.turns, "turn"), counted(result.observations, "observation")
        click.echo(f"Drained {turns} into {stored}.")
    if result.set_aside:
        render.note(f"{counted(result.set_aside, 'file')} set aside; `branchmem status` says why.")
    if result.problem:
        raise StoreError(f"some turns are still waiting: {result.problem}")


commands = [capture, drain]
