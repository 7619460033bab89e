"""`branchmem hook CLIENT`, which agent clients run. It never fails, and never writes to stderr."""

from __future__ import annotations

import json
import os
import sys


def run(arguments: list[str]) -> None:
    """Handle the payload on stdin, and end the process with status 0."""
    client = arguments[0] if arguments else ""
    try:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        from branchmem.capture.hook import handle

        payload = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", errors="replace"))
        if reply := handle(client, payload, _brief):
            print(reply, flush=True)
    except Exception as error:
        from branchmem.capture import log

        log.failure(f"hook {client}", error)
    finally:
        # All is on disk, the agent is waiting, and an abandoned briefing may still be running.
        os._exit(0)


def _brief(cwd: str) -> str:
    from branchmem.capture.haste import GIT_PATIENCE, brief_in_time

    def read() -> tuple[str, bool]:
        from branchmem.capture.spool import has_finished_turns
        from branchmem.memory import Memory

        with Memory.open(cwd=cwd, patience=GIT_PATIENCE) as memory:
            return memory.context(), memory.checking or has_finished_turns()

    return brief_in_time(cwd, read)
