"""Prints docs/cli.md from the commands' own help. `make docs` runs this."""

import click

from branchmem.cli.app import app

PREFACE = """\
# Command line

Generated from each command's `--help` by `make docs`.

Output is aligned in a terminal and tab-separated in a pipe. With `--json`, stdout holds one array
or object and nothing else; remarks go to stderr. A usage error exits with 2, any other with 1.
"""


def sections(command: click.Command, context: click.Context) -> list[str]:
    found = [f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"]
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            child = command.get_command(context, name)
            found += sections(child, click.Context(child, context, name))
    return found


root = click.Context(app, info_name="branchmem", terminal_width=96, **app.context_settings)
print(PREFACE, *sections(app, root), sep="\n", end="")
