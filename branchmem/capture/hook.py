"""What a hook does at each moment of an agent's session."""

from __future__ import annotations

from branchmem import clients
from branchmem.capture import events, sessions, spool
from branchmem.capture.events import top_of
from branchmem.core.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def handle(client: str, payload: object, brief: Callable[[str], str]) -> str | None:
    """Act on a client's payload, and return what to print. `brief` gives a folder's briefing."""
    if client not in clients.CLIENTS:
        raise InputError(f"unknown client; use `branchmem hook {'|'.join(clients.CLIENTS)}`")
    if not isinstance(payload, dict):
        raise InputError("the payload is not a JSON object")
    moment = clients.moment_of(payload)
    if moment is None:
        return None
    body = clients.body_of(client, payload)
    sessions.heard_from(client)
    context = None
    if moment == clients.START:
        event = events.begin(body)
        sessions.note_branch(event)
        if payload.get("source") != "compact":
            # A turn that is still open here may well be that of a client that died.
            events.pause_turns(worktree=top_of(event))
        context = brief(body["cwd"])
    elif moment == clients.SUBAGENT_START:
        context = brief(body["cwd"])
    elif moment == clients.END:
        if events.pause_turns(session=body["contentSessionId"]):
            _drain_soon()
    elif events.accept(body, moment) and moment == spool.STOP:
        _drain_soon()
    if moment == spool.PROMPT:
        context = sessions.note_branch(events.begin(body))
    return clients.reply(payload, context) if context else None


def _drain_soon() -> None:
    # Imported here, as most events need not pay for it.
    from branchmem.core import process

    process.start("drain")
