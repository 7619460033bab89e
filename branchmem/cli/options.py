"""The options that several commands share, and the Memory that they open."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from branchmem.memory import Memory

Command = TypeVar("Command", bound=Callable[..., Any])


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


class _Id(click.types.IntParamType):
    """An observation's id, with or without the # that a briefing puts before it."""

    name = "id"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number: Any = str(value).removeprefix("#")
        return super().convert(number, param, ctx)


ID = _Id()
FILE = click.Path(readable=False)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")
project_option = click.option("--project", metavar="NAME", help="A project other than this one.")

# `as_json`, and the keywords `at`, `all` and `project` of Memory's reads.
reading_options = _together(
    click.option("--at", metavar="REV", help="As an agent on this branch or commit would see it."),
    click.option("--all", is_flag=True, help="Include every branch of the project."),
    project_option,
    json_option,
)
# For reads that cover every branch anyway. They take --all so that scripts can always pass it.
whole_reading_options = _together(
    click.option("--all", is_flag=True, expose_value=False, hidden=True),
    project_option,
    json_option,
)
# The other keywords of Memory's reads.
filter_options = _together(
    click.option("--branch", multiple=True, metavar="NAME", help="Stored on this branch."),
    click.option(
        "--commit", multiple=True, metavar="REV", help="Stored at or landed by REV, or by '#42'."
    ),
    click.option("--type", multiple=True, metavar="TYPE", help="Of this type."),
    click.option("--file", multiple=True, type=FILE, help="On a file or folder; :LINE is ignored."),
    click.option("--session", multiple=True, metavar="NAME", help="From this session."),
    click.option("--since", metavar="WHEN", help="From a date, a time or an age such as 7d."),
    click.option("--until", metavar="WHEN", help="Up to a date, a time or an age."),
    click.option("--ancestry-only", is_flag=True, help="Judge by commit ancestry alone."),
)


def limit_option(default: int) -> Callable[[Command], Command]:
    return click.option(
        "--limit",
        "-n",
        type=click.IntRange(min=0),
        default=default,
        show_default=True,
        metavar="N",
        help="At most this many.",
    )


def open_memory(project: str | None = None) -> Memory:
    """A Memory on the current folder or on `project`, which is closed when the command ends."""
    from branchmem.memory import Memory

    memory = Memory.open(progress=_show_progress if sys.stderr.isatty() else None)
    return click.get_current_context().with_resource(memory).at(project=project)


def _show_progress(message: str) -> None:
    """One line that the next message overwrites, and an empty one erases."""
    click.echo(f"\r\x1b[K{message}", nl=False, err=True)
