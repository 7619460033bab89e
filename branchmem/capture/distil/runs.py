"""Reads what became of a turn's commands. Where the record leaves that open, nothing is said."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from branchmem.capture.events import output_of, top_of
from branchmem.capture.privacy import WITHHELD
from branchmem.capture.shell import Script, program_of
from branchmem.clients import BACKGROUND, FAILED, REJECTED, SUCCEEDED
from branchmem.core import commands
from branchmem.core.parts import OPENED, Failure
from branchmem.core.text import one_line

if TYPE_CHECKING:
    from branchmem.capture.spool import Event

# Programs that look around or shuffle files. That they ran tells the next agent nothing.
_ROUTINE = {
    *("cat", "head", "tail", "nl", "less", "bat", "sed", "awk", "grep", "rg", "find", "fd", "ls"),
    *("tree", "wc", "pwd", "cd", "which", "file", "stat", "sort", "uniq", "cut", "diff", "echo"),
    *("printf", "mkdir", "touch", "rm", "mv", "cp", "sleep", "true", "jq", "xargs", WITHHELD),
    *("git", "gh", "glab", "jj"),
}
_LONGEST = 160  # characters of a command that is told. A part of a chain would take the blame.
_MOST = 4  # failures, and other runs
_CHECK = re.compile(r"test|spec\b|jest|lint|check|build|\b(?:vet|tsc|mypy|ruff|clippy|tox|ci)\b")
_STYLE = re.compile(r"lint|fmt|format|prettier|ruff|clippy|\bvet\b")
# An error in how a command was called, which another command may avoid.
_MISUSE = re.compile(
    r"(?i)not found|no such|unrecogni[sz]ed|unknown|no module named|missing script"
)


@dataclass(frozen=True)
class Run:
    """One run of a command."""

    command: str
    # None where neither the exit status nor the output says.
    passed: bool | None
    # Why it failed, or else its tally.
    detail: str
    # How many of the turn's calls had edited files by its start.
    edits: int


def is_routine(event: Event) -> bool:
    """True if a call's command only looks around, moves files or works git."""
    return all(program_of(words) in _ROUTINE for words in Script(event["command"]).commands)


def runs_of(events: Sequence[Event]) -> list[Run]:
    """The commands that came to an end and are worth telling of, in their order."""
    runs, edits = [], 0
    for event in events:
        has_ended = event.get("status") not in (BACKGROUND, REJECTED) and not event.get("stored")
        if event.get("command") and has_ended and not is_routine(event):
            command = commands.essence(event["command"], top_of(event))
            if len(command) <= _LONGEST and not re.search(r"<<|[`\n]", command):
                runs.append(Run(command, *_outcome(event), edits))
        edits += bool(event.get("edits"))
    return runs


def failures_in(runs: Sequence[Run], edits: int) -> list[Failure]:
    """The commands that were mended, and those that still failed after the last of `edits`."""
    failures: dict[str, Failure] = {}
    for at, run in enumerate(runs):
        is_new = run.passed is False and run.command not in failures
        if is_new and (failure := _fate(run, runs[at + 1 :], edits)):
            failures[run.command] = failure
    ranked = sorted(failures.values(), key=lambda each: (bool(each.then), not each.cure))
    return ranked[:_MOST]


def results_in(runs: Sequence[Run], edits: int) -> list[str]:
    """A fact for each command that never failed. A check counts only after the last of `edits`."""
    failed = {run.command for run in runs if run.passed is False}
    last = {run.command: run for run in runs if run.command not in failed}
    current = [run for run in last.values() if run.edits == edits or not _is_check(run)]
    told = sorted(current, key=_is_check)[-_MOST:]
    return [
        f"Ran `{run.command}`" + (f" ({run.detail})" if run.detail else "")
        for run in current
        if run in told
    ]


def mends_a_bug(runs: Sequence[Run]) -> bool:
    """True if a command failed before any edit and passed after one. A linter finds no bugs."""
    passed = {run.command for run in runs if run.passed and run.edits}
    broken = (run.command for run in runs if run.passed is False and not run.edits)
    return any(command in passed and not _STYLE.search(command) for command in broken)


def pull_requests_in(events: Sequence[Event]) -> Iterator[str]:
    """A fact for each pull request that was opened."""
    for event in events:
        opens = re.search(r"\b(?:pr|mr) create\b", event.get("command", ""))
        output = event.get("tool_response") or ""
        found = re.search(r"(?m)^https://\S+/(?:pull|merge_requests)/(\d+)$", output)
        if opens and found and event.get("status") != FAILED:
            title = re.search(r"""(?:--title|-t)[ =](["'])(.+?)(?<!\\)\1""", event["command"])
            subject = ": " + title[2].replace("\\", "") if title else ""
            yield f"{OPENED} #{found[1]}{subject}"


def _outcome(event: Event) -> tuple[bool | None, str]:
    """Whether a command passed, and the line that says so or why not."""
    output, status = output_of(event), event.get("status")
    # After a pipe or a semicolon, the exit status is that of the last command alone.
    unquoted = re.sub(r"""'[^']*'|"[^"]*\"""", "", event["command"].replace("\\\n", "").strip())
    is_own = not re.search(r"[|;\n]|(?<![&>])&(?![&>])", unquoted)
    tallies = commands.tallies(output)
    is_bad = any(map(commands.counts_failures, tallies))
    # Go's "ok" is one package's and not the run's, and "0 fail" stands beside the real count.
    counts = [each for each in tallies if not each.startswith(("ok", "0 fail"))]
    tally = one_line("".join(counts[-1:]), 100)
    if is_own and status == SUCCEEDED:
        return True, "" if is_bad else tally
    error = commands.error_line(output)
    if is_bad or (status == FAILED and (is_own or error)):
        return False, error
    if status is None and not tallies and commands.ends_in_error(output):
        return False, error
    # A filter may have left the failures out, and in a chain the tally may be an earlier command's.
    is_whole = not re.search(r"&&|grep|rg|head|;", commands.without_cd(unquoted))
    return (True, tally) if tallies and is_whole and not error and status != FAILED else (None, "")


def _fate(run: Run, later: Sequence[Run], edits: int) -> Failure | None:
    """What came of a failed run, or None if that is not known."""
    failure = Failure(run.command, run.detail)
    again = [at for at, each in enumerate(later) if each.command == run.command]
    if again and later[again[-1]].passed:
        passing = next(at for at in again if later[at].passed)
        between = [each for each in later[:passing] if each.passed is not False]
        is_cure = len(between) == 1 and later[passing].edits == run.edits
        if is_cure and between[0].command != run.command and not _is_check(between[0]):
            return replace(failure, then=f"passed after `{between[0].command}`")
        return replace(failure, then="passed")
    if not again and later and _stands_in(later[0], run):
        return replace(failure, then=f"`{later[0].command}` worked")
    last, since = (later[again[-1]], later[again[-1] + 1 :]) if again else (run, later)
    # Another command may have mended it, or run the same tests. A linter mends only lint.
    others = (each.command for each in since if each.passed is not False)
    is_open = any(_STYLE.search(run.command) or not _STYLE.search(each) for each in others)
    if is_open or last.edits < edits or last.passed is None:
        return None
    return Failure(last.command, last.detail)


def _stands_in(other: Run, failed: Run) -> bool:
    """True if `other` is the failed command, called in another way that worked."""
    ours, theirs = set(failed.command.split()), set(other.command.split())
    is_alike = ours <= theirs or 2 * len(ours & theirs) >= max(len(ours), len(theirs))
    is_misuse = bool(_MISUSE.search(failed.detail))
    return bool(other.passed) and other.edits == failed.edits and is_alike and is_misuse


def _is_check(run: Run) -> bool:
    return bool(_CHECK.search(run.command))
