"""The `branchmem` group: finds a command's module when it is needed, and reports errors."""

from __future__ import annotations

import errno
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from branchmem.core.errors import BranchmemError
from branchmem.core.text import one_line

# Each module has a list called `commands`. The help shows them in this order.
_MODULES = {
    "observations": ("store", "edit", "list", "show"),
    "search": ("search",),
    "recall": ("timeline", "context"),
    "forget": ("forget",),
    "visibility": ("why", "promote", "branches"),
    "status": ("status",),
    "projects": ("projects",),
    "sync": ("sync",),
    "transfer": ("import", "export"),
    "agents": ("install", "uninstall", "mcp"),
    "capture": ("backfill", "capture", "drain"),
    "serve": ("serve",),
    "db": ("db",),
}
_CURES = {
    errno.EACCES: "check its owner and permissions",
    errno.EFBIG: "write to a disk that takes larger files",
    errno.ENOSPC: "free some disk space",
    errno.EROFS: "choose a writable disk",
}


class _App(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in _MODULES.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module, names in _MODULES.items():
            if cmd_name in names:
                commands: list[click.Command] = import_module(f"branchmem.cli.{module}").commands
                return next(command for command in commands if command.name == cmd_name)
        return None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Click would look for a near miss only among the commands that are loaded."""
        try:
            return super().resolve_command(ctx, args)
        except click.NoSuchCommand as error:
            names = self.list_commands(ctx)
            raise click.NoSuchCommand(error.command_name, possibilities=names, ctx=ctx) from None

    def invoke(self, ctx: click.Context) -> Any:
        for stream in sys.stdout, sys.stderr:
            if isinstance(stream, io.TextIOWrapper):
                # A terminal has its own encoding. The program behind a pipe expects UTF-8.
                encoding = None if stream.isatty() else "utf-8"
                stream.reconfigure(encoding=encoding, errors="backslashreplace")
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
        except BranchmemError as error:
            raise click.ClickException(one_line(str(error))) from error
        except MemoryError:
            raise click.ClickException("out of memory; free some, or give less at once") from None
        except OSError as error:
            # Python would fail again, aloud, when it flushes the rest on exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if isinstance(error, BrokenPipeError):
                ctx.exit(0)
            raise click.ClickException(one_line(_describe(error))) from error
        return result


def _describe(error: OSError) -> str:
    """The cause and cure of a system failure that no deeper code had more to say about."""
    place = f"cannot use {error.filename}: " if error.filename else ""
    cure = _CURES.get(error.errno or 0)
    return f"{place}{error.strerror or error}{f'; {cure}' if cure else ''}"


@click.group(cls=_App, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="branchmem")
def app() -> None:
    """Memory for coding agents that follows git.

    A checkout recalls the observations that belong to its own history: merged work appears by
    itself, even after a squash or rebase, and a sibling branch's work stays out.

    To start, run `branchmem backfill` and `branchmem install` in your project.
    """
