"""Runs the command line as a person would: in a process of its own."""

import json
import os
import subprocess
import sys

BRANCHMEM = [sys.executable, "-m", "branchmem"]


def run(cwd, *arguments, stdin=None, status=0, **env):
    """The finished process, which must have exited with `status` unless that is None."""
    result = subprocess.run(
        [*BRANCHMEM, *map(str, arguments)],
        cwd=getattr(cwd, "path", cwd),
        env={**os.environ, **env},
        input=stdin or "",
        capture_output=True,
        encoding="utf-8",
    )
    assert status in (None, result.returncode), result.stdout + result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    return result


def run_json(cwd, *arguments, **options):
    return json.loads(run(cwd, *arguments, "--json", **options).stdout)
