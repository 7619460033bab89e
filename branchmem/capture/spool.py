"""The private folder where events wait for the drain, one to a file.

A file is named TIME-RANDOM-STORE.SESSION.KIND.json, so one listing tells which turns are over.
"""

from __future__ import annotations

import json
import os
import time
import zlib

from branchmem.core.errors import StoreError
from branchmem.core.files import write_atomically
from branchmem.core.settings import home, private_folder, store_url

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    Event = dict[str, Any]

# Folders of the home.
SPOOL = "spool"
SET_ASIDE = "set-aside"
LAST_TURNS = "last-turns"  # each session's last turn, in case it goes on
BRIEFINGS = "briefings"  # each folder's last briefing
EXCLUDED = "excluded"  # an empty file for each session that was not to be kept

PROMPT = "prompt"
TOOL = "tool"
POSTED = "posted"  # a tool call from a sender that may never end its turn
STOP = "stop"
PAUSE = "pause"  # the turn is to be stored as far as it got, and may yet go on
TURN = "turn"  # the events of one turn, sealed together by a drain
CALLS = (TOOL, POSTED)

# Seconds of silence after which a client counts as dead, and a sender as done.
ABANDONED = 15 * 60
POSTED_IDLE = 3
# Seconds that a posted event waits at most, however busy its sender stays.
POSTED_WAIT = 5
# A longer turn is stored in parts, which keeps a drain's memory flat.
TURN_EVENTS = 1000

# The options of a URL that choose a database. The others only say how to reach it.
_ADDRESS = ("host=", "hostaddr=", "port=", "dbname=", "service=", "options=")

_own_stamp = 0


class SpoolFile:
    """A file in the spool, and what its name says."""

    __slots__ = ("kind", "name", "session", "stamp", "store", "time")

    def __init__(self, name: str) -> None:
        self.name = name
        self.stamp, self.session, self.kind, _ = name.split(".")
        nanoseconds, *rest = self.stamp.split("-")
        self.time = int(nanoseconds) / 1e9
        # A file without one goes to whichever store is configured.
        self.store = rest[1] if rest[1:] else None


def key(text: str) -> str:
    """A short hash that stands for a session or a store in file names."""
    data = text.encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def store_key() -> str:
    """The key of the configured store. A new password, user or driver does not change it."""
    url = store_url()
    if url.startswith("sqlite"):
        path = os.path.realpath(url.partition(":///")[2].partition("?")[0])
        # The home may be moved, with its store and its spool.
        return key(path.removeprefix(os.path.realpath(home())))
    address, _, query = url.partition("://")[2].rpartition("@")[2].partition("?")
    options = sorted(option for option in query.split("&") if option.startswith(_ADDRESS))
    return key("&".join([address.replace(":5432/", "/"), *options]))


def add(kind: str, event: Event) -> None:
    """Write an event that is already redacted. Once this returns, it is on disk."""
    session, now = event["contentSessionId"], _stamp()
    if kind != POSTED and (last := _last_stamp(session)):
        # A clock that is set back must not put the end of a turn before its start.
        now = max(now, last + 1000)
    name = f"{now:020}-{os.urandom(6).hex()}-{store_key()}.{key(session)}.{kind}.json"
    write(name, {**event, "kind": kind, "time": now / 1e9})


def exclude(session: str) -> None:
    """Record that a session was not to be kept, so that no backfill stores it after all."""
    path = os.path.join(private_folder(EXCLUDED), key(session))
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))


def _last_stamp(session: str) -> int | None:
    """The time of a session's newest waiting event, in nanoseconds."""
    wanted = key(session)
    own = [name[:20] for name in names() if wanted in name and _has_time(name)]
    return int(own[-1]) if own else None


def _has_time(name: str) -> bool:
    return name[:20].isdecimal() and name[20:21] == "-"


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
        try:
            return json.load(file)
        except RecursionError:
            raise ValueError("it is nested too deep") from None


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


def files(folder: str = SPOOL) -> list[SpoolFile]:
    """The files that are whole, and ours."""
    return [
        SpoolFile(name)
        for name in names(folder)
        if name.endswith(".json") and name.count(".") == 3 and _has_time(name)
    ]


def entries(folder: str = SPOOL) -> list[SpoolFile]:
    """The files that are meant for the configured store."""
    found = files(folder)
    ours = (None, store_key()) if found else ()
    return [file for file in found if file.store in ours]


def has_finished_turns() -> bool:
    """True if a drain would find something to store, and may write in the spool."""
    waiting = entries()
    found = any(file.kind == TURN for file in waiting) or bool(split_turns(waiting)[0])
    return found and os.access(path_of(""), os.W_OK)


def split_turns(
    waiting: Iterable[SpoolFile],
) -> tuple[list[list[SpoolFile]], list[list[SpoolFile]]]:
    """Each session's events that are due to be stored, and those of its turn under way."""
    due: dict[str, list[SpoolFile]] = {}
    current: dict[str, list[SpoolFile]] = {}
    for file in waiting:
        if file.kind != TURN:
            turn = current.setdefault(file.session, [])
            turn.append(file)
            if file.kind in (STOP, PAUSE) or len(turn) >= TURN_EVENTS:
                due.setdefault(file.session, []).extend(current.pop(file.session))
    for session in [session for session, turn in current.items() if _has_lapsed(turn)]:
        due.setdefault(session, []).extend(current.pop(session))
    return list(due.values()), list(current.values())


def _has_lapsed(turn: list[SpoolFile]) -> bool:
    now = time.time()
    # An event from the future must not wait for a clock that was set back to catch up.
    silence = abs(now - turn[-1].time)
    if posted := next((file for file in turn if file.kind == POSTED), None):
        return silence >= POSTED_IDLE or now - posted.time >= POSTED_WAIT
    return silence >= ABANDONED
