"""Finds the files, edits and command in a tool call, and leaves out what may not be kept."""

from __future__ import annotations

import os

from branchmem.capture import shell, spool
from branchmem.capture.privacy import clean_call, leads_to_secrets
from branchmem.capture.shell import Script
from branchmem.clients import CHORE, COMMAND, EDIT, FAILED, READ, REJECTED
from branchmem.core.redaction import redact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from branchmem.clients import Call, Event

    Fields = dict[str, Any]


def describe(call: Call, event: Event, cwd: str) -> Fields | None:
    """The spooled fields that tell of an event's call, or None for one that is not captured.

    Paths in `read`, `edits` and `removed` are absolute. An edit is its hashes: none if its content
    is unknown, and None if a script made it.
    """
    if call.action == CHORE:
        return None
    paths = [_resolve(cwd, path) for path in call.paths if _is_path(path)]
    commands: list[list[str]] = []
    fields: Fields = {
        "tool_name": redact(call.name)[:200],
        "action": call.action,
        "status": call.status,
        "failed": call.status == FAILED,
        "seconds": call.seconds,
    }
    if call.action == EDIT:
        edits = _edits(call, cwd, live=event.time is None)
        paths += edits
        fields["edits"] = {} if call.status in (FAILED, REJECTED) else edits
    elif call.action == READ:
        fields["read"] = [] if call.status in (FAILED, REJECTED) else paths[:1]
    elif call.action == COMMAND and call.command:
        script = Script(call.command)
        if script.runs("branchmem"):
            return None
        if call.status != REJECTED:
            start = _resolve(cwd, call.folder) if _is_path(call.folder) else cwd
            fields |= _effects(script, call.output, start, event.session)
        commands = script.commands
        paths += fields.get("read", ())
    return fields | clean_call(call, commands, paths, event.session)


def _edits(call: Call, cwd: str, *, live: bool) -> Fields:
    # Imported here, as other calls need not pay for it.
    from branchmem.capture.changes import edit_of, to_json

    changes = {_resolve(cwd, each.path): each for each in call.changes if _is_path(each.path)}
    return {
        path: [] if leads_to_secrets(path) else to_json(edit_of(change, path if live else None))
        for path, change in changes.items()
    }


def _effects(script: Script, output: str, cwd: str, session: str) -> Fields:
    folder = _resolve(cwd, script.folder()) if _is_path(script.folder()) else cwd
    if not os.path.isdir(folder):
        folder = cwd

    def paths(words: list[str]) -> list[str]:
        return [_resolve(folder, word) for word in words[:100] if _is_path(word)]

    edits: Fields = {}
    if shell.may_write(script) and (since := spool.last_stamp(session)):
        named = paths(shell.named(script, output))
        edits = {path: None for path in named if shell.has_changed(path, since)}
    return {
        "folder": folder,
        "git": [verb for verb in script.git_verbs() if verb.isalpha() and len(verb) < 12],
        "read": [path for path in paths(script.read()) if os.path.isfile(path)],
        "edits": edits | {path: [] for path in paths(script.written()) if os.path.isfile(path)},
        "removed": [path for path in paths(script.removed()) if not os.path.lexists(path)],
    }


def _is_path(text: str) -> bool:
    """Spaces of any width may be in a name. Controls and halves of a character may not."""
    return 0 < len(text) < 1000 and all(" " <= c < "\ud800" or c > "\udfff" for c in text)


def _resolve(cwd: str, path: str) -> str:
    """The absolute path. Links among its folders are followed, as in a worktree's path."""
    if not os.path.isabs(cwd):  # it is another system's, or was not sent
        return path.replace("\\", "/").removeprefix(cwd.replace("\\", "/").rstrip("/") + "/")
    whole = os.path.normpath(os.path.join(cwd, os.path.expanduser(path)))
    folder, name = os.path.split(whole)
    return os.path.join(os.path.realpath(folder), name)
