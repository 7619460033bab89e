"""Remembers which clients have been heard from, and which branch each session was told of."""

from __future__ import annotations

import json
import os
import time

from branchmem.capture import spool
from branchmem.core.files import write_atomically
from branchmem.core.settings import private_folder
from branchmem.core.text import one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from branchmem.capture.spool import Event

# Folders of the home.
HEARD_FROM = "clients"
SESSIONS = "sessions"


def heard_from(client: str) -> None:
    """The time of the client's last event is that of an empty file."""
    path = os.path.join(private_folder(HEARD_FROM), client)
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    os.utime(path)


def note_branch(event: Event) -> str | None:
    """Remember where the session is. If it was elsewhere before, a line that tells the agent."""
    if event["git_failed"] or not event["worktree"]:
        return None
    name = spool.session_key(event["contentSessionId"])
    try:
        before = spool.read(name, SESSIONS)
    except (OSError, ValueError):
        before = None
    if before and before["branch"] == event["branch"]:
        return None
    fields = ("contentSessionId", "cwd", "repository", "project", "branch")
    now = {field: event[field] for field in fields} | {"kind": "session", "time": time.time()}
    write_atomically(os.path.join(private_folder(SESSIONS), name), json.dumps(now).encode())
    if not before:
        return None
    return (
        f"branchmem: the checkout moved from {_line_of(before)} to {_line_of(now)}. Notes recalled "
        "earlier may not hold here; `branchmem context` and its search give those that do."
    )


def _line_of(event: Event) -> str:
    return f"branch {one_line(event['branch'], 200)}" if event["branch"] else "a detached HEAD"
