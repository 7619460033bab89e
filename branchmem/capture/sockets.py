"""Lets a running MCP server answer a hook's question, so that the hook imports no database.

Each server listens on a socket in a folder of the home that only its owner can enter.
"""

from __future__ import annotations

import _socket  # `socket` would take a quarter of the hook's time to import
import json
import os
import sys
import zlib

from branchmem.capture import spool
from branchmem.core import settings
from branchmem.core.errors import StoreError
from branchmem.git.head import find_top

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from branchmem.capture.recall_occasions import Answer, Question

_FOLDER = "servers"
_AVAILABLE = sys.platform != "win32"
# Bytes in the longest path that every system takes for a socket, and in the longest message.
_LONGEST_PATH = 100
_LONGEST_MESSAGE = 1 << 22
_SILENCE = 10.0  # seconds that a server waits for a hook


def ask(question: Question, timeout: float) -> Answer | None:
    """A running server's answer. None if there is no such server, or it fails or hangs."""
    for name in _servers(question["cwd"]) if _AVAILABLE else ():
        connection = _socket.socket(_socket.AF_UNIX)
        try:
            connection.settimeout(timeout)
            _at(name, connection.connect)
            connection.sendall(json.dumps(question).encode())
            connection.shutdown(_socket.SHUT_WR)
            answer: Answer = json.loads(_receive(connection))
        except (ConnectionRefusedError, FileNotFoundError):
            _try(os.unlink, name)  # its server was killed
        except (OSError, ValueError):
            # Its client may be suspended. Without a time, it is the last that the next hook asks.
            _try(os.utime, name, (0, 0))
            return None
        else:
            return answer
        finally:
            connection.close()
    return None


def listen(answer: Callable[[Question], Answer]) -> Callable[[], None]:
    """Answer hooks from other threads, and return the function that ends this.

    Call it while no other thread runs. Where no socket can be made, hooks answer by themselves.
    """
    import socket
    import threading
    from contextlib import suppress

    name = f"{_build()}-{_worktree('.')}-{os.urandom(4).hex()}"

    def reply(connection: socket.socket) -> None:
        # A hook that gets no answer meets the same fault by itself, and logs it.
        with connection, suppress(Exception):
            connection.settimeout(_SILENCE)
            connection.sendall(json.dumps(answer(json.loads(_receive(connection)))).encode())

    def accept(listener: socket.socket) -> None:
        with listener, suppress(OSError):
            while True:
                threading.Thread(target=reply, args=[listener.accept()[0]], daemon=True).start()

    if _AVAILABLE:
        with suppress(OSError, StoreError):
            os.chmod(settings.private_folder(_FOLDER), 0o700)
            _remove_dead()
            listener = socket.socket(socket.AF_UNIX)
            # It gets its name once it listens, as a hook removes one that refuses it.
            _at(f"new-{name}", listener.bind)
            os.chmod(draft := spool.path_of(f"new-{name}", _FOLDER), 0o600)
            listener.listen()
            os.rename(draft, spool.path_of(name, _FOLDER))
            threading.Thread(target=accept, args=[listener], daemon=True).start()
    return lambda: _try(os.unlink, name)


def _servers(folder: str) -> list[str]:
    """The sockets of this installation's servers, the likeliest to answer quickly first."""
    names = spool.names(_FOLDER)
    build, worktree = (_build(), _worktree(folder)) if names else ("", "")
    ranks = {}
    for name in (name for name in names if name.startswith(build)):
        try:
            time = os.path.getmtime(spool.path_of(name, _FOLDER))
        except OSError:
            continue
        # One that was started in the same worktree has its verdicts at hand.
        ranks[name] = time == 0, worktree not in name, -time
    return sorted(ranks, key=ranks.__getitem__)


def _remove_dead() -> None:
    """Remove the sockets of servers that were killed, whatever their version."""
    for name in spool.names(_FOLDER):
        connection = _socket.socket(_socket.AF_UNIX)
        try:
            connection.settimeout(0)
            _at(name, connection.connect)
        except OSError as error:
            if isinstance(error, ConnectionRefusedError) and not name.startswith("new-"):
                _try(os.unlink, name)
        finally:
            connection.close()


def _build() -> str:
    return spool.key(settings.installation())


def _worktree(folder: str) -> str:
    return f"{zlib.crc32(os.fsencode(find_top(folder) or '')):08x}"


def _at(name: str, use: Callable[[str], object]) -> None:
    """Bind or connect to a socket. Where its path is too long for that, do so from its folder."""
    path = spool.path_of(name, _FOLDER)
    if len(os.fsencode(path)) <= _LONGEST_PATH:
        use(path)
        return
    here = os.open(".", os.O_RDONLY)
    try:
        os.chdir(os.path.dirname(path))
        use(name)
    finally:
        os.fchdir(here)
        os.close(here)


def _receive(connection: _socket.socket) -> bytes:
    data = b""
    while len(data) < _LONGEST_MESSAGE and (more := connection.recv(1 << 16)):
        data += more
    return data


def _try(act: Callable[..., object], name: str, *arguments: object) -> None:
    """Act on a socket's file, which may be gone or, in a sandbox, out of reach."""
    try:  # noqa: SIM105 - the hook has no time to import contextlib
        act(spool.path_of(name, _FOLDER), *arguments)
    except OSError:
        pass
