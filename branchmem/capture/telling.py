"""Decides when an agent is told something, and sees that nothing is told twice.

What is told is up to `Memory.recall`. A question to it and its answer are plain JSON, so that a
running MCP server can answer in the hook's stead.
"""

from __future__ import annotations

import os
import time

from branchmem import clients
from branchmem.capture import spool
from branchmem.capture.events import is_under, top_of
from branchmem.capture.sessions import Session
from branchmem.core import settings
from branchmem.core.errors import InputError
from branchmem.git.head import find_top

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from branchmem.capture.spool import Event as Spooled
    from branchmem.clients import Event
    from branchmem.memory import Memory

    # `cwd`, and the `arguments` of Memory.recall.
    Question = dict[str, Any]
    # The fields of a Recall, and whether it is `complete`.
    Answer = dict[str, Any]
    Ask = Callable[[Question], Answer | None]

# Seconds that an agent waits for an answer, and that its tool calls go without after none came.
_WAIT = 1.7
_QUIET = 60
# How much of the task is kept: characters of a prompt, files, and lookups.
_PROMPT = 4000
_TOUCHED = 40
_ASKED = 2000
_OCCASIONS = (clients.START, clients.PROMPT, clients.TOOL, spool.POSTED)
_LATE = "branchmem: the briefing is not ready, and will come with your next prompt."


def tell(
    event: Event, session: Session, located: Spooled, prepared: list[Spooled], ask: Ask
) -> tuple[str, str]:
    """The context for the agent and the line for the person, at an event. Either may be empty.

    `located` is where the session stands, and `prepared` is the event as it is spooled. `ask`
    gives None if no answer came in time.
    """
    if event.kind == clients.START:
        _begin(event, session)
    moved_from = _moved_from(event, session.place, located)
    question = _question(event, session, located, prepared, moved_from)
    if not located["git_failed"] and (question or not moved_from):
        session.note_place(located)
    elif session.is_new:
        session.note_place(located | {"repository": None})
    is_briefing = bool(question and question["arguments"]["occasion"] == "start")
    # Clients run hooks side by side, and another must not give the same briefing meanwhile.
    session.briefing_due &= not is_briefing
    # Where nothing can be saved, every event would seem to be the first.
    if not question or (not session.save() and is_briefing and event.kind != clients.START):
        session.save()
        return "", ""
    lookups = question.pop("lookups", [])
    answer = ask(question)

    session = session.reload()
    text, notice = _record(event, session, answer, is_briefing)
    if answer and answer["complete"]:
        session.asked = [*session.asked, *lookups][-_ASKED:]
    if not session.is_new:  # else it cannot be saved, or was just forgotten
        session.save()
    return text, notice


def note_task(session: Session, captured: list[Spooled]) -> None:
    """Add to a session's task the prompt or the files in events that were captured."""
    for event in captured:
        if event.get("prompt"):
            session.prompts = _with_prompt(session.prompts, event["prompt"])
        files = [*event.get("read", ()), *event.get("edits", ())]
        session.touched = [*dict.fromkeys([*session.touched, *files])][-_TOUCHED:]


def answer_from(memory: Memory, question: Question) -> Answer:
    """The answer to a question, from the memory of the question's folder."""
    found = memory.recall(**question["arguments"])
    is_briefing = question["arguments"]["occasion"] == "start"
    complete = not memory.checking and not (is_briefing and spool.has_finished_turns())
    return {"text": found.text, "ids": found.ids, "notice": found.notice, "complete": complete}


def timeout() -> float:
    """The seconds that an agent may be kept waiting for an answer."""
    try:
        return settings.seconds("BRIEFING_WAIT", _WAIT)
    except InputError as error:
        from branchmem.capture import log

        # A slip in a setting should not cost the agent its briefing.
        log.failure("recall", error)
        return _WAIT


def in_time(work: Callable[[], Answer | None], seconds: float) -> Answer | None:
    """What `work` returns, or None if it takes too long or fails, which is logged.

    It may be abandoned at any point, which is as safe as a kill.
    """
    import threading

    from branchmem.capture import log

    outcome: list[Answer | None] = []

    def run() -> None:
        try:
            outcome.append(work())
        except Exception as error:
            log.failure("recall", error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    return outcome[0] if outcome else None


def _begin(event: Event, session: Session) -> None:
    session.briefing_due, session.briefing_late, session.quiet_until = True, False, 0
    if not event.keeps_context:
        session.told, session.briefed, session.asked = [], [], []
        session.compacted = not session.is_new
    if not (event.continued or event.keeps_context):
        session.prompts, session.touched = [], []


def _moved_from(event: Event, before: Spooled, now: Spooled) -> str | None:
    """The branch or repository that a session has left since its last event, if any."""
    if event.kind == clients.START or now["git_failed"] or before["cwd"] is None:
        return None
    if not (now["repository"] or event.head):
        return None
    if before["repository"] != now["repository"]:
        return os.path.basename(top_of(before))
    if before["branch"] == now["branch"]:
        return None
    # The agent knows of a branch that it has just made, and nothing is new there.
    if event.call and before["commit_sha"] == now["commit_sha"]:
        return None
    return str(before["branch"] or "a detached HEAD")


def _question(
    event: Event,
    session: Session,
    located: Spooled,
    prepared: list[Spooled],
    moved_from: str | None,
) -> Question | None:
    """What to ask the store at an event, or None if there is no occasion to."""
    call = event.call
    if not event.takes_context or event.kind not in _OCCASIONS:
        return None
    if call and (call.action == clients.SUBAGENT or time.time() < session.quiet_until):
        return None
    prompts, spooled = session.prompts, prepared[0] if prepared else {}
    if not prompts and event.agent_id:
        prompts = Session.of(event.session).prompts
    if spooled.get("prompt"):
        prompts = _with_prompt(prompts, spooled["prompt"])
    arguments: dict[str, object] = {
        "prompts": prompts,
        "touched": session.touched,
        "told": session.told,
    }
    question: Question = {"cwd": located["cwd"], "arguments": arguments}
    if session.briefing_due:
        arguments["occasion"] = "start"
        return question
    # In the middle of a rebase or a bisection, HEAD is detached only in passing.
    if moved_from and (located["branch"] or not event.call):
        arguments |= {"occasion": "read", "moved_from": moved_from}
    if spooled.get("prompt"):
        arguments["occasion"] = "prompt"
    elif _has_failed(spooled):
        lookup = spool.key(spooled["command"] + spooled["tool_response"])
        if lookup not in session.asked:
            failure = {"command": spooled["command"], "error": spooled["tool_response"]}
            arguments |= {"occasion": "failure", **failure}
            question["lookups"] = [lookup]
    elif files := [f for f in spooled.get("read", ()) if spool.key(f) not in session.asked]:
        # A file is known to its own checkout, which need not be the session's.
        top = None if event.head or "moved_from" in arguments else _top_above(files[0])
        if top or not os.path.isabs(files[0]) or is_under(files[0], top_of(located)):
            arguments |= {"occasion": "read", "files": files}
            question |= {"cwd": located["cwd"] if top in (None, located["worktree"]) else top}
            question["lookups"] = [*map(spool.key, files)]
    return question if "occasion" in arguments else None


def _record(
    event: Event, session: Session, answer: Answer | None, is_briefing: bool
) -> tuple[str, str]:
    """Note in a session what an answer tells it, and return the context and the person's line."""
    complete = bool(answer and answer["complete"])
    if is_briefing:
        session.briefing_due = not complete
        session.briefing_late |= not complete or event.kind != clients.START
    if event.kind != clients.START:
        session.quiet_until = 0 if complete else time.time() + _QUIET
    if answer is None:
        return "", _LATE if event.kind == clients.START and not event.agent_id else ""
    new = [id for id in answer["ids"] if id not in session.told]
    if answer["ids"] and not new:
        return "", ""  # a hook beside this one has just told them
    session.told += new
    if is_briefing:
        session.briefed += new
    return answer["text"], "" if event.agent_id else answer["notice"]


def _with_prompt(prompts: list[str], prompt: str) -> list[str]:
    """The first prompt, which sets the task, and the latest two."""
    if prompts[-1:] != [prompt[:_PROMPT]]:
        prompts = [*prompts, prompt[:_PROMPT]]
    return [*prompts[:1], *prompts[1:][-2:]]


def _has_failed(call: Spooled) -> bool:
    if not call.get("command") or call["status"] is not None:
        return bool(call.get("command") and call["failed"])
    # The client gives no exit status.
    from branchmem.core.commands import error_line

    return bool(error_line(call["tool_response"]))


def _top_above(path: str) -> str | None:
    return find_top(os.path.dirname(path)) if os.path.isabs(path) else None
