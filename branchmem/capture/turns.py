"""Gathers spooled events into turns, and seals, sets aside and erases them under the lock.

A sealed turn is one file with a fixed uid. A drain that starts over makes the same observations
from it, and the store takes each once. A turn that goes on is sealed again under the same uid.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from filelock import BaseFileLock, FileLock, Timeout
from msgspec import Struct, ValidationError, convert

from branchmem.capture import log, spool
from branchmem.capture.effects import Effects, is_unexamined
from branchmem.capture.events import upgrade
from branchmem.capture.sessions import SESSIONS
from branchmem.capture.spool import (
    BRIEFINGS,
    LAST_TURNS,
    PAUSE,
    POSTED,
    PROMPT,
    SET_ASIDE,
    SPOOL,
    STOP,
    TURN,
    SpoolFile,
)
from branchmem.core.errors import StoreError
from branchmem.core.limits import DAY
from branchmem.core.settings import private_folder

if TYPE_CHECKING:
    from branchmem.capture.spool import Event

# A folder of the home, the ending of files in it, and the seconds for which those are kept.
_KEPT = (
    (SPOOL, ".tmp", 600),
    (LAST_TURNS, "", DAY),
    (BRIEFINGS, "", DAY),
    (SESSIONS, "", 30 * DAY),
)
_ERASE_WAIT = 60.0  # seconds
# Edits of an overlong turn that its next part is anchored with too.
_CARRIED = 200
_UNREADABLE = (ValueError, PermissionError, IsADirectoryError)


class _Location(Struct):
    cwd: str
    project: str | None = None
    worktree: str | None = None
    repository: str | None = None
    branch: str | None = None
    commit_sha: str | None = None


class _Elsewhere(_Location, kw_only=True):
    ran_here: bool


class _Event(_Location, kw_only=True, rename={"session": "contentSessionId", "agent": "agentId"}):
    """The fields that are read before a turn is sealed, and can be set aside by itself."""

    kind: str
    time: float
    session: str
    agent: str | None = None
    tool_name: str = ""
    command: str = ""
    seconds: float | None = None
    read: list[str] = []
    edits: dict[str, object] = {}
    elsewhere: list[_Elsewhere] = []


@dataclass
class Turn:
    """One piece of work: a request, all that was typed and done until it ended, and the answers."""

    file: SpoolFile
    events: list[Event]
    # The spool's files that it was last sealed from.
    sources: list[str] = field(default_factory=list)
    # Whether an earlier state of it may be in the store.
    went_on: bool = False

    @property
    def uid(self) -> str:
        """The start of the uids of its observations."""
        return f"turn:{'-'.join(self.file.stamp.split('-')[:2])}:"


def lock(name: str = "spool") -> BaseFileLock:
    """A lock in the home. The system releases it when its holder dies."""
    return FileLock(os.path.join(private_folder(), f"{name}.lock"), mode=0o600)


def begins_turn(before: list[Event], event: Event) -> bool:
    """True if `event` is no part of the turn whose events came `before` it in its session."""
    if not before or len(before) >= spool.TURN_EVENTS:
        return True
    # A subagent may work on in the background after the turn has ended.
    last = next((each for each in reversed(before) if not each.get("agentId")), before[-1])
    is_over, is_posted = bool(last["kind"] == STOP), bool(last["kind"] == POSTED)
    is_late = event["time"] - before[-1]["time"] >= spool.ABANDONED
    if _is_request(event):
        # Over HTTP no turn need end, so there a prompt cannot be taken for one typed midway.
        has_moved = event.get("branch") != last.get("branch")
        return is_over or is_late or has_moved or is_posted
    if event["kind"] == PROMPT or event.get("continued") or any(map(_is_request, before)):
        return False
    return is_over or (is_late and is_posted)


def _is_request(event: Event) -> bool:
    """True for a prompt that the person wrote, and not the client."""
    return event["kind"] == PROMPT and not event.get("injected")


def finished() -> list[SpoolFile]:
    """The sealed file of each turn that is due, oldest first in a session. Hold the lock."""
    effects = Effects(waiting_events)
    for file in _sealed():
        try:
            turn = read(file)
            if any(map(is_unexamined, turn.events)):
                _seal(turn, effects)
            _release(turn)  # in case a drain was killed while sealing it
        except _UNREADABLE as error:
            set_aside(file, error)
    for sources in spool.split_turns(spool.entries())[0]:
        _seal_session(sources, effects)
    return _sealed()


def _sealed() -> list[SpoolFile]:
    return [file for file in spool.entries() if file.kind == TURN]


def read(file: SpoolFile) -> Turn:
    """The turn in a sealed file. A ValueError if that is damaged."""
    content = spool.read(file.name)
    return Turn(file, events_in(content), content.get("sources", []), bool(content.get("went_on")))


def events_in(content: object) -> list[Event]:
    """The events in a file's JSON: itself, or those gathered in it."""
    events = content.get("events", [content]) if isinstance(content, dict) else []
    try:
        convert(events or None, list[_Event])
    except ValidationError as error:
        raise ValueError(f"this is not an event: {error}") from None
    return list(map(upgrade, events))


def _seal_session(sources: list[SpoolFile], effects: Effects) -> None:
    turn = _last_turn(sources[0])
    for source in sources:
        if source.kind == PAUSE:
            continue
        try:
            events = events_in(spool.read(source.name))
        except _UNREADABLE as error:
            set_aside(source, error)
            continue
        if turn is None or begins_turn(turn.events, events[0]):
            if turn and turn.sources:
                _seal(turn, effects)
            carried = carried_into(events[0], turn.events if turn else [])
            turn = Turn(SpoolFile(f"{source.stamp}.{source.session}.{TURN}.json"), carried)
        turn.events += events
        turn.sources.append(source.name)
    if turn and turn.sources:
        _seal(turn, effects)
    for source in sources:
        if source.kind == PAUSE:
            spool.remove(source.name)


def carried_into(first: Event, before: list[Event]) -> list[Event]:
    """The request and last edits of an overlong turn, if `first` begins its next part."""
    requests = [] if _is_request(first) else list(filter(_is_request, before))[:1]
    return requests and requests + [event for event in before if event.get("edits")][-_CARRIED:]


def _seal(turn: Turn, effects: Effects) -> None:
    turn.events = effects.examined(turn.events)
    content = {"sources": turn.sources, "events": turn.events, "went_on": turn.went_on}
    spool.write(turn.file.name, content)
    _release(turn)


def _release(turn: Turn) -> None:
    """Keep a sealed turn as its session's last, and remove the files that it was made from."""
    if left := [name for name in turn.sources if os.path.exists(spool.path_of(name))]:
        content = {"file": turn.file.name, "events": turn.events}
        spool.write(_last_turn_name(turn.file), content, LAST_TURNS)
        spool.remove(turn.file.name, SET_ASIDE)
        for name in left:
            spool.remove(name)


def _last_turn(file: SpoolFile) -> Turn | None:
    """The last sealed turn of a file's session."""
    with suppress(OSError, ValueError):
        events = events_in(content := spool.read(_last_turn_name(file), LAST_TURNS))
        return Turn(SpoolFile(str(content.get("file"))), events, went_on=True)
    return None


def _last_turn_name(file: SpoolFile) -> str:
    return f"{spool.store_key()}.{file.session}"


def set_aside(file: SpoolFile, error: Exception) -> None:
    os.replace(spool.path_of(file.name), os.path.join(private_folder(SET_ASIDE), file.name))
    log.failure(f"set aside {file.name}", error)


def restore() -> None:
    """Put back all that was set aside, for another try."""
    for file in spool.entries(SET_ASIDE):
        target = os.path.join(private_folder(SPOOL), file.name)
        os.replace(spool.path_of(file.name, SET_ASIDE), target)


def adopt() -> None:
    """Give the configured store the events that were captured for any other."""
    ours = spool.store_key()
    for file in spool.files():
        if file.store:
            name = file.name.replace(f"-{file.store}.", f"-{ours}.")
            os.replace(spool.path_of(file.name), spool.path_of(name))


def sweep() -> None:
    """Remove half-written files, and what was kept for sessions that never came back."""
    for folder, suffix, seconds in _KEPT:
        for name in (name for name in spool.names(folder) if name.endswith(suffix)):
            with suppress(FileNotFoundError):
                if time.time() - os.path.getmtime(spool.path_of(name, folder)) > seconds:
                    spool.remove(name, folder)


def erase(chosen: Callable[[Event], bool], damaged: Callable[[str], bool]) -> int:
    """Erase the chosen events, and the damaged files whose path is chosen. Returns their number."""
    with _locked():
        count = sum(
            _erase_in(name, folder, chosen, damaged)
            for folder in (SPOOL, SET_ASIDE)
            for name in _own_names(folder)
        )
        for folder in LAST_TURNS, SESSIONS:
            for name in spool.names(folder):
                # Half of a turn, if it went on, would be stored over the whole.
                if _erase_in(name, folder, chosen, damaged):
                    spool.remove(name, folder)
        return count


def erase_copies(times: Mapping[str, Collection[float]]) -> None:
    """Erase what is kept of the turns that were under way at the times given for their session."""
    with _locked():
        for folder in SPOOL, SET_ASIDE, LAST_TURNS:
            for name in _own_names(folder):
                with suppress(FileNotFoundError, ValueError):
                    events = events_in(spool.read(name, folder))
                    start, end = events[0]["time"] - 0.001, events[-1]["time"] + 0.001
                    if any(start <= t <= end for t in times.get(events[0]["contentSessionId"], ())):
                        spool.remove(name, folder)


def waiting_events() -> Iterator[Event]:
    """Every readable event that the home keeps for the configured store."""
    for folder in SPOOL, SET_ASIDE, LAST_TURNS:
        for name in _own_names(folder):
            with suppress(OSError, ValueError):
                yield from events_in(spool.read(name, folder))


@contextmanager
def _locked() -> Iterator[None]:
    try:
        held = lock().acquire(_ERASE_WAIT)
    except Timeout:
        raise StoreError("a drain is still running; try again when it has finished") from None
    with held:
        finished()  # so that no event is both in its own file and in a sealed one
        yield


def _own_names(folder: str) -> set[str]:
    """The files in a folder, but for those that wait for another store."""
    ours = (None, spool.store_key())
    others = (file.name for file in spool.files(folder) if file.store not in ours)
    return set(spool.names(folder)).difference(others)


def _erase_in(
    name: str, folder: str, chosen: Callable[[Event], bool], damaged: Callable[[str], bool]
) -> int:
    try:
        try:
            content = spool.read(name, folder)
            events = events_in(content)
        except ValueError:
            if is_chosen := damaged(spool.path_of(name, folder)):
                spool.remove(name, folder)
            return is_chosen
    except FileNotFoundError:
        return 0  # a hook has just renamed it
    kept = [event for event in events if not chosen(event)]
    if len(kept) < len(events) and folder in (SPOOL, SET_ASIDE):
        # The store has no record that it was forgotten.
        spool.exclude(events[0]["contentSessionId"])
    if not kept:
        spool.remove(name, folder)
    elif len(kept) < len(events):
        spool.write(name, content | {"events": kept}, folder)
    return len(events) - len(kept)
