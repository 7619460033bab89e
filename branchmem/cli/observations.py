"""The commands `store`, `edit`, `list` and `show`."""

from __future__ import annotations

import os
import stat
import sys
from typing import TYPE_CHECKING, Any

import click

from branchmem.cli import render
from branchmem.cli.options import (
    FILE,
    ID,
    filter_options,
    json_option,
    limit_option,
    open_memory,
    project_option,
    reading_options,
    whole_reading_options,
)

if TYPE_CHECKING:
    from branchmem.core.records import Observation


@click.command()
@click.argument("title")
@click.option("--narrative", metavar="TEXT", help="The details. Piped input, or -, reads stdin.")
@click.option("--type", metavar="TYPE", help="Such as decision or rule.  [default: finding]")
@click.option("--subtitle", metavar="TEXT", help="A second line.")
@click.option("--fact", "facts", multiple=True, metavar="TEXT", help="A fact that stands alone.")
@click.option("--concept", "concepts", multiple=True, metavar="WORD", help="A tag.")
@click.option("--read", "files_read", multiple=True, type=FILE, help="A file that was read.")
@click.option(
    "--modified", "files_modified", multiple=True, type=FILE, help="A file that was changed."
)
@click.option("--session", metavar="NAME", help="The session that it is part of.")
@click.option("--agent", metavar="NAME", help="The agent that made it.")
@click.option("--supersedes", type=ID, metavar="ID", help="Hide ID wherever this one shows.")
@click.option("--commit", metavar="REV", help="Show it from this commit on.")
@click.option("--everywhere", is_flag=True, help="Show it on every branch.")
@project_option
@json_option
def store(narrative: str | None, project: str | None, as_json: bool, **fields: Any) -> None:
    """Store an observation with this branch and commit.

    A rule holds on every branch. With --supersedes, the type and files are the old one's unless
    you give others. --fact, --concept, --read and --modified can be repeated.

    \b
    Example:
      branchmem store "Totals are whole cents" --type decision --read cart.py
    """
    if fields["commit"] is not None and fields["everywhere"]:
        raise click.UsageError("--commit and --everywhere exclude each other; choose one")
    memory = open_memory(project)
    if narrative == "-" or (narrative is None and _input_is_waiting()):
        narrative = _read_input()
    _print_one(memory.store(narrative=narrative, **fields), as_json)


@click.command()
@click.argument("id", type=ID)
@click.option("--title", metavar="TEXT", help="The new title.")
@click.option("--narrative", metavar="TEXT", help="The new details. - reads stdin.")
@click.option("--type", metavar="TYPE", help="The new type, such as rule or finding.")
@project_option
@json_option
def edit(id: int, project: str | None, as_json: bool, **changes: Any) -> None:
    """Change an observation's words or type.

    It changes on every branch. For what is true only from this branch on, use `store
    --supersedes`. A teammate's observation is not changed: your correction supersedes it.

    \b
    Example:
      branchmem edit 12 --title "Never edit the lock file by hand" --type rule
    """
    if all(value is None for value in changes.values()):
        raise click.UsageError("say what to change: --title, --narrative or --type")
    if changes["narrative"] == "-":
        changes["narrative"] = _read_input()
    edited = open_memory(project).edit(id, **changes)
    _print_one(edited, as_json)
    if edited.id != id:
        render.note(
            f"Observation {id} is a teammate's, so it was not changed. "
            f"Your correction, {edited.id}, supersedes it."
        )


def _print_one(observation: Observation, as_json: bool) -> None:
    if as_json:
        render.print_json(observation)
    else:
        render.print_observations([observation])


def _input_is_waiting() -> bool:
    """True if stdin is a fresh file, or a pipe that has something in it."""
    # A pipe that a parent merely left open must not hang us, nor a loop's file be used up.
    if sys.stdin is None or sys.stdin.isatty():
        return False
    mode = os.fstat(0).st_mode
    if stat.S_ISREG(mode):
        return os.lseek(0, 0, os.SEEK_CUR) == 0
    if not stat.S_ISFIFO(mode) or sys.platform == "win32":
        return stat.S_ISFIFO(mode)

    from select import select

    if select([0], [], [], 0.02)[0]:
        return True
    render.note(
        "Nothing has come on stdin, so there is no narrative; `--narrative -` waits for it."
    )
    return False


def _read_input() -> str:
    from branchmem.core.drafts import MAX_TEXT

    try:
        with open(0, encoding="utf-8-sig", closefd=False) as stdin:
            return stdin.read(MAX_TEXT + 1)
    except UnicodeDecodeError:
        raise click.ClickException(
            "the narrative on stdin is not UTF-8; save it as UTF-8"
        ) from None


@click.command("list")
@limit_option(20)
@filter_options
@reading_options
def list_(limit: int, project: str | None, as_json: bool, **options: Any) -> None:
    """List this checkout's observations, newest first.

    Stale ones are marked. Filters can be repeated.

    \b
    Example:
      branchmem list --type decision --since 30d
    """
    memory = open_memory(project)
    observations = memory.list(limit, **options)
    if as_json:
        render.print_json(observations)
    else:
        render.print_observations(observations)
    hidden = 0 if options["all"] else memory.count_hidden(**options)
    if hidden:
        render.note_hidden(hidden, memory.hidden_where(**options))
    if render.note_hints(memory.hints(**options)) or observations or hidden or as_json:
        return
    if limit and any(value for name, value in options.items() if name != "all"):
        render.note("No observation matches.")
    elif limit and sys.stderr.isatty():
        render.note("No observations yet. `branchmem backfill` stores your agents' past sessions.")


@click.command()
@click.argument("ids", nargs=-1, required=True, type=ID, metavar="ID...")
@whole_reading_options
def show(ids: tuple[int, ...], project: str | None, as_json: bool) -> None:
    """Show observations in full, with the verdict on each.

    \b
    Example:
      branchmem show 12 15
    """
    observations = open_memory(project).show(*ids)
    if as_json:
        render.print_json(observations)
        return
    for number, observation in enumerate(observations):
        if number:
            click.echo()
        render.print_in_full(observation)


commands = [store, edit, list_, show]
