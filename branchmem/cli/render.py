"""Prints records: aligned and coloured in a terminal, and plain in a pipe."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from branchmem.core.text import counted, one_line, printable

if TYPE_CHECKING:
    from datetime import datetime

    from branchmem.core.records import Observation


def print_json(value: object) -> None:
    """All in ASCII, so that no control character in stored text reaches the terminal."""
    import json

    from branchmem.core.records import to_json

    click.echo(json.dumps(value, default=to_json, indent=2 if sys.stdout.isatty() else None))


def note(message: str) -> None:
    """A remark for the person, kept out of what a pipe receives."""
    click.secho(one_line(message), dim=True, err=True)


def agrees(question: str) -> bool:
    """The person's answer. Ctrl+C and the end of input are a no, and not an error."""
    try:
        return click.confirm(question, err=True)
    except click.Abort:
        click.echo(err=True)
        return False


def note_hidden(hidden: int, where: str, noun: str = "observation") -> None:
    them = "it" if hidden == 1 else "them"
    note(f"{counted(hidden, noun)} hidden, {where}; --all shows {them}.")


def note_hints(hints: Sequence[str]) -> bool:
    """Print the hints, and return whether there were any."""
    for hint in hints:
        note(hint)
    return bool(hints)


def print_table(rows: Iterable[Sequence[str]], colours: Sequence[str | None] = ()) -> None:
    """Columns, lined up in a terminal and separated by tabs elsewhere."""
    for line in _table_lines(rows, colours):
        click.echo(line)


def _table_lines(rows: Iterable[Sequence[str]], colours: Sequence[str | None] = ()) -> list[str]:
    table = [[one_line(cell) for cell in row] for row in rows]
    if not sys.stdout.isatty():
        return ["\t".join(row) for row in table]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)][:-1]
    styles = [*colours, *[None] * (len(widths) + 1)]
    return [
        "  ".join(
            click.style(cell.ljust(width), fg=colour)
            for cell, width, colour in zip(row, [*widths, 0], styles, strict=False)
        )
        for row in table
    ]


def observation_lines(observations: Iterable[Observation]) -> list[str]:
    """One line for each: id, time, type, branch and title."""
    rows = (
        (str(o.id), when(o.created_at), o.type, _branch_or_commit(o), f"{_marks(o)}{o.headline}")
        for o in observations
    )
    return _table_lines(rows, ("yellow", "bright_black", "magenta", "cyan"))


def print_observations(observations: Iterable[Observation]) -> None:
    if lines := observation_lines(observations):
        click.echo("\n".join(lines))


def print_in_full(o: Observation) -> None:
    click.echo(
        f"{click.style(str(o.id), fg='yellow')} {click.style(one_line(o.headline), bold=True)}"
    )
    details = {
        "subtitle": o.subtitle,
        "type": o.type,
        "created": when(o.created_at),
        "branch": o.branch,
        "commit": o.commit_sha,
        "session": o.session,
        "agent": o.agent,
        "author": o.author,
        "concepts": ", ".join(o.concepts),
        "read": ", ".join(o.files_read),
        "modified": ", ".join(o.files_modified),
        "supersedes": o.supersedes and str(o.supersedes),
        "visible" if o.visible else "hidden": o.reason,
        "stale": o.stale,
    }
    print_table(((f"{name}:", value) for name, value in details.items() if value), ["bright_black"])
    if o.narrative:
        click.echo(f"\n{printable(o.narrative)}")
    if o.facts:
        click.echo("".join(f"\n- {one_line(fact)}" for fact in o.facts))


def when(time: datetime) -> str:
    """The local date and time, to the minute."""
    from branchmem.core.records import local

    return f"{local(time):%Y-%m-%d %H:%M}"


def _branch_or_commit(observation: Observation) -> str:
    return observation.branch or (observation.commit_sha or "")[:7] or "-"


def _marks(observation: Observation) -> str:
    hidden = "[hidden] " if observation.visible is False else ""
    stale = "[stale] " if observation.stale else ""
    return hidden + stale + (f"[from {observation.teammate}] " if observation.teammate else "")
