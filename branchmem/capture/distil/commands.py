"""Reads what became of shell commands: which failed, which then passed, what they committed."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from branchmem.capture.privacy import WITHHELD
from branchmem.capture.shell import Script
from branchmem.core.text import one_line

if TYPE_CHECKING:
    from branchmem.capture.spool import Event

# Programs that look around or shuffle files. That they ran tells the next agent nothing.
_ROUTINE = {
    *("cat", "head", "tail", "nl", "less", "bat", "sed", "awk", "grep", "rg", "find", "fd", "ls"),
    *("tree", "wc", "pwd", "cd", "which", "file", "stat", "sort", "uniq", "cut", "diff", "echo"),
    *("printf", "mkdir", "touch", "rm", "mv", "cp", "sleep", "true", "git", WITHHELD),
}
# Codex gives no exit status, and a pipe hides it from the others.
_FAILED = re.compile(
    r"^(?:Exit [Cc]ode:? [1-9]|FAIL|--- FAIL|ERROR:|error(?:\[\w+\])?:|fatal:|panic:|Traceback \("
    r"|npm (?:ERR!|error)|make.{0,9} \*\*\*|BUILD FAIL|\w*Error: )"
    r"|\b[1-9]\d{0,5} (?:failed|failing)\b|\bFound [1-9]\d{0,5} errors?\b"
    r"|: error\b|: command not found",
    re.M,
)
_PASSED = re.compile(r"^OK\b|^(?![^\n]*(?:[1-9] failed|[1-9] error))[^\n]{0,80}\b\d+ passed", re.M)
_TALLY = re.compile(r"\b\d+ (?:passed|passing|failed|failing)\b")
# Lines that say why, from the most telling down.
_CAUSES = (
    re.compile(r"^(?:E +)?[\w.]{0,80}(?:Error|Exception)\b.{0,20}?: \S"),
    re.compile(r"^E  +\S|\berror(?:\[\w+\]| \w+)?: |^(?:fatal|panic): "),
    re.compile(r"^\S{1,200}_test\.go:\d+: |^Received: "),
    re.compile(r"(?i)fail|error|not found|no such|denied|cannot"),
)
_FAILING_TEST = re.compile(r"^(?: ?FAIL:?|FAILED|ERROR:|--- FAIL:) +(\S*(?i:test)\S*)", re.M)
_FRAMING = re.compile(r"</?untrusted_context>|Process Group PGID|Exit [Cc]ode|\(empty\)|[\W_]*$")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


@dataclass
class Run:
    """One command, over all the times that a turn ran it."""

    command: str
    # Why it first failed, if it ever did, and how it last ended.
    cause: str | None = None
    failing: bool = False
    result: str = ""
    fresh: bool = False

    @property
    def mended(self) -> bool:
        return self.cause is not None and not self.failing

    def __str__(self) -> str:
        command = f"`{one_line(self.command, 160)}`"
        if self.mended:
            return f"{command} failed{_aside(self.cause)}, then passed"
        if self.failing:
            return f"{command} failed{_aside(self.result)}"
        return f"Ran {command}{_aside(self.result)}"


def is_routine(event: Event) -> bool:
    commands = Script(event["command"]).commands
    return all(os.path.basename(words[0]) in _ROUTINE for words in commands)


def runs_of(events: list[Event]) -> list[Run]:
    """The commands worth telling of: those that were mended, that still fail, then the rest."""
    runs: dict[str, Run] = {}
    for event in events:
        if not event.get("command") or is_routine(event):
            continue
        command, output = _essence(event["command"]), _output_of(event)
        run = runs.setdefault(command, Run(command))
        run.fresh = not event.get("stored")
        run.failing = bool(
            event.get("failed") or (_FAILED.search(output) and not _PASSED.search(output[-400:]))
        )
        run.result = _cause(output) if run.failing else outcome(output)
        if run.failing and run.cause is None:
            run.cause = run.result
    fresh = (run for run in runs.values() if run.fresh)
    return sorted(fresh, key=lambda run: (not run.mended, not run.failing))


def outcome(output: str) -> str:
    """The line that sums an output up: a count of tests near its end, or else its last."""
    ending = _lines(output)[:-6:-1]
    return next((line for line in ending if _TALLY.search(line)), ending[0] if ending else "")


def _essence(command: str) -> str:
    """The same command is run again with more or less of its output cut away."""
    command = re.sub(r"^cd \S+ && ", "", " ".join(command.split()))
    return re.split(r" 2>&1| \| (?:tail|head|grep|tee|cat)\b", command)[0]


def _output_of(event: Event) -> str:
    return _COLOUR.sub("", event.get("tool_response") or "").replace("\nOutput: ", "\n", 1)


def _lines(output: str) -> list[str]:
    lines = (line.strip(" =\r\t") for line in output.split("\n"))
    return [line for line in lines if not _FRAMING.match(line) and line != WITHHELD]


def _cause(output: str) -> str:
    lines = _lines(output)
    found = (line for pattern in _CAUSES for line in lines if pattern.search(line))
    cause = re.sub("^E +", "", next(found, None) or outcome(output))
    test = _FAILING_TEST.search(output)
    return f"{test[1]}: {cause}" if test and test[1] not in cause else cause


def _aside(text: str | None) -> str:
    return f" ({one_line(text, 200)})" if text else ""
