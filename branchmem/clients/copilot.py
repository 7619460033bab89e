"""GitHub Copilot CLI, with its hooks registered under the event names of Claude Code."""

from __future__ import annotations

import json
import os
import re
import time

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
    command_line,
    hunk_lines,
    last_lines,
    object_or_empty,
    parse_object,
    text_in,
    user_folder,
)
from branchmem.clients.codex import read_patch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator

    from branchmem.clients.client import Payload
    from branchmem.clients.hook_files import Hooks
    from branchmem.clients.server_files import Server
    from branchmem.clients.transcripts import Transcript

_EVENTS = {
    "SessionStart": START,
    "UserPromptSubmit": PROMPT,
    "PreToolUse": REMEMBER,
    "PostToolUse": TOOL,
    "PostToolUseFailure": TOOL,
    "SubagentStart": START,
    "SubagentStop": TOOL,
    "PreCompact": START,
    "Stop": STOP,
    "SessionEnd": END,
}
# Hooks get Claude Code's names for its tools. Transcripts have its own.
_TOOLS = {
    **dict.fromkeys(("Read", "view"), READ),
    **dict.fromkeys(("Grep", "Glob", "grep", "glob", "rg"), SEARCH),
    **dict.fromkeys(("Edit", "Write", "edit", "create", "apply_patch"), EDIT),
    **dict.fromkeys(("Bash", "bash", "powershell"), COMMAND),
    **dict.fromkeys(("AskUserQuestion", "ask_user"), QUESTION),
    **dict.fromkeys(("ExitPlanMode", "exit_plan_mode"), PLAN),
    **dict.fromkeys(("Agent", "task", "read_agent", "list_agents", "skill", "sql"), CHORE),
    **dict.fromkeys(("TodoWrite", "update_todo", "report_intent", "task_complete"), CHORE),
}
_EXIT = r"<(?:shellId: \S+ completed|exited) with exit code (-?\d+)>"
_TRANSCRIPT_WAIT = 2.0  # seconds


class Copilot(Client):
    name = "copilot"
    events = _EVENTS
    tools = _TOOLS
    our_tools = "branchmem-"
    edit_fields = ("old_str", "new_str", "file_text")
    advice = "Restart Copilot CLI."
    transcripts = ("session-state/*/events.jsonl",)

    def folder(self) -> str:
        return user_folder("COPILOT_HOME", ".copilot")

    def hooks_file(self) -> str:
        return os.path.join(self.folder(), "hooks", "branchmem.json")

    def hooks(self) -> Hooks:
        from branchmem.clients.hook_files import JsonHooks

        return JsonHooks(
            self.hooks_file(),
            self.hook_options({"type": "command", "timeoutSec": 10}),
            grouped=False,
            is_ours=True,
            # A hook that fails before a tool denies it, as ours would once its Python is gone.
            ending=" || exit 0",
        )

    def server(self) -> Server:
        from branchmem.clients.server_files import JsonServer

        path = os.path.join(self.folder(), "mcp-config.json")
        return JsonServer(path, {"type": "local", "tools": ["*"]})

    def read_hook(self, payload: Payload) -> list[Event]:
        fields = dict(payload)
        if "agentName" in payload and "hook_event_name" not in payload:
            fields |= {"hook_event_name": "SubagentStart", "session_id": payload.get("sessionId")}
        # A subagent sends its events under a session id of its own.
        if payload.get("parent_agent_id") and payload.get("session_id") == payload.get("agent_id"):
            if fields.get("hook_event_name") == "Stop":
                return []  # SubagentStop follows, with its answer
            fields["session_id"] = payload["parent_agent_id"]
        if "tool_result" in payload:
            fields["tool_response"] = payload["tool_result"]
        events = super().read_hook(fields)
        for event in events:
            event.may_be_overtaken = payload.get("source") == "new"
            event.keeps_briefing = payload.get("source") != "resume"
            if event.kind == STOP:
                event.text = event.text or _last_answer(_transcript_until(payload))
        return events

    def read_transcript(self, transcript: Transcript) -> Generator[Event]:
        calls: dict[str, tuple[Payload, float]] = {}
        # In case its first record is damaged.
        folder = os.path.dirname(transcript.path)
        lines = map(os.fsdecode, last_lines(os.path.join(folder, "workspace.yaml")))
        transcript.cwd = next((line[5:].strip() for line in lines if line.startswith("cwd: ")), "")
        transcript.session = os.path.basename(folder)
        for record in transcript.records():
            kind, data = record.get("type"), object_or_empty(record.get("data"))
            agent = text_in(record, "agentId") or text_in(data, "parentToolCallId") or None
            if kind in ("session.start", "session.resume", "session.context_changed") and not agent:
                context = object_or_empty(data.get("context")) or data
                transcript.session = text_in(data, "sessionId") or transcript.session
                transcript.cwd = text_in(context, "cwd") or transcript.cwd
                transcript.branch = text_in(context, "branch")
                transcript.commit = text_in(context, "headCommit")
                yield transcript.event(START)
            elif kind == "tool.execution_start":
                calls[text_in(data, "toolCallId")] = data, transcript.time
            elif kind == "tool.execution_complete" and text_in(data, "toolCallId") in calls:
                event = _read_call(transcript, *calls.pop(text_in(data, "toolCallId")), data)
                event.agent_id = agent
                yield event
            elif kind == "user.message" and not agent and data.get("source") in (None, "user"):
                yield transcript.prompt(text_in(data, "content"))
            elif kind in ("assistant.message", "abort") and not agent:
                said = "" if data.get("toolRequests") else text_in(data, "content")
                yield transcript.message(said)

    def read_result(self, call: Call, fields: Payload, result: Payload) -> None:
        if "text_result_for_llm" in result:
            call.output = text_in(result, "text_result_for_llm")
        if result.get("result_type", "success") != "success":
            call.status = FAILED
        if call.action == COMMAND:
            output, _, last = call.output.rpartition("\n")
            if exited := re.fullmatch(_EXIT, last):
                call.output, call.status = output, SUCCEEDED if exited[1] == "0" else FAILED
            elif last.startswith("<command ") and not call.status:
                call.output, call.status = output, BACKGROUND
        elif call.action == EDIT and not call.paths:
            call.changes = read_patch(command_line(fields))
        elif call.action == QUESTION and call.output.startswith("User "):
            asked = text_in(fields, "question", "message")
            call.answers = [(asked, said)] if (said := call.output.partition(": ")[2]) else []
        elif call.action == PLAN:
            call.subject = text_in(fields, "plan", "summary")

    def reply(self, payload: Payload, context: str, notice: str) -> str:
        lines = [{"type": "progress", "message": notice}] if notice else []
        lines += [{"additionalContext": context}] if context else []
        return "\n".join(map(json.dumps, lines))


def _read_call(transcript: Transcript, start: Payload, began: float, end: Payload) -> Event:
    name, given, failed = text_in(start, "toolName"), start.get("arguments"), not end.get("success")
    output = text_in(object_or_empty(end.get("result") or end.get("error")), "content", "message")
    if name == "task" and not failed and object_or_empty(given).get("mode") != "background":
        return transcript.answer_of_subagent(output, text_in(object_or_empty(given), "agent_type"))
    event = transcript.call(name, given, output, failed=failed, began=began)
    lines = hunk_lines(text_in(object_or_empty(end.get("result")), "detailedContent"))
    if event.call and len(event.call.changes) == 1 and lines:
        event.call.changes = [Change.from_diff(event.call.changes[0].path, lines)]
    return event


def _transcript_until(stop: Payload) -> list[bytes]:
    """The last lines of the transcript, which is written a moment after what it tells of."""
    path, deadline = text_in(stop, "transcript_path"), time.monotonic() + _TRANSCRIPT_WAIT
    while True:
        lines = last_lines(path)
        written = text_in(parse_object(b"".join(lines[-2:])), "timestamp")
        if not path or written >= text_in(stop, "timestamp") or time.monotonic() > deadline:
            return lines
        time.sleep(0.02)


def _last_answer(lines: list[bytes]) -> str:
    """The main agent's last message in this turn, which its Stop event lacks."""
    for record in map(parse_object, reversed(lines)):
        kind = record.get("type")
        if kind in ("user.message", "assistant.message") and not record.get("agentId"):
            said = text_in(object_or_empty(record.get("data")), "content")
            return said if kind == "assistant.message" else ""
    return ""


CLIENT = Copilot()
