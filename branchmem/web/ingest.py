"""Routes that take an agent's events. Each is in the spool before its answer leaves."""

from __future__ import annotations

import json
import os
from asyncio import wrap_future
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import BaseModel, Field, StringConstraints, field_validator

from branchmem.capture import events, sessions, spool
from branchmem.checkout import NO_FOLDER
from branchmem.core.errors import InputError

router = APIRouter(prefix="/api/sessions", tags=["capture"])

# Their own, so that slow reads hold no sender up, and few, so that the drain keeps pace.
_WRITERS = ThreadPoolExecutor(3, "spool")

Label = Annotated[str, StringConstraints(strip_whitespace=True)]


class Event(BaseModel):
    """Fields that we do not know are passed over, so that a hook's body can be sent as it is."""

    contentSessionId: Label = Field(min_length=1, description="The id of the agent's session.")
    cwd: str | None = Field(None, description="The agent's working folder.")
    project: Label | None = Field(None, description="For a sender on another machine.")
    branch: str | None = Field(None, description="Kept even if null. If absent, from `cwd`.")
    commit_sha: str | None = Field(None, description="Kept even if null. If absent, from `cwd`.")
    platformSource: str | None = Field(None, description="The client, such as `claude`.")
    agentId: str | None = None
    agentType: str | None = None


class ToolCall(Event):
    tool_name: Label = Field(min_length=1)
    tool_input: Any = None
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
        None, description="For the agent to read: its checkout has moved to another branch."
    )


@router.post("/observations", status_code=202)
async def post_tool_call(call: ToolCall) -> Receipt:
    """Take a tool call. Its work is listed within ten seconds, even if no turn ends."""
    return await wrap_future(_WRITERS.submit(_accept, call, spool.POSTED))


@router.post("/prompt", status_code=202)
async def post_prompt(prompt: Prompt) -> Receipt:
    """Begin a turn with what the person asked."""
    return await wrap_future(_WRITERS.submit(_accept, prompt, spool.PROMPT))


@router.post("/stop", status_code=202)
async def post_stop(stop: Stop) -> Receipt:
    """End a turn with what the agent concluded."""
    return await wrap_future(_WRITERS.submit(_accept, stop, spool.STOP))


def _accept(event: Event, kind: str) -> Receipt:
    sent = events.from_body(_body_of(event), kind)
    captured = bool(events.accept(sent))
    context = sessions.note_branch(events.locate(sent)) if kind == spool.PROMPT else None
    return Receipt(captured=captured, context=context)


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
