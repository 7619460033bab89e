"""OpenCode. It has no command hooks, so the plugin in opencode.js forwards its events."""

from __future__ import annotations

import os

from branchmem.clients import (
    CHORE,
    COMMAND,
    EDIT,
    END,
    FAILED,
    MESSAGE,
    PROMPT,
    QUESTION,
    READ,
    REJECTED,
    REMEMBER,
    SEARCH,
    START,
    STOP,
    SUCCEEDED,
    TOOL,
    Call,
    Change,
    Event,
)
from branchmem.clients.client import (
    Client,
    hunk_lines,
    object_or_empty,
    objects_in,
    required,
    text_in,
    text_of,
    user_folder,
)
from branchmem.clients.codex import read_patch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from branchmem.clients.client import Payload
    from branchmem.clients.hook_files import Hooks
    from branchmem.clients.server_files import Server

# A start takes no context here, so the briefing comes with the prompt that follows.
_EVENTS = {
    "session.created": START,
    "chat.message": PROMPT,
    "tool.execute.before": REMEMBER,
    "tool.execute.after": TOOL,
    "message.part.updated": TOOL,  # the only event for a tool that throws
    "session.compacted": START,
    "experimental.text.complete": MESSAGE,
    "session.idle": STOP,
    "session.deleted": END,
}
_TOOLS = {
    "read": READ,
    **dict.fromkeys(("grep", "glob", "list"), SEARCH),
    **dict.fromkeys(("edit", "multiedit", "write", "patch", "apply_patch"), EDIT),
    "bash": COMMAND,
    "question": QUESTION,
    **dict.fromkeys(("task", "todowrite", "todoread", "skill", "plan_enter", "plan_exit"), CHORE),
}
_REJECTION = "The user rejected permission"


class OpenCode(Client):
    name = "opencode"
    events = _EVENTS
    tools = _TOOLS
    our_tools = "branchmem_"
    edit_fields = ("oldString", "newString", "content")
    advice = "Restart OpenCode."

    def folder(self) -> str:
        return os.path.join(user_folder("XDG_CONFIG_HOME", ".config"), "opencode")

    def hooks_file(self) -> str:
        return os.path.join(self.folder(), "plugins", "branchmem.js")

    def hooks(self) -> Hooks:
        from branchmem.clients.hook_files import Plugin

        return Plugin(self.hooks_file(), os.path.join(os.path.dirname(__file__), "opencode.js"))

    def server(self) -> Server:
        from branchmem.clients.server_files import JsonServer

        plain = os.path.join(self.folder(), "opencode.json")
        path = f"{plain}c" if os.path.exists(f"{plain}c") and not os.path.exists(plain) else plain
        return JsonServer(
            path, {"type": "local"}, key="mcp", command_is_list=True, takes_trailing_commas=True
        )

    def read_hook(self, payload: Payload) -> list[Event]:
        name = required(payload, "hook_event_name")
        if name not in _EVENTS:
            return []
        given, output = (object_or_empty(payload.get(field)) for field in ("input", "output"))
        folder = os.path.abspath(text_in(payload, "cwd") or ".")
        event = Event(_EVENTS[name], self.name, required(given, "sessionID"), folder)
        event.takes_context = name in ("chat.message", "tool.execute.after")
        event.continued = name == "session.compacted"
        event.parent = text_in(object_or_empty(given.get("info")), "parentID") or None
        if event.kind == PROMPT:
            self._read_parts(event, objects_in(output.get("parts")))
        elif event.kind == MESSAGE:
            event.text = text_in(output, "text")
        elif event.kind == REMEMBER:
            return self.remembering(event, text_in(given, "tool"), output.get("args"))
        elif name == "tool.execute.after":
            tool = required(given, "tool")
            event.call = self.read_call(tool, given.get("args"), output, failed=False)
        elif event.kind == TOOL:
            part = object_or_empty(given.get("part"))
            state = object_or_empty(part.get("state"))
            if state.get("status") != "error":
                return []
            tool = required(part, "tool")
            event.call = self.read_call(tool, state.get("input"), state.get("error"), failed=True)
        return [event]

    def _read_parts(self, event: Event, parts: list[Payload]) -> None:
        typed = "\n".join(text_in(part, "text") for part in parts if not part.get("synthetic"))
        # `opencode run` puts the prompt in quotes.
        inside = typed[1:-1]
        if typed[:1] == '"' == typed[-1:] and '"' not in inside.replace('\\"', ""):
            typed = inside.replace('\\"', '"')
        self.read_prompt(event, typed)
        event.injected = not event.text

    def read_result(self, call: Call, fields: Payload, result: Payload) -> None:
        details = object_or_empty(result.get("metadata"))
        if call.status == FAILED and call.output.startswith(_REJECTION):
            call.status, call.reason = REJECTED, call.output.partition("feedback: ")[2]
        elif call.action == COMMAND and isinstance(status := details.get("exit"), int):
            call.status = FAILED if status else SUCCEEDED
        elif call.action == EDIT and not call.paths:
            call.changes = read_patch(text_in(fields, "patchText"))
        elif call.action == EDIT and (lines := hunk_lines(text_in(details, "diff"))):
            call.changes = [Change.from_diff(call.paths[0], lines)]
        elif call.action == EDIT and details.get("exists") is False:
            call.changes[0].before = ""
        elif call.action == QUESTION and isinstance(answers := details.get("answers"), list):
            pairs = zip(objects_in(fields.get("questions")), map(text_of, answers), strict=False)
            call.answers = [(text_in(asked, "question"), said) for asked, said in pairs if said]


CLIENT = OpenCode()
