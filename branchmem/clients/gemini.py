"""Gemini CLI."""

from __future__ import annotations

import os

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
    SUCCEEDED,
    TOOL,
    Call,
    Change,
    Event,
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
from branchmem.core.settings import FOR_SERVERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator, Iterator

    from branchmem.clients.client import Payload
    from branchmem.clients.hook_files import Hooks
    from branchmem.clients.server_files import Server
    from branchmem.clients.transcripts import Transcript

_EVENTS = {
    "SessionStart": START,
    "BeforeAgent": PROMPT,
    "BeforeTool": REMEMBER,
    "AfterTool": TOOL,
    "PreCompress": START,
    "AfterAgent": STOP,
    "SessionEnd": END,
}
_TOOLS = {
    "read_file": READ,
    **dict.fromkeys(("grep_search", "search_file_content", "glob"), SEARCH),
    **dict.fromkeys(("replace", "write_file"), EDIT),
    "run_shell_command": COMMAND,
    "ask_user": QUESTION,
    "exit_plan_mode": PLAN,
    **dict.fromkeys(("write_todos", "update_topic", "enter_plan_mode"), CHORE),
}
# It puts the files that a prompt names with @ after it, `.env` among them.
_ATTACHED = "--- Content from referenced files ---"
# How the messages begin that it records as the person's, and writes itself.
_NOTICES = ("<session_context>", "<state_snapshot>", "System: ", "This is the Gemini CLI.")
_NO_RESPONSE = "[no response text]"
_ANNOUNCEMENTS = ("I will ", "I'll ", "Let me ", "Now I ", "Now, I ", "Next, I ", "First, I ")
_FAILURES = ("Exit Code: ", "Signal: ")
_TRAILERS = (*_FAILURES, "Background PIDs: ", "Process Group PGID: ")


class Gemini(Client):
    name = "gemini"
    events = _EVENTS
    tools = _TOOLS
    chores = ("tracker_",)
    our_tools = "mcp_branchmem_"
    advice = "Restart Gemini CLI, and trust the folders that you work in when it asks."
    transcripts = ("tmp/*/chats/session-*.json", "tmp/*/chats/**/*.jsonl")

    def folder(self) -> str:
        return os.path.join(user_folder("GEMINI_CLI_HOME"), ".gemini")

    def hooks_file(self) -> str:
        return os.path.join(self.folder(), "settings.json")

    def hooks(self) -> Hooks:
        from branchmem.clients.hook_files import JsonHooks

        return JsonHooks(
            self.hooks_file(),
            self.hook_options({"timeout": 10_000})
            | {"PreCompress": {"matcher": "manual", "timeout": 10_000}, "SessionEnd": {}},
            # It takes a status above 1 for a refusal, such as the shell's once our Python is gone.
            ending=" || exit 1",
            off_switch=(("hooksConfig", "enabled"), False),
            takes_comments=True,
        )

    def server(self) -> Server:
        from branchmem.clients.server_files import JsonServer

        return JsonServer(
            self.hooks_file(), {"env": {name: f"${{{name}:-}}" for name in FOR_SERVERS}}
        )

    def read_hook(self, payload: Payload) -> list[Event]:
        # It sends PreCompress before each request too, whether or not it then compresses.
        events = [] if payload.get("trigger") == "auto" else super().read_hook(payload)
        for event in events:
            if payload["hook_event_name"] == "PreCompress":
                event.continued, event.takes_context = True, False
            elif event.kind == START:
                # It drops context from the start when it resumes, and any after /clear.
                event.keeps_briefing, event.takes_context = False, payload.get("source") != "clear"
            elif event.kind == STOP:
                event.text = _conclusion(text_in(payload, "prompt_response"))
        return events

    def read_transcript(self, transcript: Transcript) -> Generator[Event]:
        seen: set[str] = set()  # a message is written again whenever it changes
        for record in transcript.records():
            if not transcript.session:
                _begin(transcript, record)
            yield transcript.event(START)
            messages = objects_in(object_or_empty(record.get("$set")).get("messages"))
            for message in messages or [record]:
                yield from _read_message(transcript, message, seen)

    def read_prompt(self, event: Event, prompt: str) -> None:
        super().read_prompt(event, prompt.partition(_ATTACHED)[0])

    def read_result(self, call: Call, fields: Payload, result: Payload) -> None:
        call.output = call.output.removeprefix("<untrusted_context>\n")
        call.output = call.output.removesuffix("\n</untrusted_context>")
        shown = object_or_empty(result.get("returnDisplay"))
        if call.action == COMMAND:
            _read_ending(call)
        elif call.action == EDIT and call.paths and "newContent" in shown:
            texts = text_in(shown, "originalContent"), text_in(shown, "newContent")
            call.changes = [Change(call.paths[0], *texts)]
        elif call.action == QUESTION:
            given = object_or_empty(parse_object(call.output).get("answers"))
            call.answers = [
                (text_in(question, "question"), answer)
                for number, question in enumerate(objects_in(fields.get("questions")))
                if (answer := text_in(given, str(number)))
            ]
        elif call.action == PLAN:
            _read_verdict(call, text_in(result, "returnDisplay"))


def _begin(transcript: Transcript, first: Payload) -> None:
    """Its folder is in a file beside its chats or, in earlier versions, known only by a hash."""
    from hashlib import sha256

    project, _, within = transcript.path.rpartition(f"{os.sep}chats{os.sep}")
    transcript.parent = os.path.dirname(within)
    transcript.session = text_in(first, "sessionId") or os.path.basename(within)
    hashed = text_in(first, "projectHash") or os.path.basename(project)
    alike = (f for f in transcript.folders if sha256(os.fsencode(f)).hexdigest() == hashed)
    written = b"".join(last_lines(os.path.join(project, ".project_root"))).strip()
    transcript.cwd = os.fsdecode(written) or next(alike, "")


def _read_message(transcript: Transcript, message: Payload, seen: set[str]) -> Iterator[Event]:
    transcript.note_time(message)
    content, began = message.get("displayContent") or message.get("content"), transcript.time
    parts = (text_in(part, "text") for part in objects_in(content) if not part.get("thought"))
    said = content if isinstance(content, str) else "".join(parts)
    calls = objects_in(message.get("toolCalls"))
    key = f"{text_in(message, 'id')} {len(said)} {bool(calls)}"
    if key not in seen:
        seen.add(key)
        if message.get("type") == "gemini":
            yield transcript.message("" if calls else said)
        elif message.get("type") == "user" and said and not said.startswith(_NOTICES):
            yield transcript.prompt(said)
    for call in calls:
        if call.get("status") in ("success", "error") and text_in(call, "id") not in seen:
            seen.add(text_in(call, "id"))
            transcript.note_time(call)
            part = next(iter(objects_in(call.get("result"))), {})
            result = object_or_empty(object_or_empty(part.get("functionResponse")).get("response"))
            output = text_in(result, "output", "error")
            response = {"llmContent": output, "returnDisplay": call.get("resultDisplay")}
            name, failed = text_in(call, "name"), call["status"] == "error"
            yield transcript.call(name, call.get("args"), response, failed=failed, began=began)


def _read_ending(call: Call) -> None:
    """Take the status of a command from the lines around its output, and those lines away."""
    if call.output.startswith(("Command is running in background", "Command moved to background")):
        call.status = BACKGROUND
    elif call.output.startswith("Output: "):
        lines = call.output.removeprefix("Output: ").split("\n")
        call.status = call.status or SUCCEEDED
        while lines and lines[-1].startswith(_TRAILERS):
            if lines.pop().startswith(_FAILURES):
                call.status = FAILED
        call.output = "" if lines == ["(empty)"] else "\n".join(lines)


def _read_verdict(call: Call, shown: str) -> None:
    """Fill in an approved plan from its file, or else the person's reason for rejecting it."""
    if shown.startswith("Plan approved: "):
        lines = last_lines(shown.removeprefix("Plan approved: "))
        call.subject = b"\n".join(lines).decode(errors="replace")
    elif call.status != FAILED:
        said = call.output.partition("User feedback: ")[2].partition("\n\nThe plan is stored")[0]
        call.status, call.reason = REJECTED, said


def _conclusion(response: str) -> str:
    """The answer in all that the agent said in a turn, which has a line before each tool call."""
    *earlier, last = response.removeprefix(_NO_RESPONSE).strip().split("\n")
    return "\n".join([*(line for line in earlier if not line.startswith(_ANNOUNCEMENTS)), last])


CLIENT = Gemini()
