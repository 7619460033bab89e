"""Captures and answers an event that was posted to a server, as a hook does for its own."""

from __future__ import annotations

import os
import threading
from typing import TYPE_CHECKING

from branchmem import clients
from branchmem.capture import events, recall_occasions, recall_sources, sessions
from branchmem.core.errors import InputError, NotFoundError
from branchmem.git.head import detect_current_branch, find_top

if TYPE_CHECKING:
    from branchmem.memory import Memory

# Few write at once, so that the drain keeps pace.
_WRITING = threading.Semaphore(3)


def receive(memory: Memory, event: clients.Event) -> tuple[bool, str]:
    """Whether the event was captured, and what the agent is told in reply."""

    def ask(question: recall_occasions.Question) -> recall_occasions.Answer | None:
        return recall_sources.in_time(
            lambda: _answer(memory, event, question), recall_sources.timeout()
        )

    with _WRITING:
        location = events.locate(event)
        prepared = [] if event.kind == clients.START else events.prepare(event, location)
        captured = events.add(prepared)
    with sessions.Record(event.session, event.agent_id) as session:
        recall_occasions.note_task(session, captured)
        context, _notice = recall_occasions.tell(event, session, location, prepared, ask)
    return bool(captured), context


def _answer(
    served: Memory, event: clients.Event, question: recall_occasions.Question
) -> recall_occasions.Answer | None:
    """The answer for where the sender says that it is. None if this machine cannot see that."""
    cwd = question["cwd"]
    here = (find_top(cwd) or cwd) if os.path.isdir(cwd) else None
    revision = event.head.get("commit_sha") or event.head.get("branch")
    if here and revision and revision in detect_current_branch(here):
        revision = None
    # The answer may come from a checkout in another folder than the sender's.
    top = os.path.join(here or cwd, "")
    for name in question.keys() & {"files", "touched"}:
        question[name] = [path.removeprefix(top) for path in question[name]]
    try:
        return recall_sources.from_memory(served.seen_from(event.project, here, revision), question)
    except (InputError, NotFoundError):
        return None
