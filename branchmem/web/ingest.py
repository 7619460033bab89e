"""Routes that take an agent's events. Each is in the spool before its answer leaves."""

from __future__ import annotations

import json
import os
from asyncio import wrap_future
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BaseModel, Field, StringConstraints, field_validator

from branchmem import clients
from branchmem.capture import events, posted, spool
from branchmem.core.errors import InputError
from branchmem.known_checkouts import NO_FOLDER
from branchmem.memory import Memory
from branchmem.web.params import Served, api_router

router = api_router("capture")

# Their own, so that slow reads hold no sender up.
_THREADS = ThreadPoolExecutor(32, "ingest")

Label = Annotated[str, StringConstraints(strip_whitespace=True)]


class Event(BaseModel):
    """Fields that we do not know are passed over, so that a hook's body can be sent as it is."""

    contentSessionId: Label = Field(min_length=1, description="The id of the agent's session.")
    cwd: str | None = Field(
        None, description="The agent's folder, as an absolute path. Required without `project`."
    )
    project: Label | None = Field(
        None, description="For a sender on another machine, which should send `commit_sha` too."
    )
    branch: str | None = Field(None, description="Kept even if null. If absent, from `cwd`.")
    commit_sha: str | None = Field(
        None, description="The full id. Kept even if null. If absent, from `cwd`."
    )
    platformSource: str | None = Field(None, description="The client, such as `claude`.")
    agentId: str | None = Field(None, description="The id of the subagent that made the call.")
    agentType: str | None = Field(None, description="The kind of that subagent.")


class ToolCall(Event):
    tool_name: Label = Field(min_length=1)
    tool_input: Any = Field(None, description="An object, or a string that holds one as JSON.")
    tool_response: Any = None
    failed: bool = False

    @field_validator("tool_input")
    @classmethod
    def _as_object(cls, given: object) -> object:
        """Model APIs give a call's arguments as JSON text, and senders pass that on."""
        with suppress(ValueError, RecursionError):
            if isinstance(given, str) and isinstance(fields := json.loads(given), dict):
                return fields
        return given


class Prompt(Event):
    prompt: str


class Stop(Event):
    last_assistant_message: str | None = None


class Receipt(BaseModel):
    captured: bool = Field(
        description="False for an agent's own housekeeping, and where capture is switched off."
    )
    context: str | None = Field(
        None, description="For the agent to read: what is known of this prompt, file or failure."
    )


@router.post("/sessions/start", status_code=202)
async def post_start(start: Event, memory: Served) -> Receipt:
    """Begin a session, or its context anew. The briefing is in `context`, and is not told again."""
    return await _receive(memory, start, clients.START)


@router.post("/sessions/observations", status_code=202)
async def post_tool_call(call: ToolCall, memory: Served) -> Receipt:
    """Take a tool call. Its work is listed within ten seconds, even if no turn ends.

    What the turn does after that is stored as its next part.
    """
    return await _receive(memory, call, spool.POSTED)


@router.post("/sessions/prompt", status_code=202)
async def post_prompt(prompt: Prompt, memory: Served) -> Receipt:
    """Begin a turn with what the person asked."""
    return await _receive(memory, prompt, spool.PROMPT)


@router.post("/sessions/stop", status_code=202)
async def post_stop(stop: Stop, memory: Served) -> Receipt:
    """End a turn with what the agent concluded."""
    return await _receive(memory, stop, spool.STOP)


async def _receive(memory: Memory, body: Event, kind: str) -> Receipt:
    event = events.from_body(_body_of(body), kind)
    captured, context = await wrap_future(_THREADS.submit(posted.receive, memory, event))
    return Receipt(captured=captured, context=context or None)


def _body_of(event: Event) -> dict[str, Any]:
    """Only the fields that were sent, since a null means something that an absence does not."""
    body = {name: getattr(event, name) for name in event.model_fields_set}
    cwd = event.cwd or ""
    if os.path.isabs(cwd) and (event.project or os.path.isdir(cwd)):
        return body
    if event.project:
        # A relative path would be read from the server's folder, which is not the sender's.
        return body | {"cwd": NO_FOLDER}
    raise InputError("cwd must be the absolute path of a folder on this machine; or send a project")
