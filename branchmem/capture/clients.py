"""Translates between each client's hook protocol and our events."""

from __future__ import annotations

import json
import os

from branchmem.capture.spool import PROMPT, STOP, TOOL
from branchmem.core.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from branchmem.capture.spool import Event

CLIENTS = ("claude", "codex", "gemini")
# The tool call that stands for a subagent's final message.
SUBAGENT = "Subagent"

# Moments in a session that are not spooled.
START = "start"
SUBAGENT_START = "subagent start"
END = "end"

_MOMENTS = {
    "SessionStart": START,
    "SubagentStart": SUBAGENT_START,
    "UserPromptSubmit": PROMPT,
    "BeforeAgent": PROMPT,
    "PostToolUse": TOOL,
    "PostToolUseFailure": TOOL,
    "AfterTool": TOOL,
    "SubagentStop": TOOL,
    "Stop": STOP,
    "AfterAgent": STOP,
    "SessionEnd": END,
}


def moment_of(payload: Event) -> str | None:
    """What a payload tells of, or None if it is of no use to us."""
    name = payload.get("hook_event_name")
    if not name:
        raise InputError("the payload has no hook_event_name")
    # The client's own background agents, which suggest prompts and the like, have no type.
    if payload.get("is_interrupt") or (name == "SubagentStop" and not payload.get("agent_type")):
        return None
    return _MOMENTS.get(str(name))


def body_of(client: str, payload: Event) -> Event:
    """A hook's payload in the shape of the HTTP body."""
    if not payload.get("session_id"):
        raise InputError("the payload has no session_id")
    body = {
        "contentSessionId": payload["session_id"],
        "platformSource": client,
        "cwd": os.path.abspath(payload.get("cwd") or "."),
        "agentId": payload.get("agent_id"),
        "agentType": payload.get("agent_type"),
        "prompt": payload.get("prompt"),
        "tool_name": payload.get("tool_name"),
        "tool_input": payload.get("tool_input"),
        "tool_response": payload.get("tool_response"),
        "last_assistant_message": payload.get("last_assistant_message")
        or payload.get("prompt_response"),
    }
    if payload["hook_event_name"] == "PostToolUseFailure":
        body |= {"failed": True, "tool_response": payload.get("error")}
    elif payload["hook_event_name"] == "SubagentStop":
        body |= {"tool_name": SUBAGENT, "tool_response": body["last_assistant_message"]}
    return body


def reply(payload: Event, context: str) -> str:
    """What a hook prints to put `context` before the model. All three clients take this form."""
    output = {"hookEventName": payload["hook_event_name"], "additionalContext": context}
    return json.dumps({"hookSpecificOutput": output})
