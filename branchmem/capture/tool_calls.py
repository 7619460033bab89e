"""Puts each client's tool calls in common terms: files read, edits made, command run."""

from __future__ import annotations

import json
import os

from branchmem.capture import shell, spool
from branchmem.capture.privacy import (
    WITHHELD,
    clean,
    clean_json,
    clean_output,
    holds_secrets,
    leads_to_secrets,
)
from branchmem.capture.shell import Script

TYPE_CHECKING = False
if TYPE_CHECKING:
    from branchmem.capture.spool import Event

_READERS = {"Read", "NotebookRead", "read_file"}
_EDITORS = {"Edit", "MultiEdit", "Write", "NotebookEdit", "replace", "write_file"}
_SHELLS = {"Bash", "PowerShell", "shell", "exec_command", "run_shell_command"}
# An agent's own housekeeping. What a subagent found arrives when it stops.
_UNINFORMATIVE = {
    *("Agent", "Task", "TodoWrite", "ToolSearch", "TaskCreate", "TaskUpdate", "TaskList"),
    *("TaskGet", "EnterPlanMode", "update_plan", "write_todos", "update_topic", "enter_plan_mode"),
}
# Our own tools, Codex's for running subagents, and Gemini CLI's for its list of tasks.
_UNINFORMATIVE_FAMILIES = ("mcp__branchmem__", "mcp_branchmem_", "collaboration", "tracker_")
_PATH_FIELDS = ("file_path", "notebook_path", "absolute_path", "path")
_SEPARATORS = str.maketrans("=(),;:|&<>`", " " * 11)
_TEXT_FIELDS = ("llmContent", "stdout", "stderr", "output", "file", "content", "text")


def describe(body: Event, cwd: str, session: str) -> Event | None:
    """The fields of an event that tell of its tool call, fit to be written down.

    None for a call that is not captured. Paths in `read`, `edits` and `removed` are absolute.
    An edit is its hashes: none if its content is unknown, and None if a script made it.
    """
    name, given, response = body["tool_name"], body.get("tool_input"), body.get("tool_response")
    if name in _UNINFORMATIVE or name.startswith(_UNINFORMATIVE_FAMILIES):
        return None
    fields = given if isinstance(given, dict) else {"command": given}
    paths = [_resolve(cwd, path) for key in _PATH_FIELDS if _is_path(path := fields.get(key))]
    secret = any(map(leads_to_secrets, paths)) or holds_secrets(str(fields.get("glob")))
    failed = bool(body.get("failed") or (isinstance(response, dict) and response.get("error")))
    call: Event = {"tool_name": clean(name, 200), "failed": failed}
    line = _command_line(fields)

    if name == "apply_patch" or (name in _EDITORS and paths):
        edits = _edits(fields, line, paths, response, cwd)
        failed = failed or (name == "apply_patch" and _patch_failed(text_of(response)))
        secret = secret or any(map(leads_to_secrets, edits))
        call["edits"] = {} if failed else edits
        response = None  # it only repeats the file
    elif name in _READERS:
        call["read"] = [] if failed else paths[:1]
    elif name in _SHELLS and line:
        script = Script(line)
        if script.runs("branchmem"):
            return None
        response = WITHHELD if script.prints_environment() else text_of(response)
        start = fields.get("workdir") or fields.get("dir_path")
        call |= _effects(
            script, response, _resolve(cwd, start) if _is_path(start) else cwd, session
        )
        secret = _touches_secrets(script) or any(map(leads_to_secrets, call["read"]))
        call["command"] = WITHHELD if secret else clean(line, 1000)
        given = {**fields, "command": line}

    if secret:
        return call | {"tool_input": WITHHELD, "tool_response": WITHHELD}
    return call | {
        "tool_input": clean_json(given),
        "tool_response": clean_output(text_of(response)),
    }


def text_of(response: object) -> str:
    """What a tool gave back, out of whatever its client wrapped it in."""
    if response is None or isinstance(response, str):
        return response or ""
    if isinstance(response, list):
        return "\n".join(map(text_of, response))
    if isinstance(response, dict) and any(field in response for field in _TEXT_FIELDS):
        return "\n".join(filter(None, (text_of(response.get(field)) for field in _TEXT_FIELDS)))
    return json.dumps(response, ensure_ascii=False)


def _edits(fields: Event, patch: str, paths: list[str], response: object, cwd: str) -> Event:
    # Imported here, as other calls need not pay for it.
    from branchmem.capture import changes

    if paths:
        edits = {paths[0]: changes.of_file(paths[0], fields, response)}
    else:
        named = changes.of_patch(patch).items()
        edits = {_resolve(cwd, path): edit for path, edit in named if _is_path(path)}
    return {
        path: [] if leads_to_secrets(path) else changes.to_json(edit)
        for path, edit in edits.items()
    }


def _touches_secrets(script: Script) -> bool:
    """Whether any word names a secret file, also within a quoted program such as `sh -c` takes."""
    words = (
        word
        for command in script.commands
        if command[:2] != ["git", "commit"]  # its message may speak of one
        for word in command
    )
    return any(map(holds_secrets, " ".join(words).translate(_SEPARATORS).split()))


def _effects(script: Script, output: str, cwd: str, session: str) -> Event:
    folder = _resolve(cwd, script.folder()) if _is_path(script.folder()) else cwd
    if not os.path.isdir(folder):
        folder = cwd

    def paths(words: list[str]) -> list[str]:
        return [_resolve(folder, word) for word in words[:100] if _is_path(word)]

    edits: Event = {}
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


def _command_line(fields: Event) -> str:
    command = fields.get("command") or fields.get("cmd") or fields.get("input")
    if isinstance(command, list):
        words = [str(word) for word in command]
        return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words)
    return command if isinstance(command, str) else ""


def _patch_failed(output: str) -> bool:
    if output.startswith("Exit code: "):
        return not output.startswith("Exit code: 0")
    return "verification failed" in output


def _is_path(value: object) -> bool:
    return isinstance(value, str) and 0 < len(value) < 1000 and value.isprintable()


def _resolve(cwd: str, path: object) -> str:
    """Links among its folders are followed, as they are in the path of a worktree."""
    if not os.path.isabs(cwd):  # it is another system's, or was not sent
        return str(path).replace("\\", "/").removeprefix(cwd.replace("\\", "/").rstrip("/") + "/")
    whole = os.path.normpath(os.path.join(cwd, os.path.expanduser(str(path))))
    folder, name = os.path.split(whole)
    return os.path.join(os.path.realpath(folder), name)
