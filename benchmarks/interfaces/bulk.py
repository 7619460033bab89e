"""Times the commands that go through the whole store. The import is timed as it is built."""

import subprocess

from benchmarks.bench import Bench
from benchmarks.timing import BRANCHMEM, process


def reads(bench: Bench) -> None:
    _once(bench, "export")


def writes(bench: Bench) -> None:
    _once(bench, "forget", "--yes", bench.ask.id_to_forget())


def _once(bench: Bench, command: str, *arguments: object) -> None:
    options = {"cwd": bench.repository.path, "stdout": subprocess.DEVNULL}
    bench.compare({command: lambda: process(BRANCHMEM, command, *arguments, **options)}, rounds=1)
