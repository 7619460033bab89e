"""The interface of a client, with the parts of the hook protocol that most clients share."""

from __future__ import annotations

import json
import os
import re

from branchmem.clients import (
    CHORE,
    COMMAND,
    EDIT,
    FAILED,
    OTHER,
    PROMPT,
    REMEMBER,
    START,
    STOP,
    TOOL,
    Call,
    Change,
    Event,
)
from branchmem.core.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator, Mapping
    from typing import Any

    from branchmem.clients.hook_files import Hooks
    from branchmem.clients.server_files import Server
    from branchmem.clients.transcripts import Transcript

    Payload = Mapping[str, Any]

_TAIL = 1 << 20  # bytes
_PATH_FIELDS = ("file_path", "notebook_path", "absolute_path", "filePath", "path")
_SUBJECT_FIELDS = ("pattern", "query", "url", "plan", "prompt", "description")
_TEXT_FIELDS = ("llmContent", "stdout", "stderr", "output", "file", "content", "text")
# Parts of the tags of blocks that clients and editors add to a prompt or to a tool's output.
_ADDED = (
    *("<ide_", "<system-", "<system_", "<local-command-", "-notification", "_notification"),
    *("<bash-input", "<bash-std", "<hook_context", "<hook_prompt", "<user-prompt-submit-hook"),
    *("<environment_context", "<goal_context", "<user_instructions", "<user_shell_command"),
    *("<user_action", "<turn_aborted", "<teammate-message", "<current_datetime"),
    *("<attached_files", "<additional_data"),
)


class Client:
    """Reads one client's hook payloads, words its replies, and says how it is set up."""

    # As in `branchmem install NAME`.
    name: str
    # The kind of each hook event that we ask for, in the order of a session.
    events: Mapping[str, str]
    # The action of each tool, and the beginnings of the names of further chores.
    tools: Mapping[str, str]
    chores: tuple[str, ...] = ()
    # How the names of our own MCP tools begin.
    our_tools: str
    # Its programs, where they are not called by its name.
    programs: tuple[str, ...] = ()
    # An editing tool's fields: the text replaced, the text put there, and a whole new file.
    edit_fields = ("old_string", "new_string", "content")
    # What is left for the person to do after `install`.
    advice: str
    # Patterns for its transcripts, within its folder.
    transcripts: tuple[str, ...] = ()

    def folder(self) -> str:
        """The folder of the person's settings."""
        raise NotImplementedError

    def hooks_file(self) -> str:
        raise NotImplementedError

    def hooks(self) -> Hooks:
        """Where and how its hooks are set. Import the class here: a running hook needs none."""
        raise NotImplementedError

    def server(self) -> Server:
        """Where and how it is given an MCP server."""
        raise NotImplementedError

    def hook_options(self, options: Payload) -> dict[str, Payload]:
        """The options of our hook on each event. Before a tool, it runs for `remember` only."""
        only = {"matcher": f"{self.our_tools}remember"}
        return {
            name: {**options, **(only if kind == REMEMBER else {})}
            for name, kind in self.events.items()
        }

    def is_installed(self) -> bool:
        """Whether its own hooks run ours. This is a quick look, for a running hook."""
        ours = f" hook {self.name}".encode()
        return any(ours in line for line in last_lines(self.hooks_file()))

    def sender_of(self, payload: Payload) -> Client | None:
        """The client that ran this one's hook. None if its own hook gets the payload too."""
        return self

    def read_hook(self, payload: Payload) -> list[Event]:
        """The events that a hook's payload tells of. Most have one."""
        name = required(payload, "hook_event_name")
        if name not in self.events:
            return []
        event = Event(
            self.events[name],
            self.name,
            required(payload, "session_id"),
            os.path.abspath(text_in(payload, "cwd") or "."),
        )
        event.agent_id = text_in(payload, "agent_id") or None
        event.agent_type = text_in(payload, "agent_type") or None
        if name == "SubagentStart":
            event.agent_id = event.agent_id or "subagent"
        elif name == "PreCompact":
            event.continued, event.takes_context = True, False
        elif event.kind == START:
            event.continued = payload.get("source") == "compact"
            event.keeps_context = payload.get("source") == "resume"
        elif event.kind == REMEMBER:
            return self.remembering(event, text_in(payload, "tool_name"), payload.get("tool_input"))
        elif event.kind == PROMPT:
            self.read_prompt(event, text_in(payload, "prompt"))
        elif event.kind == STOP:
            event.text = text_in(payload, "last_assistant_message")
            event.continued = bool(payload.get("stop_hook_active"))
        elif name == "SubagentStop":
            # The client's own background agents, which suggest prompts and the like, have no type.
            if not event.agent_type:
                return []
            answer = text_in(payload, "last_assistant_message")
            event.call = Call.of_subagent(answer)
        elif event.kind == TOOL:
            if payload.get("is_interrupt"):
                return []
            failed = name == "PostToolUseFailure"
            event.call = self.read_call(
                required(payload, "tool_name"),
                payload.get("tool_input"),
                payload.get("error" if failed else "tool_response"),
                failed=failed,
            )
            if isinstance(milliseconds := payload.get("duration_ms"), (int, float)):
                event.call.seconds = milliseconds / 1000
        return [event]

    def read_transcript(self, transcript: Transcript) -> Generator[Event]:
        """A START as soon as the session is known, then each PROMPT, TOOL and MESSAGE."""
        raise NotImplementedError

    def remembering(self, event: Event, tool: str, given: object) -> list[Event]:
        """The event before a call of our `remember`, with its title. Other tools have none."""
        event.text = text_in(object_or_empty(given), "title")
        return [event] if tool == f"{self.our_tools}remember" else []

    def read_prompt(self, event: Event, prompt: str) -> None:
        """Put the person's own words in `event`, or mark it as the client's."""
        # A notification goes on after its closing tag.
        is_notice = re.match(r"\s*<\w+[-_]notification>", prompt) if "<" in prompt else None
        event.text = "" if is_notice else without_added_blocks(prompt).strip()
        event.injected = bool(prompt.strip()) and not event.text

    def action_of(self, tool: str) -> str:
        is_chore = tool.startswith((self.our_tools, *self.chores))
        return CHORE if is_chore else self.tools.get(tool, OTHER)

    def read_call(self, name: str, given: object, response: object, *, failed: bool) -> Call:
        """A tool call in common terms."""
        call = Call(self.action_of(name), name, given, without_added_blocks(text_of(response)))
        fields = given if isinstance(given, dict) else {"command": given}
        result = object_or_empty(response)
        call.paths = [path for field in _PATH_FIELDS if (path := text_in(fields, field))]
        call.subject = text_in(fields, *_SUBJECT_FIELDS)
        if failed or result.get("error"):
            call.status = FAILED
        if call.action == COMMAND:
            call.command = command_line(fields)
            call.folder = text_in(fields, "workdir", "dir_path", "working_directory")
        elif call.action == EDIT:
            call.subject = text_in(fields, *self.edit_fields[1:])
            call.changes = [
                Change(path, replacements=self._replacements(fields)) for path in call.paths[:1]
            ]
            if call.changes and isinstance(content := fields.get(self.edit_fields[2]), str):
                call.changes[0].after = content
        self.read_result(call, fields, result)
        return call

    def read_result(self, call: Call, fields: Payload, result: Payload) -> None:
        """Add to `call` what only this client's form of input and result can tell."""

    def reply(self, payload: Payload, context: str, notice: str) -> str:
        """What the hook prints to put `context` before the model, and show `notice`."""
        output = {"hookEventName": payload["hook_event_name"], "additionalContext": context}
        fields = {"hookSpecificOutput": context and output, "systemMessage": notice}
        return json.dumps({name: value for name, value in fields.items() if value})

    def _replacements(self, fields: Payload) -> list[tuple[str, str, bool]]:
        old, new, _ = self.edit_fields
        steps = objects_in(fields.get("edits")) or [fields]
        if not all(isinstance(step.get(field), str) for step in steps for field in (old, new)):
            return []
        return [
            (step[old], step[new], bool(step.get("replace_all") or step.get("replaceAll")))
            for step in steps
        ]


def text_in(fields: Payload, *names: str) -> str:
    """The first of these fields that holds text, or an empty text."""
    return next((text for name in names if isinstance(text := fields.get(name), str) and text), "")


def required(payload: Payload, *names: str) -> str:
    if text := text_in(payload, *names):
        return text
    raise InputError(f"the payload has no {names[0]}")


def object_or_empty(value: object) -> Payload:
    return value if isinstance(value, dict) else {}


def objects_in(value: object) -> list[Payload]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def parse_object(text: str | bytes) -> Payload:
    """The object in a JSON text, or an empty one."""
    try:
        return object_or_empty(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def text_of(response: object) -> str:
    """The text that a tool gave back, out of whatever it was wrapped in."""
    if response is None or isinstance(response, str):
        return response or ""
    if isinstance(response, list):
        return "\n".join(map(text_of, response))
    if isinstance(response, dict) and any(field in response for field in _TEXT_FIELDS):
        return "\n".join(filter(None, (text_of(response.get(field)) for field in _TEXT_FIELDS)))
    return json.dumps(response, ensure_ascii=False)


def words_in(content: object) -> str:
    """The text in a message's content, without its images, thoughts and tool calls."""
    if isinstance(content, str):
        return content.strip()
    return "\n".join(text_in(block, "text") for block in objects_in(content)).strip()


def command_line(fields: Payload) -> str:
    command = fields.get("command") or fields.get("cmd") or fields.get("input")
    if isinstance(command, list):
        words = [str(word) for word in command]
        return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words)
    return command if isinstance(command, str) else ""


def hunk_lines(diff: str) -> list[str]:
    """The lines of one file's diff, from the first that its first hunk shows."""
    return diff.partition("\n@@")[2].split("\n")[1:]


def without_added_blocks(text: str) -> str:
    """`text` without the tagged blocks that a client or an editor put in it."""
    marks = [*filter(text.__contains__, _ADDED)] if "<" in text else []
    if not marks:
        return text
    kept, position, unclosed = [], 0, set()
    for opening in re.finditer(r"<([\w-]{1,60})(?: [^<>\n]{0,500})?>", text):
        if opening.start() < position or not any(mark in f"<{opening[1]}>" for mark in marks):
            continue
        closing = f"</{opening[1]}>"
        end = -1 if closing in unclosed else text.find(closing, opening.end())
        if end < 0:
            unclosed.add(closing)
            # Before a line break, the block was cut short. Within a line it is only spoken of.
            if not text.startswith("\n", opening.end()):
                continue
        kept.append(text[position : opening.start()])
        position = len(text) if end < 0 else end + len(closing)
    return "".join(kept) + text[position:]


def last_lines(path: str) -> list[bytes]:
    """The lines in the last megabyte of a file. One that cannot be read has none."""
    try:
        if not os.path.isfile(path):
            return []
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - _TAIL))
            return file.read(_TAIL).split(b"\n")
    except OSError:
        return []


def user_folder(variable: str | None, default: str = "") -> str:
    """The folder that an environment variable names, or else `default` in the user's own."""
    chosen = os.environ.get(variable or "", "").strip() or os.path.join("~", default)
    return os.path.abspath(os.path.expanduser(chosen))
