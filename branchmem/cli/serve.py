"""The command `serve`."""

from __future__ import annotations

from importlib.util import find_spec

import click

from branchmem.cli.options import open_memory, project_option
from branchmem.core.errors import InputError

_EXTRA = ("fastapi", "uvicorn")


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=37710,
    show_default=True,
    metavar="N",
    help="The port on 127.0.0.1. With 0, any free one.",
)
@project_option
def serve(port: int, project: str | None) -> None:
    """Run the viewer and the HTTP API.

    It prints a link that opens the viewer and logs the browser in. Ctrl+C stops it once the work
    under way is done, and a second Ctrl+C at once.

    \b
    Example:
      branchmem serve --port 8400
    """
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        raise InputError(
            f"serving needs {' and '.join(missing)}; reinstall branchmem with its `serve` extra, "
            'as in `pipx install --force ".[serve]"` in its clone'
        )

    from branchmem.web.server import run

    run(open_memory(project), port, click.echo)


commands = [serve]
