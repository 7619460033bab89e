"""Translates between each client's hook protocol and our events."""

from __future__ import annotations

import json
import os

from branchmem.core.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Event = dict[str, Any]

CLIENTS = ("claude", "codex", "gemini")
# The tool call that stands for a subagent's final message.
SUBAGENT = "Subagent"

PROMPT = "prompt"
TOOL = "tool"
STOP = "stop"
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
# Gemini CLI puts the files that a prompt names with @ after it, `.env` among them.
_ATTACHED = "--- Content from referenced files ---"
_NO_RESPONSE = "[no response text]"
_ANNOUNCEMENTS = ("I will ", "I'll ", "Let me ", "Now I ", "Now, I ", "Next, I ", "First, I ")


def moment_of(payload: Event) -> str | None:
    """What a payload tells of, or None if it is of no use to us."""
    name = payload.get("hook_event_name")
    if not name:
        raise InputError("the payload has no hook_event_name")
    # The client's own background agents, which suggest prompts and the like, have no type.
    if payload.get("is_interrupt") or (name == "SubagentStop" and not payload.get("agent_type")):
        return None
    # A subagent's task is not the person's next prompt, which would end the turn.
    if name == "UserPromptSubmit" and payload.get("agent_id"):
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
        "last_assistant_message": payload.get("last_assistant_message"),
    }
    if payload["hook_event_name"] == "PostToolUseFailure":
        body |= {"failed": True, "tool_response": payload.get("error")}
    elif payload["hook_event_name"] == "SubagentStop":
        body |= {"tool_name": SUBAGENT, "tool_response": body["last_assistant_message"]}
    elif payload["hook_event_name"] == "BeforeAgent":
        body["prompt"] = str(body["prompt"] or "").partition(_ATTACHED)[0]
    elif payload["hook_event_name"] == "AfterAgent":
        body["last_assistant_message"] = _conclusion(str(payload.get("prompt_response") or ""))
    return body


def reply(payload: Event, context: str) -> str:
    """What a hook prints to put `context` before the model. All three clients take this form."""
    output = {"hookEventName": payload["hook_event_name"], "additionalContext": context}
    return json.dumps({"hookSpecificOutput": output})


def _conclusion(response: str) -> str:
    """Gemini CLI sends all that the agent said in a turn, with a line before each tool call."""
    *earlier, last = response.removeprefix(_NO_RESPONSE).strip().split("\n")
    return "\n".join([*(line for line in earlier if not line.startswith(_ANNOUNCEMENTS)), last])
