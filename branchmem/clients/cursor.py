"""Cursor and its CLI. This follows its documentation, and has not met the real one."""

from __future__ import annotations

import json
import os
import re

from branchmem.clients import (
    CHORE,
    COMMAND,
    EDIT,
    END,
    FAILED,
    MESSAGE,
    PROMPT,
    READ,
    REJECTED,
    SEARCH,
    START,
    STOP,
    SUCCEEDED,
    TOOL,
    Call,
    Event,
)
from branchmem.clients.client import (
    Client,
    last_lines,
    object_or_empty,
    objects_in,
    parse_object,
    required,
    text_in,
    user_folder,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from branchmem.clients.client import Payload
    from branchmem.clients.hook_files import Hooks
    from branchmem.clients.server_files import Server

# Not preToolUse: it blocks the tool unless the hook grants permission, which is not ours to grant.
_EVENTS = {
    "sessionStart": START,
    "beforeSubmitPrompt": PROMPT,
    "postToolUse": TOOL,
    "postToolUseFailure": TOOL,
    "afterFileEdit": TOOL,
    "subagentStop": TOOL,
    "preCompact": START,
    "afterAgentResponse": MESSAGE,
    "stop": STOP,
    "sessionEnd": END,
}
_TAKING_CONTEXT = ("sessionStart", "beforeSubmitPrompt", "postToolUse")
_TOOLS = {
    "Read": READ,
    **dict.fromkeys(("Grep", "Glob"), SEARCH),
    **dict.fromkeys(("Write", "StrReplace", "Delete"), EDIT),
    "Shell": COMMAND,
    **dict.fromkeys(("Task", "TodoWrite"), CHORE),
    # It names an MCP tool without its server.
    **{f"MCP:{tool}": CHORE for tool in ("search", "get", "timeline", "remember", "why")},
}


class Cursor(Client):
    name = "cursor"
    events = _EVENTS
    tools = _TOOLS
    our_tools = "MCP:branchmem"
    programs = ("cursor", "cursor-agent")
    advice = "Restart Cursor."

    def folder(self) -> str:
        return user_folder(None, ".cursor")

    def hooks_file(self) -> str:
        return os.path.join(self.folder(), "hooks.json")

    def hooks(self) -> Hooks:
        from branchmem.clients.hook_files import JsonHooks

        return JsonHooks(self.hooks_file(), self.hook_options({"timeout": 10}), grouped=False)

    def server(self) -> Server:
        from branchmem.clients.server_files import JsonServer

        return JsonServer(os.path.join(self.folder(), "mcp.json"), {"type": "stdio"})

    def read_hook(self, payload: Payload) -> list[Event]:
        name, folder = required(payload, "hook_event_name"), _workspace(payload)
        if name not in _EVENTS or not folder or payload.get("is_interrupt"):
            return []
        session = required(payload, "conversation_id", "session_id")
        event = Event(_EVENTS[name], self.name, session, folder)
        event.takes_context = name in _TAKING_CONTEXT
        event.may_be_overtaken = name == "sessionStart"
        event.continued = name == "preCompact" or bool(payload.get("loop_count"))
        if event.kind == PROMPT:
            self.read_prompt(event, text_in(payload, "prompt"))
        elif event.kind == MESSAGE:
            event.text = text_in(payload, "text")
        elif event.kind == STOP:
            event.text = _last_answer(text_in(payload, "transcript_path"))
        elif name == "subagentStop":
            event.agent_type = text_in(payload, "subagent_type") or None
            event.call = Call.of_subagent(text_in(payload, "summary", "result"))
        elif name == "afterFileEdit":
            edit = {field: payload.get(field) for field in ("file_path", "edits")}
            event.call = self.read_call("Write", edit, None, failed=False)
        elif event.kind == TOOL:
            event.call = self._read_tool(payload, failed=name == "postToolUseFailure")
        return [event]

    def _read_tool(self, payload: Payload, *, failed: bool) -> Call:
        given, output = payload.get("tool_input"), payload.get("tool_output")
        call = self.read_call(
            required(payload, "tool_name"),
            (parse_object(given) or given) if isinstance(given, str) else given,
            (parse_object(output) or output) if isinstance(output, str) else output,
            failed=failed,
        )
        call.output = call.output or text_in(payload, "error_message")
        call.folder = call.folder or text_in(payload, "cwd")
        if isinstance(milliseconds := payload.get("duration"), (int, float)):
            call.seconds = milliseconds / 1000
        if payload.get("failure_type") == "permission_denied":
            call.status = REJECTED
        elif call.name in ("Write", "StrReplace") and self.is_installed():
            call.action = CHORE  # afterFileEdit tells of it too, and has the lines that changed
        return call

    def read_result(self, call: Call, fields: Payload, result: Payload) -> None:
        if call.action == COMMAND and isinstance(status := result.get("exitCode"), int):
            call.status = FAILED if status else SUCCEEDED

    def reply(self, payload: Payload, context: str, notice: str) -> str:
        # It shows the person no line unless a hook blocks something.
        fields: dict[str, object] = {"additional_context": context} if context else {}
        if payload["hook_event_name"] == "beforeSubmitPrompt":
            fields["continue"] = True
        return json.dumps(fields)


def _last_answer(transcript: str) -> str:
    """The agent's last message in this turn, for hooks that get no afterAgentResponse."""
    records = map(parse_object, reversed(last_lines(transcript)))
    last = next((record for record in records if "role" in record), {})
    blocks = objects_in(object_or_empty(last.get("message")).get("content"))
    said = "\n".join(text_in(block, "text") for block in blocks)
    return said.strip().removesuffix("[REDACTED]") if last.get("role") == "assistant" else ""


def _workspace(payload: Payload) -> str:
    """The session's folder. The hook's own is Cursor's settings folder."""
    roots = payload.get("workspace_roots")
    root = roots[0] if isinstance(roots, list) and roots else text_in(payload, "cwd")
    # On Windows a root is spelled as in a URL: /c:/work/shop.
    return re.sub("^/(?=[A-Za-z]:)", "", root) if isinstance(root, str) else ""


CLIENT = Cursor()
