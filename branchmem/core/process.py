"""Starts detached processes, and sets the garbage collector's pace in those that run long."""

from __future__ import annotations

import gc
import os
import site
import subprocess
import sys
import threading

from branchmem.core.settings import database_url, home

TYPE_CHECKING = False  # as in typing, which the capture hook has no time to import
if TYPE_CHECKING:
    from typing import IO


def detach(program: str, *arguments: str, stdin: IO[bytes] | None = None) -> None:
    """Run a line of Python so that it outlives this process and the client, and do not wait."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    process = subprocess.Popen(
        [*python(program), *arguments],
        # Windows cannot remove a worktree that is some process's folder, nor Linux unmount it.
        cwd=os.path.abspath(os.sep),
        env=os.environ | {"BRANCHMEM_HOME": home(), "BRANCHMEM_DATABASE_URL": database_url() or ""},
        stdin=stdin or subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=os.name == "posix",
        creationflags=flags,
    )
    # A server that drains lives on, and would gather a zombie for each.
    threading.Thread(target=process.wait, daemon=True).start()


def python(program: str) -> list[str]:
    """The words that run a line of Python which imports this package.

    -I keeps the working folder and PYTHONPATH, and so the user's code, off the module path.
    -c starts sooner than -m. A script that went missing would exit with 2, which blocks a prompt.
    """
    user_site = site.getusersitepackages()
    if os.path.normcase(__file__).startswith(os.path.normcase(user_site + os.sep)):
        program = f"import site; site.addsitedir({user_site!r}); {program}"
    return [sys.executable, "-I", "-c", program]


def keep_collecting() -> None:
    """Call this after the imports, for which the command line all but stops the collector.

    Every SQL statement leaves cycles behind, which would pile up with the values that they hold.
    """
    gc.freeze()
    gc.set_threshold(5_000)
