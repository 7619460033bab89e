"""Runs the command line as a person would: in a process of its own."""

import json
import os
import subprocess
import sys
import time

BRANCHMEM = [sys.executable, "-m", "branchmem"]


def run(cwd, *arguments, stdin=None, status=0, under=(), **env):
    """The finished process, which must have exited with `status` unless that is None."""
    result = subprocess.run(
        [*under, *BRANCHMEM, *map(str, arguments)],
        cwd=getattr(cwd, "path", cwd),
        env={**os.environ, **env},
        input=stdin or "",
        capture_output=True,
        encoding="utf-8",
    )
    assert status in (None, result.returncode), result.stdout + result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    return result


def sandboxed(cwd, *arguments, **options):
    """As `run`, where the home can be read but not written, as in a client's sandbox."""
    home = os.environ["BRANCHMEM_HOME"]
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    subprocess.run(["chmod", "-R", "a-w", home], check=True)
    try:
        return run(cwd, *arguments, under=unprivileged, **options)
    finally:
        subprocess.run(["chmod", "-R", "u+w", home], check=True)


def run_json(cwd, *arguments, **options):
    return json.loads(run(cwd, *arguments, "--json", **options).stdout)


def eventually(ask, seconds=120):
    """The first answer that is true."""
    deadline = time.monotonic() + seconds
    while not (answer := ask()):
        assert time.monotonic() < deadline, f"nothing came in {seconds} s"
        time.sleep(0.1)
    return answer
