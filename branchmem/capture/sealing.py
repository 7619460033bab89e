"""Seals a turn's events into one file, which is what makes a drain safe to kill.

From then on the turn has one id and fixed contents. A drain that starts over makes the same
observations under the same uids, and the store takes each uid once. Callers hold the lock.
"""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING

from branchmem.capture import log, spool
from branchmem.capture.sessions import SESSIONS
from branchmem.capture.spool import EARLIER, PROMPT, SET_ASIDE, SPOOL, STOP, TURN, Entry
from branchmem.core.settings import private_folder

if TYPE_CHECKING:
    from branchmem.capture.spool import Event

_DAY = 24 * 60 * 60
# Calls of a paused turn that are kept for the rest of it.
_REMEMBERED = 200
_UNREADABLE = (ValueError, PermissionError, IsADirectoryError)


def seal(sources: list[Entry]) -> Entry:
    """Gather a turn's files into one. Those that cannot be read are set aside."""
    events: list[Event] = []
    for source in sources:
        try:
            events += events_in(spool.read(source.name))
        except _UNREADABLE as error:
            set_aside(source, error)
    events.sort(key=lambda event: event["time"])
    last = sources[-1]
    turn = Entry(f"{last.stamp[:20]}-{os.urandom(6).hex()}.{last.session}.{TURN}.json")
    content = {"sources": [source.name for source in sources], "events": events}
    spool.write(turn.name, content)
    _release(turn, content)
    return turn


def sealed_turns() -> list[Entry]:
    """The turns that earlier drains left, with any sealing that was cut short completed."""
    turns = []
    for entry in spool.entries():
        if entry.kind == TURN:
            try:
                content = spool.read(entry.name)
                events_in(content)
            except _UNREADABLE as error:
                set_aside(entry, error)
            else:
                _release(entry, content)
                turns.append(entry)
    return turns


def events_in(content: object) -> list[Event]:
    """The events in a file's JSON: itself, or those gathered in it."""
    events = content.get("events", [content]) if isinstance(content, dict) else None
    if not isinstance(events, list) or not all(map(_is_event, events)):
        raise ValueError("this is not an event")
    return events


def set_aside(entry: Entry, error: Exception) -> None:
    os.replace(spool.path_of(entry.name), os.path.join(private_folder(SET_ASIDE), entry.name))
    log.failure(f"set aside {entry.name}", error)


def restore() -> None:
    """Put back all that was set aside, for another try."""
    for entry in spool.entries(SET_ASIDE):
        target = os.path.join(private_folder(SPOOL), entry.name)
        os.replace(spool.path_of(entry.name, SET_ASIDE), target)


def sweep() -> None:
    """Clear away half-written files, and what is kept for sessions that never came back."""
    now = time.time()
    for turn in spool.split_turns(spool.entries())[1]:
        if now - turn[-1].time > _DAY and not spool.has_work(turn):
            for entry in turn:
                spool.remove(entry.name)
    for folder, suffix, age in (SPOOL, ".tmp", 600), (SESSIONS, "", 30 * _DAY):
        for name in spool.names(folder):
            try:
                stale = name.endswith(suffix) and (
                    now - os.path.getmtime(spool.path_of(name, folder)) > age
                )
            except FileNotFoundError:
                continue
            if stale:
                spool.remove(name, folder)


def _release(turn: Entry, content: Event) -> None:
    """Remove the files that a sealed turn was made from."""
    left = [name for name in content.get("sources", ()) if os.path.exists(spool.path_of(name))]
    events = content.get("events", ())
    if left and not any(event["kind"] == STOP for event in events):
        # The turn may go on. Its conclusion must then be anchored with the work it speaks of.
        asked = [event for event in events if event["kind"] == PROMPT]
        work = [event for event in events if event.get("edits") or event.get("command")]
        earlier = [{**event, "stored": True} for event in (*asked, *work[-_REMEMBERED:])]
        if earlier and not _has_new_prompt(turn):
            spool.write(f"{turn.stamp}.{turn.session}.{EARLIER}.json", {"events": earlier})
    for name in left:
        spool.remove(name)


def _has_new_prompt(turn: Entry) -> bool:
    """Whether the session's next turn has begun, so that this one cannot go on."""
    later = (e for e in spool.entries() if e.session == turn.session and e.time > turn.time)
    return any(entry.kind == PROMPT for entry in later)


def _is_event(event: object) -> bool:
    shape = {"kind": str, "time": float, "contentSessionId": str, "cwd": str}
    return isinstance(event, dict) and all(
        isinstance(event.get(name), kind) for name, kind in shape.items()
    )
