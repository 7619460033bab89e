"""Claude Code."""

from __future__ import annotations

import os
import re

from branchmem.clients import (
    BACKGROUND,
    CHORE,
    COMMAND,
    EDIT,
    END,
    FAILED,
    PLAN,
    PROMPT,
    QUESTION,
    READ,
    REJECTED,
    REMEMBER,
    SEARCH,
    START,
    STOP,
    SUBAGENT,
    SUCCEEDED,
    TOOL,
    Call,
    Change,
    Event,
    named,
)
from branchmem.clients.client import (
    Client,
    last_lines,
    object_or_empty,
    objects_in,
    parse_object,
    text_in,
    user_folder,
)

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
    "PostToolUseFailure": TOOL,
    "SubagentStart": START,
    "SubagentStop": TOOL,
    "Stop": STOP,
    "SessionEnd": END,
}
_TOOLS = {
    **dict.fromkeys(("Read", "NotebookRead"), READ),
    **dict.fromkeys(("Grep", "Glob"), SEARCH),
    **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), EDIT),
    **dict.fromkeys(("Bash", "PowerShell"), COMMAND),
    "AskUserQuestion": QUESTION,
    "ExitPlanMode": PLAN,
    "Subagent": SUBAGENT,
    # What a subagent found arrives when it stops.
    **dict.fromkeys(("Agent", "Task", "TodoWrite", "ToolSearch", "EnterPlanMode"), CHORE),
    **dict.fromkeys(("TaskCreate", "TaskUpdate", "TaskList", "TaskGet"), CHORE),
}
# How the prompts begin that it writes itself.
_NOTICES = (
    "This session is being continued from a previous conversation",
    "Stop hook feedback:",
    "[Request interrupted by user",
    "Base directory for this skill:",
    "Caveat: The messages below were generated",
)
_PLAN_OPENING = "Implement the following plan:"
_PLAN_CLOSING = "\nIf you need specific details from before exiting plan mode"
_REJECTION = "The user doesn't want to proceed with this tool use"
_REASON_OPENING = "the user said:\n"
_REASON_CLOSING = "\n\nNote: The user's next message"


class Claude(Client):
    name = "claude"
    events = _EVENTS
    tools = _TOOLS
    our_tools = "mcp__branchmem__"
    advice = "Restart Claude Code. It asks before the agent first uses each branchmem tool."

    def folder(self) -> str:
        return user_folder("CLAUDE_CONFIG_DIR", ".claude")

    def hooks_file(self) -> str:
        return os.path.join(self.folder(), "settings.json")

    def hooks(self) -> Hooks:
        from branchmem.clients.hook_files import JsonHooks

        return JsonHooks(
            self.hooks_file(),
            # A client that is closing allows only its own short time.
            self.hook_options({"timeout": 10}) | {"SessionEnd": {}},
            powershell=False,  # on Windows, its hooks run in Git Bash
            off_switch=(("disableAllHooks",), True),
        )

    def server(self) -> Server:
        from branchmem.clients.server_files import JsonServer

        path = os.path.join(user_folder("CLAUDE_CONFIG_DIR"), ".claude.json")
        return JsonServer(path, {"type": "stdio", "alwaysLoad": True})

    def sender_of(self, payload: Payload) -> Client | None:
        """Cursor and Copilot CLI load its hooks too, and send them their own payloads."""
        transcript = text_in(payload, "transcript_path")
        if "cursor_version" in payload or "workspace_roots" in payload:
            other = named("cursor")
        elif "timestamp" in payload and os.path.basename(transcript) in ("", "events.jsonl"):
            other = named("copilot")
        else:
            return self
        return None if other.is_installed() else other

    def read_hook(self, payload: Payload) -> list[Event]:
        events = super().read_hook(payload)
        if events and events[0].kind == STOP and not events[0].continued:
            return [*self._rejections(payload, events[0]), *events]
        return events

    def read_prompt(self, event: Event, prompt: str) -> None:
        if prompt.startswith(("<command-message>", "<command-name>")):
            prompt = " ".join(re.findall(r"<command-(?:name|args)>([^<]*)", prompt))
        super().read_prompt(event, prompt)
        if event.text.startswith(_NOTICES):
            event.text, event.injected = "", True
        elif event.text.startswith(_PLAN_OPENING):
            event.text, event.approved_plan = event.text.partition(_PLAN_CLOSING)[0].strip(), True

    def read_result(self, call: Call, fields: Payload, result: Payload) -> None:
        if call.status == FAILED:
            if call.output.startswith(_REJECTION):
                said = call.output.partition(_REASON_OPENING)[2].partition(_REASON_CLOSING)[0]
                call.status, call.reason, call.output = REJECTED, said.strip(), ""
            elif call.output.startswith("Exit code "):
                call.output = call.output.partition("\n")[2]
        elif call.action == COMMAND:
            if result.get("backgroundTaskId") or fields.get("run_in_background"):
                call.status = BACKGROUND
            elif result and not result.get("interrupted"):
                call.status = SUCCEEDED
        elif call.action == EDIT and call.changes:
            call.changes = [_completed(call.changes[0], result)]
        elif call.action == PLAN:
            call.subject = text_in(result, "plan") or call.subject  # the person may edit it
        elif call.action == QUESTION:
            call.answers = _answers(result if "answers" in result else fields)

    def _rejections(self, payload: Payload, stop: Event) -> list[Event]:
        """The calls of this turn that the person rejected with a reason, which no hook reports."""
        turn = text_in(payload, "prompt_id").encode(errors="replace")
        lines = last_lines(text_in(payload, "transcript_path")) if turn else []
        events = []
        for line in lines:
            if _REJECTION.encode() not in line or turn not in line:
                continue
            for result in _blocks(line):
                if result.get("is_error") and (use := _use(lines, text_in(result, "tool_use_id"))):
                    event = Event(TOOL, self.name, stop.session, stop.cwd)
                    event.call = self.read_call(
                        text_in(use, "name"), use.get("input"), result.get("content"), failed=True
                    )
                    if event.call.reason:
                        events.append(event)
        return events


def _blocks(line: bytes) -> list[Payload]:
    """The content blocks in a line of a transcript."""
    return objects_in(object_or_empty(parse_object(line).get("message")).get("content"))


def _use(lines: list[bytes], id: str) -> Payload | None:
    naming = (line for line in lines if id and id.encode(errors="replace") in line)
    return next(
        (block for line in naming for block in _blocks(line) if block.get("id") == id), None
    )


def _completed(change: Change, result: Payload) -> Change:
    """A change with the text that it replaced, as far as the tool's result has that."""
    if isinstance(original := result.get("originalFile"), str):
        change.before = original
    elif result.get("type") == "create":
        change.before = ""
    elif hunks := objects_in(result.get("structuredPatch")):
        lines = [str(line) for hunk in hunks for line in hunk.get("lines") or ()]
        change = Change.from_diff(change.path, lines)
    return change


def _answers(result: Payload) -> list[tuple[str, str]]:
    """Each question with its answer, and any note that the person typed beside it."""
    notes = object_or_empty(result.get("annotations"))
    return [
        (question, f"{answer}\n{text_in(object_or_empty(notes.get(question)), 'notes')}".strip())
        for question, answer in object_or_empty(result.get("answers")).items()
    ]


CLIENT = Claude()
