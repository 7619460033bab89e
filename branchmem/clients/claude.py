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
    words_in,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator, Iterator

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
_INTERRUPTION = "[Request interrupted by user"
# How the prompts begin that it writes itself.
_NOTICES = (
    "This session is being continued from a previous conversation",
    "Stop hook feedback:",
    _INTERRUPTION,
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
    transcripts = ("projects/*/*.jsonl", "projects/*/*/subagents/**/agent-*.jsonl")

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

    def read_transcript(self, transcript: Transcript) -> Generator[Event]:
        about = b"".join(last_lines(transcript.path.removesuffix(".jsonl") + ".meta.json"))
        transcript.agent_type = text_in(parse_object(about), "agentType")
        reader = _TranscriptReader(transcript)
        for record in transcript.records():
            yield from reader.read(record)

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


class _TranscriptReader:
    """Pairs each tool's result with its call, and passes over what a transcript repeats."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._seen: set[str] = set()
        self._calls: dict[str, tuple[Payload, float]] = {}
        # Messages typed while the agent works: those that wait, and the last that it was given.
        self._queue: list[str] = []
        self._given = ""

    def read(self, record: Payload) -> Iterator[Event]:
        transcript, kind = self._transcript, record.get("type")
        if cwd := text_in(record, "cwd"):
            is_first, transcript.cwd = not (transcript.session and transcript.time), cwd
            transcript.session = text_in(record, "sessionId") or transcript.session
            branch = text_in(record, "gitBranch")
            transcript.branch = "" if branch == "HEAD" else branch
            if is_first:
                transcript.parent = transcript.session if record.get("isSidechain") else ""
                yield transcript.event(START)
        attached, progress = (object_or_empty(record.get(name)) for name in ("attachment", "data"))
        if kind in ("user", "assistant"):
            is_nested = record.get("isSidechain") and not transcript.parent
            yield from self._message(record, "sidechain" if is_nested else None)
        elif progress.get("type") == "agent_progress" and not transcript.subagents:
            agent = text_in(progress, "agentId") or "subagent"
            yield from self._message(object_or_empty(progress.get("message")), agent)
        elif attached.get("type") == "queued_command" and not attached.get("isMeta"):
            yield from self._typed_midway(words_in(attached.get("prompt")))
        elif kind == "queue-operation":
            yield from self._move_queue(record)

    def _message(self, record: Payload, agent: str | None) -> Iterator[Event]:
        if (id_ := text_in(record, "uuid")) in self._seen:
            return
        self._seen.update([id_] if id_ else ())
        transcript, message = self._transcript, object_or_empty(record.get("message"))
        blocks, said = objects_in(message.get("content")), words_in(message.get("content"))
        calls = [block for block in blocks if block.get("type") == "tool_use"]
        self._calls |= {text_in(call, "id"): (call, transcript.time) for call in calls}
        if results := [block for block in blocks if block.get("type") == "tool_result"]:
            for result in results:
                if event := self._result(result, record.get("toolUseResult")):
                    event.agent_id = agent
                    yield event
        elif agent or record.get("isMeta") or record.get("isCompactSummary"):
            return
        elif record.get("type") == "assistant":
            if (said or calls) and message.get("model") != "<synthetic>":
                is_final = message.get("stop_reason") == "end_turn"
                yield transcript.message("" if calls else said, is_final=is_final)
        elif said.startswith(_INTERRUPTION):
            yield transcript.message("")
        elif not said.startswith("<command-name>"):  # such as /model, which no agent gets
            yield transcript.prompt(said)

    def _result(self, result: Payload, details: object) -> Event | None:
        transcript, content = self._transcript, result.get("content")
        call, began = self._calls.pop(text_in(result, "tool_use_id"), ({}, 0))
        name, given, failed = text_in(call, "name"), call.get("input"), bool(result.get("is_error"))
        if not name or (
            failed and words_in(content).startswith(("<tool_use_error>", _INTERRUPTION))
        ):
            return None
        answer = words_in(object_or_empty(details).get("content"))
        if name in ("Agent", "Task") and answer and not transcript.subagents:
            agent_type = text_in(object_or_empty(given), "subagent_type")
            return transcript.answer_of_subagent(answer, agent_type)
        response = content if failed else object_or_empty(details) or {"content": content}
        return transcript.call(name, given, response, failed=failed, began=began)

    def _move_queue(self, record: Payload) -> Iterator[Event]:
        """A message is removed when the agent is given it, and dequeued when it starts a turn."""
        operation = record.get("operation")
        if operation == "enqueue":
            self._queue.append(words_in(record.get("content")))
        elif operation == "remove" and self._queue:
            yield from self._typed_midway(self._queue.pop(0))
        else:
            del self._queue[: 1 if operation == "dequeue" else None]

    def _typed_midway(self, text: str) -> Iterator[Event]:
        """Later versions record such a message in the queue, and again as an attachment."""
        if text != self._given:
            self._given = text
            yield self._transcript.prompt(text, midway=True)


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
