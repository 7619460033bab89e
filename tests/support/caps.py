"""Runs the command line under the system's limits on a process."""

import subprocess
import sys

# Set in the child itself, since `preexec_fn` is unsafe beside threads.
_PROGRAM = """
import resource
for name, value in {limits!r}.items():
    resource.setrlimit(getattr(resource, "RLIMIT_" + name), (value, value))
from branchmem.cli import main
main()
"""


def run_capped(cwd, *arguments, stdin=b"", **limits):
    """`stdin` is bytes or a file, and `limits` are named as after RLIMIT_."""
    result = subprocess.run(
        [sys.executable, "-B", "-c", _PROGRAM.format(limits=limits), *map(str, arguments)],
        cwd=getattr(cwd, "path", cwd),
        capture_output=True,
        **{"input" if isinstance(stdin, bytes) else "stdin": stdin},
    )
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    assert result.returncode in (0, 1) and "Traceback" not in result.stderr, result
    return result


def refusal(result):
    """The one line of a command that failed."""
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1), result
    return result.stderr
