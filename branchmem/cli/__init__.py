"""The command line: parse, call Memory, render."""

import gc
import sys


def main() -> None:
    """Run `branchmem`. The hook is dispatched first, since it has no time to import click."""
    # Imports make many objects and no garbage: collecting among them wastes a tenth of a run.
    gc.set_threshold(200_000)
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        from branchmem.cli.hook import run

        run(sys.argv[2:])
        return

    from branchmem.cli.app import app

    try:
        app(prog_name="branchmem")
    finally:
        gc.freeze()
