"""The commands `import` and `export`."""

from __future__ import annotations

import io
import sys
from typing import TYPE_CHECKING

import click

from branchmem.cli import render
from branchmem.cli.options import json_option, open_memory
from branchmem.core.process import keep_collecting
from branchmem.core.text import counted, one_line

if TYPE_CHECKING:
    from branchmem.transfer.importer import ImportReport


@click.command("import")
@click.argument("file", type=click.Path(allow_dash=True, readable=False))
@click.option("--project", metavar="NAME", help="The project for lines that name none.")
@json_option
def import_(file: str, project: str | None, as_json: bool) -> None:
    """Import JSON Lines, or a claude-mem database or export.

    All of FILE is imported or none of it, and a second import adds nothing. - reads stdin.

    \b
    Examples:
      branchmem import notes.jsonl
      branchmem import ~/.claude-mem/claude-mem.db
    """
    memory = open_memory(project)
    keep_collecting()
    report = memory.import_file(file, background=True)
    if as_json:
        render.print_json(report)
    else:
        click.echo("\n".join(map(one_line, _describe(report))))


def _describe(report: ImportReport) -> list[str]:
    headline = f"Imported {counted(report.added, 'observation')}"
    if report.summaries:
        headline += f" ({report.summaries:,} of type summary)"
    if report.sessions:
        headline += f" and {counted(report.sessions, 'session')}"
    if report.already_present:
        headline += f"; {report.already_present:,} already in the store"
    lines = [f"{headline}."]
    lines += [f"{name}: {counted(added, 'observation')}" for name, added in report.projects.items()]
    if report.left_out:
        kinds = (f"{kind} ({number:,})" for kind, number in report.left_out.items())
        lines.append(f"Left out: {', '.join(kinds)}.")
    if report.waiting:
        lines.append(f"To join their checkouts when those are used: {', '.join(report.waiting)}.")
    return [*lines, *report.hints]


@click.command()
@click.option("--project", metavar="NAME", help="This project alone.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON array instead of lines.")
@click.option("--all", is_flag=True, expose_value=False, hidden=True)
def export(project: str | None, as_json: bool) -> None:
    """Print the whole store as JSON Lines, every branch included.

    Each line is an observation. `import` rebuilds the store from them, on either database.

    \b
    Example:
      branchmem export > memory.jsonl
    """
    memory = open_memory()
    if not as_json:
        memory.export(sys.stdout, project=project)
    else:
        click.echo("\n]" if memory.export(_Elements(), project=project) else "[]")


class _Elements(io.StringIO):
    """Prints each line that is written to it as the next element of an array."""

    _separator = "["

    def write(self, line: str) -> int:
        sys.stdout.write(f"{self._separator}\n{line.rstrip()}")
        self._separator = ","
        return len(line)


commands = [import_, export]
