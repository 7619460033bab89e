"""Prints docs/cli.md from the commands' own help. `make docs` runs this."""

import click

from branchmem.cli.app import app

PAGE = """\
# Commands

`branchmem COMMAND --help` gives a command's options and an example.
`make docs` generates this page.

```text
{commands}```

Output is aligned in a terminal, and tab-separated UTF-8 in a pipe. With `--json`, stdout holds one
array or object, and remarks go to stderr. Times are local, except in JSON, where they are UTC.
Usage errors exit with 2, and other errors with 1.

For completion, put `eval "$(_BRANCHMEM_COMPLETE=bash_source branchmem)"` (or `zsh_source`) in your
shell's start file.
"""

context = click.Context(app)
formatter = click.HelpFormatter(width=96)
formatter.write_dl(
    (name, app.get_command(context, name).get_short_help_str(80))
    for name in app.list_commands(context)
)
print(PAGE.format(commands=formatter.getvalue()), end="")
