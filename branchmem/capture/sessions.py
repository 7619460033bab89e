"""What the hook remembers of a session between its events: the task, and what it was told."""

from __future__ import annotations

import json
import os
import time

from branchmem.capture import spool
from branchmem.core.errors import StoreError
from branchmem.core.files import write_atomically
from branchmem.core.settings import private_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from branchmem.capture.spool import Event as Spooled

# Folders of the home.
HEARD_FROM = "clients"
SESSIONS = "sessions"

# Seconds that the person may take to allow a call of `remember`.
_APPROVAL = 3600


class Session:
    """The record of one session, or of one subagent, whose context is its own.

    Its file has the fields of an event too, by which `forget` finds it.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._saved = _read(name)
        saved = self._saved
        self.is_new = not saved
        self.place: Spooled = {field: saved.get(field) for field in _PLACE}
        # For a subagent that its client runs as a session, the session that it works for.
        self.parent: str | None = saved.get("parent")
        # The task: the first prompt and the latest, and the files last read or edited.
        self.prompts: list[str] = [*saved.get("prompts", ())]
        self.touched: list[str] = [*saved.get("touched", ())]
        # The agent's latest message, from clients that do not repeat it when they stop.
        self.answer: str = saved.get("answer", "")
        # The observations in its context, and those of them that came in the briefing.
        self.told: list[int] = [*saved.get("told", ())]
        self.briefed: list[int] = [*saved.get("briefed", ())]
        # A short hash for each file and failure that was looked up.
        self.asked: list[str] = [*saved.get("asked", ())]
        self.briefing_due: bool = saved.get("briefing_due", False)
        self.briefing_late: bool = saved.get("briefing_late", False)
        self.compacted: bool = saved.get("compacted", False)
        # Until this time, tool calls wait for no store, as it was slow or out of reach.
        self.quiet_until: float = saved.get("quiet_until", 0)

    @classmethod
    def of(cls, session: str, agent: str | None = None) -> Session:
        return cls("-".join(spool.key(name) for name in (session, agent) if name))

    def reload(self) -> Session:
        return Session(self._name)

    def note_place(self, event: Spooled) -> None:
        self.place = {field: event.get(field) for field in _PLACE}

    def save(self) -> bool:
        """Write what has changed. False if the home is read-only, as in a client's sandbox."""
        own = {name: value for name, value in vars(self).items() if name not in _UNSAVED}
        record = {"kind": "session", "time": self._saved.get("time") or time.time()}
        record |= self.place | own
        if record == self._saved:
            return True
        self._saved = json.loads(text := json.dumps(record))
        return _write(self._name, text)

    def remove(self) -> None:
        spool.remove(self._name, SESSIONS)


_PLACE = (
    *("contentSessionId", "platformSource", "agentId", "project"),
    *("cwd", "worktree", "repository", "branch", "commit_sha"),
)
_UNSAVED = ("_name", "_saved", "is_new", "place")


def newest_first() -> Iterator[tuple[float, Session]]:
    """Each session, without subagents, and when its record last changed."""
    changed = {}
    for name in filter(str.isalnum, spool.names(SESSIONS)):
        try:
            changed[name] = os.path.getmtime(spool.path_of(name, SESSIONS))
        except FileNotFoundError:
            continue
    for name in sorted(changed, key=changed.__getitem__, reverse=True):
        if not (session := Session(name)).is_new:
            yield changed[name], session


def note_caller(title: str, event: Spooled) -> None:
    """Record who is about to `remember` a title: no client tells its MCP server that."""
    _write(_caller_name(title), json.dumps(event | {"time": time.time()}))


def caller(title: str) -> Spooled | None:
    """The located event of the agent that is calling `remember` with this title, if noted."""
    if event := _read(name := _caller_name(title)):
        spool.remove(name, SESSIONS)
    return event if event and time.time() - event["time"] < _APPROVAL else None


def heard_from(client: str) -> None:
    """Record the time of a client's last event, as that of an empty file."""
    try:
        path = os.path.join(private_folder(HEARD_FROM), client)
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
        os.utime(path)
    except (OSError, StoreError):
        pass  # an event that cannot be spooled says so


def _caller_name(title: str) -> str:
    return f"remember-{spool.key(title)}"


def _read(name: str) -> dict[str, Any]:
    try:
        record = spool.read(name, SESSIONS)
    except (OSError, ValueError):
        return {}
    return record if isinstance(record, dict) else {}


def _write(name: str, text: str) -> bool:
    try:
        write_atomically(os.path.join(private_folder(SESSIONS), name), text.encode())
    except (OSError, StoreError):
        return False
    return True
