"""The command `forget`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from branchmem.cli import render
from branchmem.cli.options import ID, json_option, open_memory, project_option
from branchmem.core.text import counted, one_line

if TYPE_CHECKING:
    from branchmem.forget import Forgotten
    from branchmem.memory import Memory

_PREVIEW = 10


@click.command()
@click.argument("ids", nargs=-1, type=ID, metavar="[ID]...")
@click.option("--session", metavar="NAME", help="Those from this session.")
@click.option("--branch", metavar="NAME", help="Those stored on this branch.")
@click.option("--older-than", metavar="WHEN", help="Those before a date, or an age such as 90d.")
@click.option("--whole-project", is_flag=True, help="All that the project holds.")
@click.option("--dry-run", is_flag=True, help="Say what would be erased, and erase nothing.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@project_option
@json_option
def forget(
    ids: tuple[int, ...],
    project: str | None,
    dry_run: bool,
    yes: bool,
    as_json: bool,
    **conditions: Any,
) -> None:
    """Erase observations for good.

    They go from the store, its index, its backups and the spool, on every branch. With several
    conditions, only what meets them all is erased. --project alone means that whole project.

    \b
    Examples:
      branchmem forget 12 15
      branchmem forget --branch spike --older-than 90d --yes
    """
    if not ids and all(value in (None, False) for value in conditions.values()):
        if not project:
            raise click.UsageError(
                "say what to forget: ids, --session, --branch, --older-than or --whole-project"
            )
        conditions["whole_project"] = True
    memory = open_memory(project)
    if not (yes or dry_run):
        _confirm(memory, memory.forget(*ids, **conditions, dry_run=True))
    forgotten = memory.forget(*ids, **conditions, dry_run=dry_run)
    if as_json:
        render.print_json(forgotten)
        return
    if dry_run:
        _preview(memory, forgotten, err=False)
    events = f" and {counted(forgotten.events, 'waiting event')}" if forgotten.events else ""
    click.echo(f"{'Would erase' if dry_run else 'Erased'} {_amount(forgotten)}{events}.")
    if forgotten.retained:
        render.note(forgotten.retained)


def _confirm(memory: Memory, planned: Forgotten) -> None:
    _preview(memory, planned, err=True)
    question = f"Erase {_amount(planned)} for good?"
    if not planned.ids:
        question = "No stored observation matches. Erase any waiting events that do?"
    if not render.agrees(question):
        raise click.ClickException("nothing was erased; answer y, or pass --yes")


def _preview(memory: Memory, planned: Forgotten, *, err: bool) -> None:
    for line in render.observation_lines(memory.show(*planned.ids[-_PREVIEW:])):
        click.echo(line, err=err)
    if earlier := planned.ids[:-_PREVIEW]:
        click.echo(f"and {len(earlier):,} more", err=err)


def _amount(forgotten: Forgotten) -> str:
    return f"{counted(len(forgotten.ids), 'observation')} of {one_line(forgotten.project)}"


commands = [forget]
