"""What a hook does at each event of an agent's session: capture it, and tell the agent."""

from __future__ import annotations

from branchmem import clients
from branchmem.capture import background, events, sessions, sockets, telling
from branchmem.capture.sessions import Session
from branchmem.core.errors import BranchmemError, InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from branchmem.capture.spool import Event as Spooled
    from branchmem.capture.telling import Answer, Question
    from branchmem.clients import Event
    from branchmem.memory import Memory

    # Opens the memory of a folder, with the seconds that it may wait for a drain or for git.
    Open = Callable[[str, float], Memory]

# The shares of the agent's wait for a server that may hang, and for each slow step without one.
_SERVER_SHARE = 0.5
_STEP_SHARE = 0.41
_LONGEST_FOR_SERVER = 3.0  # seconds
_UNSPOOLED = (clients.START, clients.REMEMBER, clients.END)


def handle(name: str, payload: object, open_memory: Open) -> str | None:
    """Act on a payload for the hook of the client `name`, and return what to print."""
    if not isinstance(payload, dict):
        raise InputError("the payload is not a JSON object")
    client = clients.named(name).sender_of(payload)
    if client is None:
        return None
    context = notice = ""
    for event in client.read_hook(payload):
        sessions.heard_from(client.name)
        context, notice = _handle(event, lambda question: _ask(question, open_memory))
    return client.reply(payload, context, notice) if context or notice else None


def _handle(event: Event, ask: telling.Ask) -> tuple[str, str]:
    """The context for the agent and the line for the person."""
    session = Session.of(event.session, event.agent_id)
    session.parent = event.parent or session.parent
    # Its start went unheard, as when the hooks were approved later.
    session.briefing_due |= session.is_new and event.kind == clients.PROMPT
    if session.parent:
        event.session, event.agent_id = session.parent, event.session
    if event.kind == clients.STOP:
        event.text, session.answer = event.text or session.answer, ""
        if event.agent_id:
            event.kind, event.call = clients.TOOL, clients.Call.of_subagent(event.text)
    located, prepared, notices = events.locate(event), [], []
    try:
        prepared = [] if event.kind in _UNSPOOLED else events.prepare(event)
        notices = _capture(event, session, located, prepared)
    except (BranchmemError, OSError) as error:
        from branchmem.capture import log

        # The agent can still be told things, as in a sandbox where the home is read-only.
        log.failure("capture", error)
        if event.kind == clients.PROMPT:
            notices.append(f"branchmem cannot keep this turn: {log.describe(error)}")
    if event.kind == clients.END:
        session.prompts, session.touched, session.answer = [], [], ""
    context, notice = telling.tell(event, session, located, prepared, ask)
    return context, "\n".join(filter(None, [notice, *notices]))


def _capture(
    event: Event, session: Session, located: Spooled, prepared: list[Spooled]
) -> list[str]:
    """Spool an event, or do what it means for the spool. Returns any lines for the person."""
    if event.kind == clients.START:
        if not (event.agent_id or event.continued):
            # A turn that is still open here may well be that of a client that died.
            events.pause_turns(worktree=events.top_of(located))
    elif event.kind == clients.END:
        if events.pause_turns(session=event.session):
            background.start()
    elif event.kind == clients.REMEMBER:
        sessions.note_caller(event.text, located)
    elif event.kind == clients.MESSAGE or (event.kind == clients.PROMPT and event.agent_id):
        # Neither is spooled: a subagent's task is not the person's next prompt.
        if not events.is_off(located):
            session.answer = prepared[0].get("last_assistant_message", "")
            telling.note_task(session, prepared)
    elif captured := events.add(prepared):
        telling.note_task(session, captured)
        if event.kind == clients.STOP:
            background.start()
        elif event.kind == clients.PROMPT:
            session.answer = ""
            return [] if event.approved_plan else _rule_notices(captured[0]["prompt"])
    return []


def _rule_notices(prompt: str) -> list[str]:
    from branchmem.capture.rules import rules_in
    from branchmem.core.text import one_line

    return [
        f'branchmem keeps this as a rule for every session: "{one_line(rule)}" To undo it, find '
        "its id with `branchmem list --type rule` and run `branchmem forget ID`."
        for rule in rules_in(prompt)
    ]


def _ask(question: Question, open_memory: Open) -> Answer | None:
    """The answer of a running MCP server or else of this process, if either is in time."""
    seconds = telling.timeout()
    if answer := sockets.ask(question, min(seconds * _SERVER_SHARE, _LONGEST_FOR_SERVER)):
        return answer

    def work() -> Answer:
        with open_memory(question["cwd"], seconds * _STEP_SHARE) as memory:
            return telling.answer_from(memory, question)

    answer = telling.in_time(work, seconds)
    if not answer or not answer["complete"]:
        background.start(question["cwd"])
    return answer
