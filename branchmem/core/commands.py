"""Recognises the lines of a command's output that are worth keeping: tallies and errors.

This is on the capture hook's path, so a pattern is compiled only once a line may need it.
"""

from __future__ import annotations

import re

from branchmem.core.text import one_line

_WIDTH = 200
_LINES = 12

# The label that a task runner or a container puts before each line, and colours.
_DECORATION = r"\x1b\[[0-9;]*[A-Za-z]|(?m:^(?:\[[a-z][\w:.-]{0,40}\] |[\w-]{1,40} +\| ))"
_TALLY_WORDS = ("pass", "fail", "ok", "error", "issue", "problem", "succe")
_TALLY = (
    r"(?:(?:tests?|test (?:files|suites|result)|found|summary)\b[\w.: ]{0,12}?|\W{1,3})?"
    r"[0-9]+ (?:(?:tests?|\w+,) (?:[0-9]+ )?){0,3}(?:pass|fail|error|issue|problem)"
    r"|tests run: [0-9]|# (?:pass|fail) [0-9]|(?:ok|fail)(?:$|\t|  | \()|pass$|failed \("
    r"|all (?:checks|tests) passed|success: no issues|build (?:success|fail)"
)
_BAD_TALLY = (
    r"(?<![\w.])[1-9][0-9]* (?:tests? )?(?:fail|error|issue)"
    r"|(?:failures|errors|failed): [1-9]|^# fail [1-9]|^(?:build )?fail"
)
_ERROR_WORDS = ("error", "fail", "fatal", "panic", "not", "no ", "denied", "conflict", "e  ")
# Lines that say why a command failed, the most telling first.
_ERRORS = (
    r"(?:E +)?[\w.]{0,80}(?:Error|Exception)\b.{0,20}?: (?!new )\S|E  +\S|panic: ",
    r"\S{1,200}\.\w{1,5}(?::[0-9]+:[0-9]+:? |\([0-9,]+\): |:[0-9]+: (?:fatal )?error)(?!: #)"
    r"|[0-9]+:[0-9]+ +error +\S",
    r"(?i:(?:[\w./-]{1,40}:? ){0,2}(?:error|fatal)(?:\[\w+\]| [\w ()]{1,20})?: +\S)|CONFLICT \(",
    r"(?i).{0,200}(?:command not found|no such file|permission denied|not permitted"
    r"|connection refused|timed out|cannot find|could not (?:find|resolve|connect)"
    r"|nothing (?:added )?to commit|no changes added)",
    r"\S{1,200}_test\.go:[0-9]+: \S|Received: |npm (?:ERR!|error) |make\S{0,9} \*\*\* |ERROR ",
)
_FAILING_TEST = (
    r"(?:--- FAIL:|FAIL:?|FAILED|ERROR:|\(fail\)) +"
    r"((?<=\) )[^\[]*[^\[ ]|\S*(?i:test|spec)\S*)(?!.*\t)"
)
# What git and the code hosts print for a new commit or pull request.
_RECEIPT = (
    r"\[(?:detached HEAD|\S+)(?: \(root-commit\))? [0-9a-f]{7,64}\] "
    r"|https://[\w./-]+/(?:pull|merge_requests)/[0-9]+$"
)
_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*"|\$\([^()]*\)"""
# Filters at the end of a pipeline, and errors sent elsewhere. Neither changes what is run.
# The count is bounded so that a long pipeline takes linear time.
_FILTERS = (
    rf" ?(?<!\|)(?:\| ?(?:tail|head|grep|rg|tee|cat)\b(?:{_QUOTED}|2>&1|[^|;&<>()'\"\n])*?){{1,5}}"
    r"(?= ?(?:;|&&|\|\||\n|$))| 2>&1| 2>/dev/null"
)
_CD = r"""cd +("[^"]*"|'[^']*'|[^\s;&|]+) *(?:&&|;|\n)\s*"""


def essence(command: str, top: str = "") -> str:
    """A command as it is typed in the folder `top`, without the filters on its output."""
    command = command.strip()
    if cd := re.match(_CD, command):
        command, folder = command[cd.end() :], cd[1]
        if top:
            folder = re.sub(rf"""^(['"]?){re.escape(top)}/""", r"\1", folder)
        is_needed = folder.strip("'\"") not in (top, "", ".")
        command = f"cd {folder} && {command}" if is_needed else command
    command = re.sub(rf"({_QUOTED})|(?:[ \t]|\\\n)+", lambda found: found[1] or " ", command)
    return re.sub(rf"({_QUOTED})|{_FILTERS}", r"\1", command)


def without_cd(command: str) -> str:
    """A command without the `cd` that it begins with."""
    return re.sub(f"^{_CD}", "", command)


def telling_lines(output: str, *, failed: bool = False) -> str:
    """The tallies, errors and receipts in an output, in their order. Any other line is dropped."""
    lowered, lines = output.lower(), _lines(output)
    kept: set[str] = set()
    if any(map(lowered.__contains__, _TALLY_WORDS)):
        found = tallies(output)
        kept.update(found[-3:], [*filter(counts_failures, found)][-3:])
    if failed or any(map(lowered.__contains__, _ERROR_WORDS)):
        for pattern in (*_ERRORS, _FAILING_TEST):
            found = _matching(pattern, lines)
            kept.update(found[:2], found[-1:])
    if "] " in output or "https://" in output:
        kept.update(_matching(_RECEIPT, lines)[:_LINES])
    # The dots show that the output went on, so that a logged error is not taken for its end.
    ending = ["…"] if kept and lines[-1] not in kept else []
    return "\n".join(
        [*reversed(dict.fromkeys(filter(kept.__contains__, reversed(lines)))), *ending]
    )


def tallies(output: str) -> list[str]:
    """The lines that count tests or problems, or give a test runner's verdict."""
    return [line for line in _lines(output) if re.match(_TALLY, line.lower())]


def counts_failures(tally: str) -> bool:
    """Whether a tally is that of a failed run."""
    return bool(re.search(_BAD_TALLY, tally.lower()))


def ends_in_error(output: str) -> bool:
    """Whether the last line of an output is an error."""
    return any(_matching(pattern, _lines(output)[-1:]) for pattern in _ERRORS)


def error_line(output: str) -> str:
    """The line that best says why a command failed, after a failing test's name. May be empty."""
    lines = _lines(output)
    errors = (line for pattern in _ERRORS for line in _matching(pattern, lines))
    error, tally = next(errors, ""), next(filter(counts_failures, reversed(tallies(output))), "")
    # Tests that pass log errors too, so of several none is known to be the cause.
    logged = {line for pattern in (_ERRORS[0], _ERRORS[2]) for line in _matching(pattern, lines)}
    if "fail" in tally and len(logged) > 1 and error in logged and not error.startswith("E "):
        error = ""
    error = error or ("" if _failing_test(output) else tally)
    error = re.sub("^E +", "", error)
    if (test := _failing_test(output)) not in error:
        # Go's tests log alike whether they pass or fail, so the line may be another test's.
        is_its_own = error and ("--- FAIL" not in output or error.startswith("panic"))
        error = f"{test}: {error}" if is_its_own else test
    return one_line(error, _WIDTH)


def _failing_test(output: str) -> str:
    """The name of the first test that an output says has failed. May be empty."""
    found = (re.match(_FAILING_TEST, line) for line in _lines(output))
    return next((match[1] for match in found if match), "")


def _matching(pattern: str, lines: list[str]) -> list[str]:
    return list(filter(re.compile(pattern).match, lines))


def _lines(output: str) -> list[str]:
    if "\x1b" in output or "] " in output or " | " in output:
        output = re.sub(_DECORATION, "", output)
    lines = (line.strip(" =\t") for line in output.replace("\r", "\n").split("\n"))
    return [line for line in lines if line]
