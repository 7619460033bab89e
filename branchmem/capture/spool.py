"""The private folder where events wait for the drain, one to a file.

A file is named STAMP.SESSION.KIND.json, so one listing tells which turns are over.
"""

from __future__ import annotations

import json
import os
import time
import zlib

from branchmem.core.errors import StoreError
from branchmem.core.files import write_atomically
from branchmem.core.settings import home, private_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    Event = dict[str, Any]

SPOOL = "spool"
SET_ASIDE = "set-aside"

PROMPT = "prompt"
TOOL = "tool"
POSTED = "posted"  # a tool call from a sender that may never end its turn
STOP = "stop"
PAUSE = "pause"  # the turn is to be stored as far as it got, and may yet go on
EARLIER = "earlier"  # what the rest of a paused turn needs to know of its start
TURN = "turn"  # the events of one turn, sealed together by a drain
CALLS = (TOOL, POSTED)

# Seconds of silence after which a client counts as dead, and a sender as done.
ABANDONED = 15 * 60
POSTED_IDLE = 3
# Seconds that a posted event waits at most, however busy its sender stays.
POSTED_WAIT = 5
# A longer turn is stored in parts, which keeps a drain's memory flat.
TURN_EVENTS = 1000

_own_stamp = 0


class Entry:
    """A file in the spool, and what its name says."""

    __slots__ = ("kind", "name", "session", "stamp", "time")

    def __init__(self, name: str) -> None:
        self.name = name
        self.stamp, self.session, self.kind, _ = name.split(".")
        self.time = int(self.stamp.partition("-")[0]) / 1e9


def session_key(session: str) -> str:
    """Stands for a session in file names, which its own id may be unfit for."""
    data = session.encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def add(kind: str, event: Event) -> None:
    """Write an event that is already redacted. Once this returns, it is on disk."""
    session, now = event["contentSessionId"], _stamp()
    if kind != POSTED and (last := last_stamp(session)):
        # A clock that is set back must not put the end of a turn before its start.
        now = max(now, last + 1000)
    name = f"{now:020}-{os.urandom(6).hex()}.{session_key(session)}.{kind}.json"
    write(name, {**event, "kind": kind, "time": now / 1e9})


def last_stamp(session: str) -> int | None:
    """The time of a session's newest waiting event, in nanoseconds."""
    key = session_key(session)
    own = [name[:20] for name in names() if key in name and name[:20].isdecimal()]
    return int(own[-1]) if own else None


def _stamp() -> int:
    """Where the clock ticks slowly, one process's events must still keep their order."""
    global _own_stamp
    now = time.time_ns()
    _own_stamp = now = _own_stamp + 1000 if 0 <= _own_stamp - now < 10**9 else now
    return now


def write(name: str, content: Event, folder: str = SPOOL) -> None:
    path = os.path.join(private_folder(folder), name)
    write_atomically(path, json.dumps(content).encode(), durable=True)


def read(name: str, folder: str = SPOOL) -> Any:
    with open(path_of(name, folder), "rb") as file:
        return json.load(file)


def remove(name: str, folder: str = SPOOL) -> None:
    try:  # noqa: SIM105 - the hook has no time to import contextlib
        os.unlink(path_of(name, folder))
    except FileNotFoundError:
        pass


def path_of(name: str, folder: str = SPOOL) -> str:
    return os.path.join(home(), folder, name)


def names(folder: str = SPOOL) -> list[str]:
    """Every file in a folder of the home, oldest event first."""
    try:
        return sorted(os.listdir(os.path.join(home(), folder)))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise StoreError(
            f"cannot read {error.filename}: {error.strerror}; make it this user's own again"
        ) from error


def entries(folder: str = SPOOL) -> list[Entry]:
    """The files that are whole, and ours."""
    return [
        Entry(name)
        for name in names(folder)
        if name.endswith(".json") and name.count(".") == 3 and name[:20].isdecimal()
    ]


def has_finished_turns() -> bool:
    """Whether a drain would find something to store."""
    waiting = entries()
    return any(entry.kind == TURN for entry in waiting) or bool(split_turns(waiting)[0])


def split_turns(waiting: Iterable[Entry]) -> tuple[list[list[Entry]], list[list[Entry]]]:
    """The turns that are due to be stored, and those still under way."""
    due: list[list[Entry]] = []
    current: dict[str, list[Entry]] = {}
    for entry in waiting:
        if entry.kind == TURN:
            continue
        if entry.kind == PROMPT and entry.session in current:
            due.append(current.pop(entry.session))
        turn = current.setdefault(entry.session, [])
        turn.append(entry)
        if entry.kind == STOP or len(turn) >= TURN_EVENTS:
            due.append(current.pop(entry.session))
    now = time.time()
    under_way: list[list[Entry]] = []
    for turn in current.values():
        (due if _has_lapsed(turn, now) else under_way).append(turn)
    return due, under_way


def has_work(turn: Iterable[Entry]) -> bool:
    return any(entry.kind in CALLS for entry in turn)


def _has_lapsed(turn: list[Entry], now: float) -> bool:
    if turn[-1].kind == PAUSE:
        return True
    # An event from the future must not wait for a clock that was set back to catch up.
    silence = abs(now - turn[-1].time)
    if posted := [entry for entry in turn if entry.kind == POSTED]:
        return silence >= POSTED_IDLE or now - posted[0].time >= POSTED_WAIT
    return has_work(turn) and silence >= ABANDONED
