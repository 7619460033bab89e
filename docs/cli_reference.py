"""Prints docs/cli.md from the commands' own help. `make docs` runs this."""

from collections.abc import Iterator
from inspect import cleandoc

import click

from branchmem.cli import options
from branchmem.cli.app import app

PREFACE = """\
# Command line

Generated from each command's `--help` by `make docs`.

Output is aligned in a terminal, and tab-separated UTF-8 in a pipe. With `--json`, stdout holds one
array or object and nothing else; remarks go to stderr. Usage errors exit with 2, others with 1.
"""


def records(command: click.Command, context: click.Context) -> list[tuple[str, str]]:
    """The name and help of each option."""
    found = (it.get_help_record(context) for it in command.params if isinstance(it, click.Option))
    return list(filter(None, found))


def block(text: str, rows: list[tuple[str, str]]) -> str:
    formatter = click.HelpFormatter(width=96)
    if rows:
        formatter.write_dl(rows)
    body = "\n\n".join(filter(None, [text.strip(), formatter.getvalue().rstrip()]))
    return f"```text\n{body}\n```\n"


def sections(command: click.Command, context: click.Context) -> Iterator[str]:
    """A section for each command that does something, with the shared options by name alone."""
    if not isinstance(command, click.Group) or command.invoke_without_command:
        rows = records(command, context)
        has_filters = set(FILTERS) <= set(rows)
        shared = [row for row in rows if row in COMMON or (has_filters and row in FILTERS)]
        names = [f"`{row[0].split()[0]}`" for row in shared if row in COMMON]
        also = ", ".join(["the filters"] * has_filters + names)
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)[1:]])
        text = cleandoc(command.help or "").replace("\b\n", "")
        yield f"## {usage}\n\n{block(text, [row for row in rows if row not in shared])}"
        if also:
            yield f"Also takes {also}.\n"
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        child = command.get_command(context, name)
        yield from sections(child, click.Context(child, context, name))


root = click.Context(app, info_name="branchmem")
FILTERS, COMMON = (
    records(click.command()(group(lambda: None)), root)
    for group in (options.filter_options, options.reading_options)
)
shared = f"## Shared options\n\n{block('', COMMON)}\nThe filters, which can be repeated:\n"
print(PREFACE, shared, block("", FILTERS), *sections(app, root), sep="\n", end="")
