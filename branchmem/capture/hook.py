"""What a hook does at each moment of an agent's session."""

from __future__ import annotations

from branchmem import clients
from branchmem.capture import events, sessions
from branchmem.core.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def handle(name: str, payload: object, brief: Callable[[str], str]) -> str | None:
    """Act on a client's payload, and return what to print. `brief` gives a folder's briefing."""
    client = clients.named(name)
    if not isinstance(payload, dict):
        raise InputError("the payload is not a JSON object")
    context = None
    for event in client.read_hook(payload):
        sessions.heard_from(client.name)
        if event.kind == clients.START:
            if not event.agent_id:
                sessions.note_branch(located := events.locate(event))
                if not event.continued:
                    # A turn that is still open here may well be that of a client that died.
                    events.pause_turns(worktree=events.top_of(located))
            context = brief(event.cwd)
        elif event.kind == clients.END:
            if events.pause_turns(session=event.session):
                _drain_soon()
        elif event.kind == clients.PROMPT and event.agent_id:
            continue  # a subagent's task is not the person's next prompt
        elif events.accept(event) and event.kind == clients.STOP:
            _drain_soon()
        if event.kind == clients.PROMPT:
            context = sessions.note_branch(events.locate(event))
    return client.reply(payload, context) if context else None


def _drain_soon() -> None:
    # Imported here, as most events need not pay for it.
    from branchmem.core import process

    process.start("drain")
