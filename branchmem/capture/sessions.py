"""What the hook remembers of a session between its events: the task, and what it was told."""

from __future__ import annotations

import json
import os
import sys
import time

from branchmem.capture import spool
from branchmem.core.errors import StoreError
from branchmem.core.files import write_atomically
from branchmem.core.settings import home, private_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from branchmem.capture.spool import Event as Spooled

# Folders of the home.
HEARD_FROM = "clients"
SESSIONS = "sessions"

# Seconds that a hook waits for another of its session, and that the person may take to allow a
# call of `remember`.
_LOCK_WAIT = 3.0
_APPROVAL = 3600
_CHECKSUM = ', "checksum": "'
# The fields of an event that say whose it is and where, by which `forget` finds a record too.
_LOCATION = (
    *("contentSessionId", "platformSource", "agentId", "project"),
    *("cwd", "worktree", "repository", "branch", "commit_sha"),
)


class Session:
    """The record of one session, or of one subagent, whose context is its own."""

    # Whose it is, and where it last stood. Empty until its first event.
    location: Spooled
    # For a subagent that its client runs as a session, the session that it works for.
    parent: str | None = None
    # The task: the first prompt and the latest, and the files last read or edited.
    prompts: Sequence[str] = ()
    touched: Sequence[str] = ()
    # The agent's latest message, in a client that does not repeat it when it stops.
    message: str = ""
    # The observations in its context, and those of them that came in a briefing.
    told: Sequence[int] = ()
    briefed: Sequence[int] = ()
    # A short hash for each file and failure that was looked up.
    asked: Sequence[str] = ()
    briefing_due = False
    briefing_late = False
    # Its first turn has begun, and its start has not been heard.
    awaits_start = False
    # Its context was cut, and may no longer hold its own turns.
    compacted = False
    # Until this time, tool calls wait for no store, as it was slow or out of reach.
    quiet_until = 0.0

    def __init__(self, data: bytes = b"") -> None:
        # It is written in place, so a reader or a kill can meet half of each of two records.
        text, _, checksum = data.decode(errors="replace").rpartition(_CHECKSUM)
        record = _parse(data) if checksum.startswith(spool.key(text)) else {}
        vars(self).update(record.get("state", {}))
        self.location = {}
        if record:
            self.note_location(record)

    def note_location(self, event: Spooled) -> None:
        self.location = {field: event.get(field) for field in _LOCATION}

    def drop_words(self) -> None:
        """Keep nothing that the person or the agent wrote."""
        self.prompts, self.touched, self.message = (), (), ""

    def to_json(self) -> bytes:
        state = {name: value for name, value in vars(self).items() if name != "location"}
        record = {"kind": "session", "time": time.time(), **self.location, "state": state}
        text = json.dumps(record)[:-1]
        return f'{text}{_CHECKSUM}{spool.key(text)}"}}'.encode()


class Record:
    """Gives a Session to one hook at a time, and saves it afterwards.

    Clients run hooks side by side, and each has to know what the others have told.
    """

    def __init__(self, session: str, agent: str | None = None) -> None:
        self._name = "-".join(spool.key(name) for name in (session, agent) if name)
        self._file: int | None = None
        self._is_in_home = True
        # Another hook still has it. Then it can be read, but not saved.
        self.is_busy = False

    @property
    def lasts(self) -> bool:
        """True if it will be saved."""
        return self._file is not None and not self.is_busy

    def __enter__(self) -> Session:
        data = b""
        try:
            self._file = self._open()
            self.is_busy = not _lock(self._file)
            data = os.read(self._file, os.fstat(self._file).st_size)
        except OSError:
            pass
        self._size, self._session = len(data), Session(data)
        return self._session

    def __exit__(self, *_exception: object) -> None:
        if self._file is None:
            return
        if not self._is_in_home:
            self._session.drop_words()  # `forget` would not find them
        try:
            if not self.is_busy:
                # In place, as the lock is on this file. The spaces cover a longer record's end.
                os.lseek(self._file, 0, os.SEEK_SET)
                os.write(self._file, self._session.to_json().ljust(self._size))
        except OSError:
            pass  # on a full disk, a line may be told twice
        finally:
            os.close(self._file)

    def _open(self) -> int:
        flags = os.O_RDWR | os.O_CREAT
        try:
            return os.open(os.path.join(private_folder(SESSIONS), self._name), flags, 0o600)
        except (OSError, StoreError):
            self._is_in_home = False
            return os.open(os.path.join(_temporary_folder(), self._name), flags, 0o600)


def peek(session: str) -> Session:
    """A session's record as it stands, without waiting for its hooks."""
    return Session(_read(spool.key(session)))


def newest_first() -> Iterator[tuple[float, Session]]:
    """Each session that is no subagent's, and the time of its last event."""
    times = {}
    for name in filter(str.isalnum, spool.names(SESSIONS)):
        try:
            times[name] = os.path.getmtime(spool.path_of(name, SESSIONS))
        except FileNotFoundError:
            continue
    for name in sorted(times, key=times.__getitem__, reverse=True):
        if (session := Session(_read(name))).location and not session.parent:
            yield times[name], session


def erase_words(session: str) -> None:
    """Erase the prompts and messages of a session, and the records of its subagents."""
    for name in spool.names(SESSIONS):
        if name == spool.key(session):
            with (record := Record(session)) as own:
                own.drop_words()
            if record.is_busy:
                spool.remove(name, SESSIONS)
        elif _parse(_read(name)).get("contentSessionId") == session:
            spool.remove(name, SESSIONS)


def note_caller(title: str, event: Spooled) -> None:
    """Record who is about to `remember` a title: no client tells its MCP server that."""
    path = os.path.join(private_folder(SESSIONS), _caller_name(title))
    write_atomically(path, json.dumps(event | {"time": time.time()}).encode())


def caller(title: str) -> Spooled | None:
    """The located event of the agent that is calling `remember` with this title, if noted."""
    if event := _parse(_read(name := _caller_name(title))):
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


def _read(name: str) -> bytes:
    try:
        with open(spool.path_of(name, SESSIONS), "rb") as file:
            return file.read()
    except OSError:
        return b""


def _parse(data: bytes) -> dict[str, Any]:
    try:
        record = json.loads(data or b"{}")
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def _lock(file: int) -> bool:
    """Lock a file until it is closed, where there are locks. False if another hook keeps it."""
    if sys.platform == "win32":
        return True

    import fcntl

    deadline = time.monotonic() + _LOCK_WAIT
    while time.monotonic() < deadline:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.002)
            continue
        except OSError:
            pass  # this file system has none
        return True
    return False


def _temporary_folder() -> str:
    """A private folder for a client's sandbox, in which the home is read-only."""
    import tempfile

    folder = os.path.join(tempfile.gettempdir(), f"branchmem-{spool.key(home())}")
    os.makedirs(folder, mode=0o700, exist_ok=True)
    found = os.lstat(folder)
    if sys.platform != "win32" and (found.st_uid != os.getuid() or found.st_mode & 0o077):
        raise PermissionError(folder)
    return folder
