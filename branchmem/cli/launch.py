"""Where an installed hook or MCP server starts: the command line, in the chosen home."""

import os
import sys

from branchmem import cli
from branchmem.core.settings import setting


def main() -> None:
    """Run `branchmem`. A leading `--home FOLDER` stands in for an unset BRANCHMEM_HOME."""
    if sys.argv[1:2] == ["--home"]:
        os.environ["BRANCHMEM_HOME"] = setting("HOME") or sys.argv[2]
        del sys.argv[1:3]
    # These are meant for the user's project. This process ignores them, and so must its children.
    for name in "PYTHONPATH", "PYTHONHOME":
        os.environ.pop(name, None)
    cli.main()
