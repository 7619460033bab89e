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

    from branchmem.capture.telling import Answer, Question

_FOLDER = "servers"
_AVAILABLE = sys.platform != "win32"
# Bytes in the longest path that every system takes for a socket, and in the longest message.
_LONGEST_PATH = 100
_LONGEST_MESSAGE = 1 << 22
_SILENCE = 10.0  # seconds that a server waits for a hook


def ask(question: Question, timeout: float) -> Answer | None:
    """A running server's answer. None if there is no such server, or it fails or hangs."""
    names = spool.names(_FOLDER) if _AVAILABLE else []
    if not names:
        return None
    build, worktree = _build(), _worktree(question["cwd"])
    # A server that was started in the same worktree has its verdicts at hand.
    for name in sorted(names, key=lambda name: worktree not in name):
        if not name.startswith(build):
            continue
        connection = _socket.socket(_socket.AF_UNIX)
        try:
            connection.settimeout(timeout)
            _at(name, connection.connect)
            connection.sendall(json.dumps(question).encode())
            connection.shutdown(_socket.SHUT_WR)
            answer: Answer = json.loads(_receive(connection))
        except (ConnectionRefusedError, FileNotFoundError):
            _unlink(name)  # its server was killed
        except (OSError, ValueError):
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
    return lambda: _unlink(name)


def _remove_dead() -> None:
    """Remove the sockets of servers that were killed, whatever their version."""
    for name in spool.names(_FOLDER):
        connection = _socket.socket(_socket.AF_UNIX)
        try:
            connection.settimeout(0)
            _at(name, connection.connect)
        except OSError as error:
            if isinstance(error, ConnectionRefusedError) and not name.startswith("new-"):
                _unlink(name)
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


def _unlink(name: str) -> None:
    try:  # noqa: SIM105 - the hook has no time to import contextlib
        os.unlink(spool.path_of(name, _FOLDER))
    except OSError:
        pass
