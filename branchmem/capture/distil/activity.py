"""Tells what a turn's tool calls did, for a turn that has no answer to tell it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from branchmem.capture.privacy import WITHHELD
from branchmem.clients import PLAN, QUESTION, SUBAGENT
from branchmem.core.edits import Edit, line_hashes
from branchmem.core.text import counted, one_line

if TYPE_CHECKING:
    from branchmem.capture.spool import Event

_WIDTH = 160
# The name that a line defines, and the lines below it that are indented further.
_DEFINITION = re.compile(
    r"(?m)^(?=(?P<text>(?P<indent>[^\S\n]*)"
    r"(?:\w+ ){0,2}(?:def|class|fn|function|func(?: \(.*?\))?) (?P<name>\w{3,60}).*"
    r"(?:\n+(?P=indent)[^\S\n].*)*))"
)


def steps(calls: list[Event]) -> list[str]:
    """A line for each call that neither the files nor the facts tell of."""
    return list(dict.fromkeys(filter(None, map(_step, calls))))


def summary(modified: list[str], read: list[str], facts: list[str], calls: list[Event]) -> str:
    """A title that names the files, or else the first thing that was done."""
    if modified or (read and not facts):
        verb, paths = ("Changed", modified) if modified else ("Read", read)
        more = f" and {counted(len(paths) - 3, 'more file')}" if paths[3:] else ""
        names = [f"`{name}`" for name in dict.fromkeys(_changed_definitions(calls))][:3]
        what = f"{', '.join(names)} in " if names and modified else ""
        shown = (os.path.basename(path) if path.count("/") > 1 else path for path in paths[:3])
        return f"{verb} {what}{', '.join(shown)}{more}"
    used = (f"Used {call['tool_name']}" for call in calls)
    return one_line([*facts, *steps(calls), *used, ""][0], _WIDTH)


def _changed_definitions(calls: list[Event]) -> Iterator[str]:
    """The functions and classes that got a new line. An edit may only quote others."""
    for call in (call for call in calls if call.get("edits")):
        written = call.get("subject") or ""
        edits = [*map(Edit.from_lists, call["edits"].values())]
        for found in _DEFINITION.finditer(written):
            own = line_hashes(found["text"]) - line_hashes(written.replace(found["text"], "", 1))
            if any(own & edit.added for edit in edits):
                yield found["name"]


def _step(call: Event) -> str:
    subject, given = one_line(call.get("subject") or "", _WIDTH), call.get("tool_input")
    if call.get("read") or call.get("commits") or call.get("action") in (PLAN, QUESTION, SUBAGENT):
        return ""
    if command := call.get("command"):
        return "" if command == WITHHELD else f"Command: `{one_line(command, _WIDTH)}`"
    if call.get("edits"):
        return subject and f"Wrote in {', '.join(map(os.path.basename, call['edits']))}: {subject}"
    if not subject and given and given != WITHHELD:
        subject = given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    name = call["tool_name"]
    return f"{name}: {one_line(subject, _WIDTH)}" if subject else f"Used {name}"
