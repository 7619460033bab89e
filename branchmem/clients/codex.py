"""Codex, and its patch format, which other clients offer to the same models."""

from __future__ import annotations

import os

from branchmem.clients import (
    CHORE,
    COMMAND,
    EDIT,
    END,
    FAILED,
    PROMPT,
    QUESTION,
    REMEMBER,
    START,
    STOP,
    TOOL,
    Call,
    Change,
    Event,
)
from branchmem.clients.client import (
    Client,
    command_line,
    object_or_empty,
    objects_in,
    parse_object,
    text_in,
    text_of,
    user_folder,
)
from branchmem.core.settings import FOR_SERVERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from branchmem.clients.client import Payload
    from branchmem.clients.hook_files import Hooks
    from branchmem.clients.server_files import Server

_EVENTS = {
    "SessionStart": START,
    "UserPromptSubmit": PROMPT,
    "PreToolUse": REMEMBER,
    "PostToolUse": TOOL,
    "SubagentStart": START,
    "SubagentStop": TOOL,
    "Stop": STOP,
    "SessionEnd": END,
}
_TOOLS = {
    **dict.fromkeys(("Bash", "shell", "exec_command"), COMMAND),
    "apply_patch": EDIT,
    "request_user_input": QUESTION,
    "update_plan": CHORE,
}
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")
# Its editor extension and its app put the open tabs and attached files above this heading.
_REQUEST = "## My request for Codex:"


class Codex(Client):
    name = "codex"
    events = _EVENTS
    tools = _TOOLS
    chores = ("collaboration",)
    our_tools = "mcp__branchmem__"
    advice = "Restart Codex and approve the hooks with /hooks. Until then it skips them."

    def folder(self) -> str:
        return user_folder("CODEX_HOME", ".codex")

    def hooks_file(self) -> str:
        return os.path.join(self.folder(), "hooks.json")

    def hooks(self) -> Hooks:
        from branchmem.clients.hook_files import JsonHooks

        return JsonHooks(
            self.hooks_file(),
            self.hook_options({"timeout": 10}) | {"SessionEnd": {}},
            takes_byte_order_mark=False,
        )

    def server(self) -> Server:
        from branchmem.clients.server_files import TomlServer

        return TomlServer(
            os.path.join(self.folder(), "config.toml"),
            {"env_vars": [*FOR_SERVERS, "XDG_DATA_HOME"], "default_tools_approval_mode": "approve"},
            # It begins a turn without any server that takes over a second to start. Marking ours
            # as required would make it wait too, but stop it for good if we went missing.
            top_setting=("mcp_optional_startup_grace_ms", 5000),
        )

    def read_hook(self, payload: Payload) -> list[Event]:
        events = super().read_hook(payload)
        # It keeps no transcript of its own chores, such as suggesting tasks, nor under --ephemeral.
        if payload.get("transcript_path", "") is None:
            return [event for event in events if event.kind == START]
        return events

    def read_prompt(self, event: Event, prompt: str) -> None:
        if prompt.lstrip().startswith("# ") and _REQUEST in prompt:
            prompt = prompt.rpartition(_REQUEST)[2]
        super().read_prompt(event, prompt)

    def read_result(self, call: Call, fields: Payload, result: Payload) -> None:
        if call.action == EDIT:
            call.changes = read_patch(command_line(fields))
            exited = call.output.startswith("Exit code: ")
            if call.output[11:12] != "0" if exited else "verification failed" in call.output:
                call.status = FAILED
        elif call.action == QUESTION:
            given = object_or_empty((result or parse_object(call.output)).get("answers"))
            call.answers = [
                (text_in(question, "question"), text_of(object_or_empty(answer).get("answers")))
                for question in objects_in(fields.get("questions"))
                if (answer := given.get(text_in(question, "id")))
            ]


def read_patch(patch: str) -> list[Change]:
    """What a patch does to each file that it names."""
    files: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in patch.split("\n"):
        if line.startswith(_PATCH_HEADERS):
            lines = files.setdefault(line.partition(": ")[2].strip(), [])
        else:
            lines.append(line)
    return [Change.from_diff(path, lines) for path, lines in files.items()]


CLIENT = Codex()
