"""Codex, and its patch format, which other clients offer to the same models."""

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
    PROMPT,
    QUESTION,
    REMEMBER,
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
    object_or_empty,
    objects_in,
    parse_object,
    text_in,
    text_of,
    user_folder,
    words_in,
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
    "UserPromptSubmit": PROMPT,
    "PreToolUse": REMEMBER,
    "PostToolUse": TOOL,
    "SubagentStart": START,
    "SubagentStop": TOOL,
    "Stop": STOP,
    "SessionEnd": END,
}
_TOOLS = {
    **dict.fromkeys(("Bash", "shell", "shell_command", "exec_command"), COMMAND),
    "apply_patch": EDIT,
    "request_user_input": QUESTION,
    **dict.fromkeys(("update_plan", "write_stdin"), CHORE),
    **dict.fromkeys(("spawn_agent", "wait_agent", "send_input", "close_agent"), CHORE),
    # A script that calls the other tools, whose calls are recorded as well.
    **dict.fromkeys(("exec", "wait"), CHORE),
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
    transcripts = ("sessions/**/rollout-*.jsonl", "archived_sessions/**/rollout-*.jsonl")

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

    def read_transcript(self, transcript: Transcript) -> Generator[Event]:
        reader = _TranscriptReader(transcript)
        for record in transcript.records():
            yield from reader.read(record.get("type"), object_or_empty(record.get("payload")))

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


class _TranscriptReader:
    """Reads a call from the item that completes it or, in earlier versions, from its output."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._calls: dict[str, tuple[str, Payload, float]] = {}
        self._running: dict[str, tuple[str, Payload, float]] = {}
        self._last_prompt = ""
        # A fork begins with a copy of its parent's records, which has lost their times.
        self._is_copy = False

    def read(self, record: object, item: Payload) -> Iterator[Event]:
        transcript, kind = self._transcript, item.get("type")
        if record == "session_meta" and not transcript.session:
            self._begin(item)
            yield transcript.event(START)
        elif kind == "task_started":
            # Both ids begin with their time.
            self._is_copy &= text_in(item, "turn_id") < transcript.session
            self._last_prompt = ""
        elif self._is_copy:
            return
        elif record == "turn_context":
            transcript.cwd = text_in(item, "cwd") or transcript.cwd
            transcript.session = transcript.session or _session_in(transcript.path)
        elif kind == "user_message":
            yield from self._prompt(text_in(item, "message"))
        elif kind in ("agent_message", "task_complete", "turn_aborted") and record == "event_msg":
            self._last_prompt = ""
            said = text_in(item, "last_agent_message", "message")
            yield transcript.message(said, is_final=kind == "task_complete")
        elif kind in ("function_call", "custom_tool_call"):
            given = parse_object(text_in(item, "arguments")) or {"input": item.get("input")}
            name = text_in(item, "namespace") + text_in(item, "name")
            self._calls[text_in(item, "call_id")] = name, given, transcript.time
        elif kind in ("function_call_output", "custom_tool_call_output"):
            if call := self._calls.pop(text_in(item, "call_id"), None):
                yield from self._output(*call, item.get("output"))
        elif kind == "item_completed":
            yield from self._completed(object_or_empty(item.get("item")), item.get("started_at_ms"))

    def _begin(self, meta: Payload) -> None:
        transcript, git = self._transcript, object_or_empty(meta.get("git"))
        transcript.session, transcript.cwd = text_in(meta, "id"), text_in(meta, "cwd")
        transcript.branch, transcript.commit = text_in(git, "branch"), text_in(git, "commit_hash")
        self._is_copy = bool(meta.get("forked_from_id"))
        if subagent := object_or_empty(meta.get("source")).get("subagent"):
            spawn = object_or_empty(object_or_empty(subagent).get("thread_spawn")) or meta
            transcript.parent = text_in(spawn, "parent_thread_id") or "unknown"
            transcript.agent_type = text_in(spawn, "agent_role")

    def _prompt(self, text: str) -> Iterator[Event]:
        if text != self._last_prompt:  # some versions record it in both forms
            self._last_prompt = text
            yield self._transcript.prompt(text)

    def _completed(self, item: Payload, started: object) -> Iterator[Event]:
        transcript, kind = self._transcript, item.get("type")
        began = started / 1000 if isinstance(started, int) and 0 < started < 2**53 else 0
        failed = item.get("status") != "completed"
        if kind in ("CommandExecution", "FileChange", "McpToolCall"):
            self._calls.pop(text_in(item, "id"), None)
        if kind == "UserMessage":
            yield from self._prompt(words_in(item.get("content")))
        elif kind == "AgentMessage":
            yield transcript.message(words_in(item.get("content")), is_final=False)
        elif kind == "CommandExecution":
            from urllib.request import url2pathname

            folder = url2pathname(text_in(item, "cwd").removeprefix("file://"))
            given = {"command": item.get("command"), "workdir": folder}
            output = text_in(item, "aggregated_output")
            yield self._call("Bash", given, output, FAILED if failed else SUCCEEDED, began)
        elif kind == "FileChange":
            event = transcript.call("apply_patch", None, "", failed=failed)
            assert event.call
            event.call.changes = [*_changes_in(object_or_empty(item.get("changes")))]
            yield event
        elif kind == "McpToolCall":
            name = f"mcp__{text_in(item, 'server')}__{text_in(item, 'tool')}"
            yield transcript.call(name, item.get("arguments"), item.get("result"), failed=failed)

    def _output(self, name: str, given: Payload, began: float, result: object) -> Iterator[Event]:
        output = words_in(result)
        if name == "write_stdin":  # which waits for a command that is still running
            name, given, began = self._running.pop(str(given.get("session_id")), ("", {}, 0))
        if CLIENT.action_of(name) not in (COMMAND, EDIT):
            if name:
                yield self._transcript.call(name, given, output, failed=False)
            return
        header, found, body = output.partition("\nOutput:\n")
        if wrapped := parse_object(output):
            code = object_or_empty(wrapped.get("metadata")).get("exit_code")
            header, output = f"Exit code: {code}", text_in(wrapped, "output")
        elif found:
            output = body
        if running := re.search(r"(?m)^Process running with session ID (\d+)", header):
            self._running[running[1]] = name, given, began
        exited = re.search(r"(?m)^(?:Exit code:|Process exited with code) (-?\d+)", header)
        status = BACKGROUND if running else exited and (SUCCEEDED if exited[1] == "0" else FAILED)
        yield self._call(name, given, output, status, began)

    def _call(
        self, name: str, given: Payload, output: str, status: str | None, began: float
    ) -> Event:
        event = self._transcript.call(name, given, output, failed=False, began=began)
        assert event.call
        event.call.status = event.call.status or status
        return event


def _session_in(path: str) -> str:
    """The id that ends a transcript's name, for one whose first record is damaged."""
    return path.removesuffix(".jsonl")[-36:]


def _changes_in(files: Payload) -> Iterator[Change]:
    for path, change in files.items():
        fields = object_or_empty(change)
        content, moved = text_in(fields, "content"), text_in(fields, "move_path")
        if fields.get("type") == "add":
            yield Change(path, "", content)
        elif fields.get("type") == "delete":
            yield Change(path, content, "")
        else:
            yield Change.from_diff(moved or path, text_in(fields, "unified_diff").split("\n"))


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
