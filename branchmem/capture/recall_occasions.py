"""Decides when an agent is told something, and sees that nothing is told twice.

What is told is up to `Memory.recall`. A question to it and its answer are plain JSON, so that
another process can answer in the hook's stead.
"""

from __future__ import annotations

import os
import time

from branchmem import clients
from branchmem.capture import sessions, spool
from branchmem.capture.events import output_of, top_of
from branchmem.core.files import is_under
from branchmem.git.head import find_top

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from branchmem.capture.sessions import Session
    from branchmem.capture.spool import Event as Spooled
    from branchmem.clients import Event

    # `cwd`, and arguments of Memory.recall.
    Question = dict[str, Any]
    # The fields of a Recall, and whether it is `complete`.
    Answer = dict[str, Any]
    # Gives None if no answer came in time.
    Ask = Callable[[Question], Answer | None]

# Seconds that tool calls go without an answer, after one did not come in time.
_QUIET = 60
# How much is kept: characters of a prompt, files, and lookups.
_PROMPT = 4000
_TOUCHED = 40
_ASKED = 2000
_OCCASIONS = (clients.START, clients.PROMPT, *spool.CALLS)
_LATE = "branchmem: the briefing was not ready. It is tried again at your next prompt."


def tell(
    event: Event, session: Session, location: Spooled, prepared: Sequence[Spooled], ask: Ask
) -> tuple[str, str]:
    """The context for the agent and the line for the person, at an event. Either may be empty.

    `location` is where the session stands, and `prepared` is the event as it is spooled.
    """
    if event.kind == clients.START:
        _begin(event, session)
    moved_from = None
    if event.kind == clients.START or not session.location:
        session.note_location(location)
    elif not _is_passing(event, location):
        moved_from = _moved_from(event, session.location, location)
        if not moved_from:
            session.note_location(location)
    if not _may_tell(event, session):
        return "", ""
    spooled = prepared[0] if prepared else {}
    if moved_from:
        session.asked = ()  # the same file has other notes here
    occasion, lookups = _occasion(event, session, location, spooled)
    if not (occasion or moved_from):
        return "", ""

    question = {"cwd": location["cwd"], "occasion": "read", **_task(event, session, spooled)}
    if moved_from and not session.briefing_due:
        question["moved_from"] = moved_from
    answer = ask(question | occasion)
    is_complete = bool(answer and answer["complete"])
    if answer:
        session.told = [*dict.fromkeys([*session.told, *answer["ids"]])]
        if moved_from:
            session.note_location(location)
    text, notice = (answer["text"], answer["notice"]) if answer else ("", "")
    if occasion.get("occasion") == "failure":
        # A cure is told once, however the output of the failure varies.
        lookups.append(spool.key(text))
        text = "" if lookups[-1] in session.asked else text
    if is_complete:
        session.asked = [*session.asked, *lookups][-_ASKED:]
    elif event.kind != clients.START:
        session.quiet_until = time.time() + _QUIET
    if session.briefing_due:
        session.briefed = [*session.briefed, *(answer["ids"] if answer else ())]
        session.briefing_due = not is_complete
        session.briefing_late |= not is_complete

    if event.kind == clients.START and not answer:
        notice = _LATE
    return text, "" if event.agent_id else notice


def note_task(session: Session, captured: Sequence[Spooled]) -> None:
    """Add to a session's task the prompt or the files in events that were captured."""
    for event in captured:
        session.prompts = _with_prompt(session.prompts, event)
        files = [*event.get("read", ()), *event.get("edits", ())]
        session.touched = [*dict.fromkeys([*session.touched, *files])][-_TOUCHED:]


def _begin(event: Event, session: Session) -> None:
    session.briefing_due, session.briefing_late, session.quiet_until = True, False, 0
    if not event.keeps_context:
        session.told = session.briefed = session.asked = ()
        session.compacted = bool(session.location)
        if not event.continued:
            session.drop_words()
    elif not event.keeps_briefing:
        session.told = [id for id in session.told if id not in session.briefed]
        session.briefed = ()


def _may_tell(event: Event, session: Session) -> bool:
    if not event.takes_context or event.kind not in _OCCASIONS:
        return False
    call = event.call
    return not call or (call.action != clients.SUBAGENT and time.time() >= session.quiet_until)


def _is_passing(event: Event, location: Spooled) -> bool:
    """True where a session is outside git for a while, or in the middle of a rebase."""
    if location["git_failed"] or not (location["repository"] or event.head):
        return True
    return bool(event.call and not location["branch"])


def _moved_from(event: Event, before: Spooled, now: Spooled) -> str | None:
    """The branch or repository that a session has left since it was last told, if any."""
    if before["repository"] != now["repository"]:
        return os.path.basename(top_of(before))
    if before["branch"] == now["branch"] or not (before["branch"] or before["commit_sha"]):
        return None
    # The agent knows of a branch that it has just made, and nothing is new there.
    if event.call and before["commit_sha"] == now["commit_sha"]:
        return None
    return str(before["branch"] or "a detached HEAD")


def _occasion(
    event: Event, session: Session, location: Spooled, spooled: Spooled
) -> tuple[Question, list[str]]:
    """The part of a question that says why it is asked, and its lookups. Empty with no reason."""
    if session.briefing_due:
        return {"occasion": "start"}, []
    if spooled.get("prompt"):
        return {"occasion": "prompt"}, []
    if _has_failed(spooled):
        command, error = spooled["command"], output_of(spooled)
        if (lookup := spool.key(command + error)) not in session.asked:
            return {"occasion": "failure", "command": command, "error": error}, [lookup]
    files = [path for path in spooled.get("read", ()) if spool.key(path) not in session.asked]
    if files and (folder := _folder_for(files[0], event, location)):
        return {"occasion": "read", "files": files, "cwd": folder}, [*map(spool.key, files)]
    return {}, []


def _task(event: Event, session: Session, spooled: Spooled) -> Question:
    """The part of a question that says what the agent is at, and what it knows."""
    prompts = session.prompts
    if event.agent_id and not prompts:
        prompts = sessions.peek(event.session).prompts
    is_new = event.kind == clients.START and not event.keeps_context
    knows_its_turns = not (is_new or event.agent_id or session.compacted)
    return {
        "prompts": _with_prompt(prompts, spooled),
        "touched": [*session.touched],
        "told": [*session.told],
        "session": session.location["contentSessionId"] if knows_its_turns else None,
    }


def _with_prompt(prompts: Sequence[str], event: Spooled) -> list[str]:
    """The first prompt, which sets the task, and the latest two, the event's among them."""
    if (prompt := event.get("prompt", "")[:_PROMPT]) and prompt not in prompts[-1:]:
        prompts = [*prompts, prompt]
    return [*prompts[:1], *prompts[1:][-2:]]


def _has_failed(call: Spooled) -> bool:
    if not call.get("command") or call["status"] is not None:
        return bool(call.get("command") and call["failed"])
    # The client gives no exit status. A file that is shown may have any line in it.
    from branchmem.core.commands import error_line

    return not call["read"] and bool(error_line(call["tool_response"]))


def _folder_for(path: str, event: Event, location: Spooled) -> str | None:
    """The folder to ask in about a file, which may be another checkout's. None outside any."""
    cwd: str = location["cwd"]
    if event.head or not os.path.isabs(path):
        return cwd  # the sender has said where this belongs
    top = find_top(os.path.dirname(path))
    if top and top != location["worktree"]:
        return top
    return cwd if is_under(path, top_of(location)) else None
