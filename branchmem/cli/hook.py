"""`branchmem hook CLIENT`, which agent clients run. It never fails, and never writes to stderr."""

from __future__ import annotations

import json
import os
import sys

from branchmem.core.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from branchmem.memory import Memory

_MEGABYTES = 64


def run(arguments: list[str]) -> None:
    """Handle the payload on stdin, and end the process with status 0."""
    client = arguments[0] if arguments else ""
    try:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        from branchmem.capture.hook import handle

        payload = _read_payload()
        if reply := handle(client, payload, _open_memory):
            print(reply, flush=True)
    except Exception as error:
        from branchmem.capture import log

        log.failure(f"hook {client}", error)
    finally:
        # All is on disk, the agent is waiting, and an abandoned briefing may still be running.
        os._exit(0)


def drain() -> None:
    """The detached process that a hook leaves behind."""
    from branchmem.capture import background, recall_sources

    background.run(lambda folder: recall_sources.prepare_briefing(folder, _open_memory))


def _read_payload() -> object:
    limit = _MEGABYTES << 20
    data = sys.stdin.buffer.read(limit + 1)
    if len(data) > limit:
        raise InputError(f"an event of over {_MEGABYTES} MB was not captured")
    return json.loads(data.decode("utf-8-sig", errors="replace"))


def _open_memory(cwd: str, timeout: float | None) -> Memory:
    from branchmem.memory import Memory

    return Memory.open(cwd=cwd, patience=timeout)
