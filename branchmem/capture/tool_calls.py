"""Finds the files, edits and command in a tool call, and leaves out what may not be kept."""

from __future__ import annotations

import os

from branchmem.capture.privacy import clean_call, leads_to_secrets
from branchmem.capture.shell import Script, program_of, shows_files
from branchmem.clients import CHORE, COMMAND, EDIT, FAILED, READ, REJECTED
from branchmem.core.redaction import redact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from branchmem.clients import Call, Change, Event
    from branchmem.core.edits import Edit

    Fields = dict[str, Any]

_AROUND_OURS = {"branchmem", "cd", "head", "tail", "grep", "jq", "echo"}
_LENGTH = 2_000_000  # characters, past which the content of an edit counts as unknown
_MOST_WORDS = 100  # of a command line, that are looked up as paths


def describe(call: Call, event: Event, cwd: str) -> Fields | None:
    """The spooled fields that tell of an event's call, or None for one that is not captured.

    Paths are absolute. An edit is its hashes, or none if its content is unknown. `folders` are
    those that a command worked in, and `named` the other paths that a call speaks of.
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
        if "branchmem" in (programs := set(map(program_of, script.commands))):
            if programs <= _AROUND_OURS:
                return None
            call.output = ""
        if call.status != REJECTED:
            start = _resolve(cwd, call.folder) if _is_path(call.folder) else cwd
            fields |= _paths_in(script, start)
        commands = script.commands
        paths += fields.get("read", ())
    else:
        fields["named"] = paths
    return fields | clean_call(call, commands, paths, event.session)


def edit_of(change: Change, path: str | None) -> Edit:
    """The lines that a change wrote and removed. `path` is its file, if that is still as left."""
    from branchmem.core.edits import Edit  # only here, as other calls need not pay for it

    before, after, steps = change.before, change.after, change.replacements
    # A replacement may be part of a line, and only whole lines can be found in a commit.
    if steps and before is not None:
        after = before
        for old, new, everywhere in steps:
            after = after.replace(old, new, -1 if everywhere and old else 1)
    elif steps and path is None:
        before, after = "\n".join(step[0] for step in steps), "\n".join(step[1] for step in steps)
    elif steps and path:
        after = before = _text_of(path)
        for old, new, everywhere in reversed(steps):
            if not new or after.count(new) > 1:
                return Edit()
            before = before.replace(new, old, -1 if everywhere else 1)
    if before is None or after is None or len(before) + len(after) > _LENGTH:
        return Edit()
    return Edit.to_store(before, after)


def _text_of(path: str) -> str:
    if not os.path.isfile(path) or os.path.getsize(path) > _LENGTH:
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def _edits(call: Call, cwd: str, *, live: bool) -> Fields:
    changes = {_resolve(cwd, each.path): each for each in call.changes if _is_path(each.path)}
    return {
        path: [] if leads_to_secrets(path) else edit_of(change, path if live else None).to_lists()
        for path, change in changes.items()
    }


def _paths_in(script: Script, folder: str) -> Fields:
    """Where a command line worked and what it read. What it changed, the drain asks of git."""
    folders: list[str] = []
    named: list[str] = []
    read: list[str] = []
    for words in script.commands[:_MOST_WORDS]:
        here = folder
        if words[0] in ("cd", "pushd") or words[:2] == ["git", "-C"]:
            target = "".join(words[2:3] if words[0] == "git" else words[1:][-1:])
            # A client may give the folder where the line ended, and there the `cd` leads nowhere.
            if _is_path(target) and os.path.isdir(_resolve(folder, target)):
                here = os.path.realpath(_resolve(folder, target))
            if words[0] != "git":
                folder = here
                continue
        folders.append(here)
        for word in filter(_is_path, words[1 : _MOST_WORDS - len(named)]):
            if os.path.exists(os.path.join(here, os.path.expanduser(word))):
                named.append(_resolve(here, word))
                read += named[-1:] if shows_files(words) and os.path.isfile(named[-1]) else ()
    verbs = [verb for verb in script.git_verbs() if verb.isalpha() and len(verb) < 12]
    return {"folders": folders or [folder], "named": named, "read": read, "git": verbs}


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
