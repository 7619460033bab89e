"""The commands `backfill`, `capture` and `drain`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from branchmem.cli import render
from branchmem.cli.options import json_option, open_memory, project_option
from branchmem.clients import WITH_TRANSCRIPTS
from branchmem.core.errors import StoreError
from branchmem.core.settings import home
from branchmem.core.text import counted, one_line

if TYPE_CHECKING:
    from branchmem.capture.backfill import Backfilled

_FAILURES_SHOWN = 5


@click.command()
@click.argument(
    "clients",
    nargs=-1,
    type=click.Choice(WITH_TRANSCRIPTS, case_sensitive=False),
    metavar=f"[{'|'.join(WITH_TRANSCRIPTS)}]...",
)
@click.option("--since", metavar="WHEN", help="From a date, a time or an age such as 30d.")
@click.option("--dry-run", is_flag=True, help="Say what would be stored, and store nothing.")
@project_option
@json_option
def backfill(
    clients: tuple[str, ...], since: str | None, dry_run: bool, project: str | None, as_json: bool
) -> None:
    """Store past sessions, from your agents' transcripts.

    This project's are read, of every agent unless you name one. Each turn shows where its work is
    now. A second run adds only what is new.

    \b
    Example:
      branchmem backfill claude --since 90d
    """
    from branchmem.core.process import keep_collecting

    memory = open_memory(project)
    keep_collecting()
    report = memory.backfill(*clients, since=since, dry_run=dry_run)
    if as_json:
        render.print_json(report)
    else:
        click.echo("\n".join(map(one_line, _describe(report, dry_run))))


def _describe(report: Backfilled, dry_run: bool) -> list[str]:
    def listed(opening: str, parts: list[tuple[int, str, str]]) -> list[str]:
        words = [
            f"{counted(number, noun)} {rest}".strip() for number, noun, rest in parts if number
        ]
        return [f"{opening}: {', '.join(words)}."] if words else []

    sessions = ", ".join(f"{name} {number:,}" for name, number in report.sessions.items())
    lines = [
        f"{'Would store' if dry_run else 'Stored'} {counted(report.observations, 'observation')} "
        f"from {counted(sum(report.sessions.values()), 'session')} ({sessions})."
        if sessions
        else f"Found no past sessions of {report.project}."
    ]
    hidden = [
        (report.never_committed, "edit", "that no commit holds"),
        (report.branch_lost, "finding", "whose branch left no trace"),
    ]
    left_out = [
        (report.known, "turn", "stored or forgotten before"),
        (report.excluded, "turn", "of sessions that were not to be kept"),
        (report.under_way, "turn", "still under way"),
        (report.idle, "turn", "with nothing new to tell"),
        (report.damaged_lines, "damaged line", ""),
    ]
    lines += listed("Hidden", hidden) + listed("Left out", left_out)
    if report.rules:
        lines.append(
            f"{counted(report.rules, 'rule')} in your own words will be told in every session; "
            "`branchmem list --type rule` shows them, and `forget` undoes one."
        )
    lines += [f"Failed: {failure}" for failure in report.failures[:_FAILURES_SHOWN]]
    if more := report.failures[_FAILURES_SHOWN:]:
        lines.append(f"--json lists {counted(len(more), 'more failure')}.")
    return lines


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
@json_option
def drain(unfinished: bool, retry: bool, adopt: bool, as_json: bool) -> None:
    """Store the turns that agents have finished.

    This happens by itself when a turn ends, and before any read.

    \b
    Example:
      branchmem drain --unfinished
    """
    from branchmem.memory import Memory

    with Memory.open(cwd=home()) as memory:
        result = memory.drain(unfinished=unfinished, retry=retry, adopt=adopt)
    if as_json:
        render.print_json(result)
    else:
        turns, stored = counted(result.turns, "turn"), counted(result.observations, "observation")
        click.echo(f"Drained {turns} into {stored}.")
    if result.set_aside:
        render.note(f"{counted(result.set_aside, 'file')} set aside; `branchmem status` says why.")
    if result.problem:
        raise StoreError(f"some turns are still waiting: {result.problem}")


commands = [backfill, capture, drain]
