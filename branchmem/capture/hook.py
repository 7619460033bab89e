"""What a hook does at each event of an agent's session: capture it, and tell the agent."""

from __future__ import annotations

from branchmem import clients
from branchmem.capture import (
    auto_sync,
    background,
    events,
    recall_occasions,
    recall_sources,
    sessions,
    switch,
)
from branchmem.core.errors import BranchmemError, InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from branchmem.capture.sessions import Session
    from branchmem.capture.spool import Event as Spooled
    from branchmem.clients import Event

_UNSPOOLED = (clients.START, clients.REMEMBER, clients.END)


def handle(name: str, payload: object, open_memory: recall_sources.Open) -> str | None:
    """Act on a payload for the hook of the client `name`, and return what to print."""
    if not isinstance(payload, dict):
        raise InputError("the payload is not a JSON object")
    client = clients.named(name).sender_of(payload)
    if client is None:
        return None
    context = notice = ""
    for event in client.read_hook(payload):
        sessions.heard_from(client.name)
        context, notice = _handle(event, lambda question: recall_sources.ask(question, open_memory))
    return client.reply(payload, context, notice) if context or notice else None


def _handle(event: Event, ask: recall_occasions.Ask) -> tuple[str, str]:
    """The context for the agent and the lines for the person."""
    record = sessions.Record(event.session, event.agent_id)
    with record as session:
        _complete(event, session)
        location, prepared = events.locate(event), []
        try:
            prepared = [] if event.kind in _UNSPOOLED else events.prepare(event, location)
            notices = _capture(event, session, location, prepared)
        except (BranchmemError, OSError) as error:
            from branchmem.capture import log

            # The agent can still be told things, as in a sandbox where the home is read-only.
            log.failure("capture", error)
            lost = f"branchmem cannot keep this turn: {log.describe(error)}"
            notices = [lost] if event.kind == clients.PROMPT else []
        # With no record, every event would seem to be the first.
        is_sure = event.kind == clients.START and not record.is_busy
        event.takes_context &= record.lasts or is_sure
        context, notice = recall_occasions.tell(event, session, location, prepared, ask)
    return context, "\n".join(filter(None, [notice, *notices]))


def _complete(event: Event, session: Session) -> None:
    """Add to an event, or to its session, what only the other can tell."""
    if not session.location and event.kind == clients.PROMPT:
        # Its start went unheard, as when the hooks were approved later.
        session.briefing_due = session.briefing_late = session.awaits_start = True
    elif event.kind in (clients.START, clients.STOP):
        event.keeps_context |= event.may_be_overtaken and session.awaits_start
        session.awaits_start = False
    session.parent = event.parent or session.parent
    if session.parent:
        event.session, event.agent_id = session.parent, event.session
    if event.kind == clients.STOP:
        event.text, session.message = session.message or event.text, ""
        if event.agent_id:
            event.kind, event.call = clients.TOOL, clients.Call.of_subagent(event.text)


def _capture(
    event: Event, session: Session, location: Spooled, prepared: list[Spooled]
) -> list[str]:
    """Spool an event, or do what it means for the spool. Returns any lines for the person."""
    if event.kind == clients.START:
        if not (event.agent_id or event.continued):
            # A turn that is still open here may well be that of a client that died.
            events.pause_turns(worktree=events.top_of(location))
            auto_sync.start(location)
    elif event.kind == clients.END:
        session.drop_words()
        if events.pause_turns(session=event.session):
            background.start(location["cwd"])
    elif event.kind == clients.REMEMBER:
        sessions.note_caller(event.text, location)
    elif event.kind == clients.MESSAGE or (event.kind == clients.PROMPT and event.agent_id):
        # Neither is spooled: a subagent's task is not the person's next prompt.
        if not switch.is_off(location):
            session.message = prepared[0].get("last_assistant_message", "")
            recall_occasions.note_task(session, prepared)
    elif captured := events.add(prepared):
        recall_occasions.note_task(session, captured)
        if event.kind == clients.STOP:
            background.start(location["cwd"])
            auto_sync.start(location)
        elif event.kind == clients.PROMPT:
            session.message = ""
            return [] if event.approved_plan else _rule_notices(captured[0]["prompt"])
    return []


def _rule_notices(prompt: str) -> list[str]:
    from branchmem.capture.rules import rules_in
    from branchmem.core.text import one_line

    return [
        f'branchmem keeps a rule for every session: "{one_line(rule)}" To undo it, run '
        "`branchmem list --type rule`, then `branchmem forget ID`."
        for rule in rules_in(prompt)
    ]
