"""Listens on loopback, and runs the application until it is told to stop."""

from __future__ import annotations

import errno
import socket
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import quote

import uvicorn

from branchmem.core.errors import InputError
from branchmem.core.process import keep_collecting
from branchmem.memory import Memory
from branchmem.web.app import create_app
from branchmem.web.draining import draining
from branchmem.web.token import load_token

_HOST = "127.0.0.1"
_GOODBYE = 5  # seconds that requests get to finish


def run(memory: Memory, port: int, announce: Callable[[str], None]) -> None:
    """Serve `memory`. What is announced is a link that logs a browser in."""
    token = load_token()
    config = uvicorn.Config(
        create_app(memory, token),
        log_level="warning",
        access_log=False,  # the link holds the token
        proxy_headers=False,
        server_header=False,
        ws="none",
        lifespan="off",
        timeout_graceful_shutdown=_GOODBYE,
    )
    keep_collecting()
    with listen(port) as listener, draining(memory.checkout.database):
        link = f"http://{_HOST}:{listener.getsockname()[1]}/?token={quote(token, safe='')}"
        announce(f"Serving until Ctrl+C. Open the viewer at {link}")
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        taken = error.errno == errno.EADDRINUSE
        cause = "is taken by another program" if taken else f"cannot be used: {error.strerror}"
        raise InputError(f"port {port} {cause}; choose another with --port") from error
    # Connections inherit this. With Nagle's delay, an answer can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
