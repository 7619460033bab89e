"""The commands `install`, `uninstall` and `mcp`."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

import click

from branchmem.cli import render
from branchmem.clients import NAMES
from branchmem.core.errors import BranchmemError
from branchmem.core.text import counted, printable

if TYPE_CHECKING:
    from branchmem.clients.install import Outcome

_client = click.argument(
    "client",
    type=click.Choice(NAMES, case_sensitive=False),
    required=False,
    metavar=f"[{'|'.join(NAMES)}]",
)
_dry_run = click.option("--dry-run", is_flag=True, help="Show the changes and make none.")


@click.command()
@_client
@_dry_run
def install(client: str | None, dry_run: bool) -> None:
    """Give a coding agent memory: add the hooks and the MCP server.

    With no name, this is done for every agent that is found on this machine.

    \b
    Example:
      branchmem install claude
    """
    from branchmem.clients.install import found_clients, install

    names = [client] if client else found_clients()
    _report(install(*names, dry_run=dry_run), dry_run, f"Already installed for {', '.join(names)}.")
    if not dry_run:
        _offer_backfill()


@click.command()
@_client
@_dry_run
def uninstall(client: str | None, dry_run: bool) -> None:
    """Remove the hooks and the MCP server from an agent, or from all.

    Observations stay.

    \b
    Example:
      branchmem uninstall claude
    """
    from branchmem.clients.install import uninstall

    outcome = uninstall(*[client] if client else NAMES, dry_run=dry_run)
    _report(outcome, dry_run, f"Not installed for {client or 'any agent'}.")


@click.command()
def mcp() -> None:
    """Serve memory to an agent over MCP, on stdin and stdout.

    \b
    Example, in the settings of a client that `install` does not know:
      {"command": "branchmem", "args": ["mcp"]}
    """
    from branchmem.mcp import serve

    serve()


def _offer_backfill() -> None:
    from branchmem.capture.backfill import count_sessions
    from branchmem.cli.capture import backfill

    try:
        number = count_sessions(os.getcwd())
    except (BranchmemError, OSError):
        return  # the hooks are installed, and `backfill` itself would say what is wrong here
    if number is None:
        click.echo("To start with a project's past sessions, run `branchmem backfill` in it.")
    elif number:
        found = f"Your agents have kept {counted(number, 'past session')} of this project."
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            click.echo(f"{found} `branchmem backfill` adds them to its memory.")
        elif render.agrees(f"{found} Add them to its memory (`branchmem backfill`)?"):
            click.get_current_context().invoke(backfill)


def _report(outcome: Outcome, dry_run: bool, unchanged: str) -> None:
    lines = []
    for change in outcome.changes:
        lines.append(f"{'Would change' if dry_run else 'Changed'} {change.path}: {change.summary}")
        if dry_run:
            lines += change.differences()
    click.echo(printable("\n".join([*(lines or [unchanged]), *outcome.advice])))


commands = [install, uninstall, mcp]
