"""The commands `why`, `promote` and `branches`."""

from __future__ import annotations

import click

from branchmem.cli import render
from branchmem.cli.options import (
    ID,
    json_option,
    open_memory,
    project_option,
    whole_reading_options,
)
from branchmem.core.text import counted, one_line


@click.command()
@click.argument("observation", type=ID, metavar="ID")
@whole_reading_options
def why(observation: int, project: str | None, as_json: bool) -> None:
    """Say why an observation is visible or hidden here.

    \b
    Example:
      branchmem why 12
    """
    verdict = open_memory(project).why(observation)
    if as_json:
        render.print_json(verdict)
    else:
        click.echo(one_line(str(verdict)))


@click.command()
@click.argument("ids", nargs=-1, type=ID, metavar="[ID]...")
@click.option("--branch", metavar="NAME", help="All that was stored on this branch.")
@click.option("--commit", metavar="REV", help="Visible from this commit on.  [default: HEAD]")
@click.option("--everywhere", is_flag=True, help="Visible on every branch.")
@click.option("--undo", is_flag=True, help="Take an earlier promotion back.")
@project_option
@json_option
def promote(
    ids: tuple[int, ...],
    branch: str | None,
    commit: str | None,
    everywhere: bool,
    undo: bool,
    project: str | None,
    as_json: bool,
) -> None:
    """Make observations visible where git cannot prove it.

    \b
    Example, after a review that rewrote most of a branch:
      branchmem promote --branch feature/oauth --commit main
    """
    if not ids and branch is None:
        raise click.UsageError("name the observations by id, or with --branch")
    if sum([commit is not None, everywhere, undo]) > 1:
        raise click.UsageError("--commit, --everywhere and --undo exclude each other; choose one")
    memory = open_memory(project)
    if undo:
        changed, outcome = memory.undo_promotion(*ids, branch=branch), "no longer promoted"
    else:
        changed = memory.promote(*ids, branch=branch, commit=commit, everywhere=everywhere)
        outcome = "visible everywhere" if everywhere else f"visible from {commit or 'HEAD'} on"
    if as_json:
        render.print_json(changed)
    else:
        click.echo(one_line(f"{counted(len(changed), 'observation')} {outcome}."))


@click.command()
@whole_reading_options
def branches(project: str | None, as_json: bool) -> None:
    """List each line of work: here, landed, open or gone.

    \b
    Example:
      branchmem branches
    """
    found = open_memory(project).branches()
    if as_json:
        render.print_json(found)
        return
    rows = (
        (
            branch.name or "(no branch)",
            branch.state + (f" as {branch.landed_as[:7]}" if branch.landed_as else ""),
            counted(branch.observations, "observation"),
            f"{branch.visible:,} visible",
            render.when(branch.last_at),
        )
        for branch in found
    )
    render.print_table(rows, ("cyan", "magenta", None, None, "bright_black"))


commands = [why, promote, branches]
