"""Times calls and processes, in turns, so that a change in the machine's pace hits all alike."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

BRANCHMEM = str(Path(sys.executable).with_name("branchmem"))

# Seconds after which a call gets no more turns: once it has had three, and in any case.
_ENOUGH, _TOO_MUCH = 3.0, 6.0

# A child's peak memory counts its parent's at the fork, so the parent has to be a small one.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", time.perf_counter() - started, usage.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""
_RSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


class Sample(NamedTuple):
    ms: float
    peak_mb: float | None = None
    runs: int = 1


Call = Callable[[], Sample]


class WrongAnswerError(Exception):
    """A failure is often quick, and must not pass for a time."""


def timed(action: Callable[[], object]) -> Call:
    """`action` has to return something that is not empty."""

    def call() -> Sample:
        started = time.perf_counter()
        answer = action()
        elapsed = time.perf_counter() - started
        if not answer:
            raise WrongAnswerError(f"the answer was {answer!r}")
        return Sample(elapsed * 1000)

    return call


def process(*command, stdin="", expect="", stdout=subprocess.PIPE, **options) -> Sample:
    """Run a command, whose output has to contain `expect`."""
    done = subprocess.run(
        [sys.executable, "-ISc", _LAUNCHER, *map(str, command)],
        input=stdin,
        stdout=stdout,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        **options,
    )
    if done.returncode or expect not in (done.stdout or ""):
        raise WrongAnswerError(f"{(done.stdout or '')[:200]} {done.stderr[-300:]}")
    seconds, peak = done.stderr.split()[-2:]
    return Sample(float(seconds) * 1000, int(peak) / _RSS_PER_MB)


class Floor(NamedTuple):
    """The least that any program would have to do."""

    name: str
    call: Call


def importing(modules: str) -> Floor:
    return Floor(f"import {modules}", lambda: process(sys.executable, "-c", f"import {modules}"))


def race(turns: list[Call], rounds: int) -> dict[Call, Sample | Exception]:
    """The median of each call, or its failure. A call may stand in `turns` more than once."""
    samples: dict[Call, list[Sample]] = {call: [] for call in turns}
    failures: dict[Call, Exception] = {}
    for call in turns * rounds:
        limit = _ENOUGH if len(samples[call]) >= 3 else _TOO_MUCH
        spent = sum(sample.ms for sample in samples[call]) / 1000
        if call in failures or spent > limit * turns.count(call):
            continue
        try:
            samples[call].append(call())
        except Exception as error:
            failures[call] = error
    return {call: failures.get(call) or median(taken) for call, taken in samples.items()}


def median(samples: list[Sample]) -> Sample:
    peak = max((sample.peak_mb for sample in samples if sample.peak_mb), default=None)
    return Sample(statistics.median(sample.ms for sample in samples), peak, len(samples))


def peak_of(pid: int) -> float | None:
    """A running process's peak memory so far, in MB, where the system tells."""
    status = Path(f"/proc/{pid}/status")
    if not status.exists():
        return None
    return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024


def wait_for(condition: Callable[[], object], seconds: float = 60) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {seconds} s")
        time.sleep(0.02)
    return True
