"""The commands `install`, `uninstall` and `mcp`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from branchmem.clients import NAMES
from branchmem.core.text import printable

if TYPE_CHECKING:
    from branchmem.clients.install import Outcome

_client = click.argument("client", type=click.Choice(NAMES, case_sensitive=False), required=False)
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


@click.command()
@_client
@_dry_run
def uninstall(client: str | None, dry_run: bool) -> None:
    """Remove the hooks and the MCP server, with no name from every agent. Observations stay.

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


def _report(outcome: Outcome, dry_run: bool, unchanged: str) -> None:
    lines = []
    for change in outcome.changes:
        lines.append(f"{'Would change' if dry_run else 'Changed'} {change.path}: {change.summary}")
        if dry_run:
            lines += change.differences()
    click.echo(printable("\n".join([*(lines or [unchanged]), *outcome.advice])))


commands = [install, uninstall, mcp]
