"""Keeps each folder's latest briefing, so that a session can start without the store's libraries.

It is used only while its view would still hold, and the project has the same rows.
"""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress

from branchmem.capture import spool
from branchmem.capture.spool import BRIEFINGS
from branchmem.core.digests import digest
from branchmem.core.errors import StoreError
from branchmem.core.files import write_atomically
from branchmem.core.settings import installation, private_folder
from branchmem.git.head import find_top
from branchmem.git.watch import signature_of, stamp
from branchmem.store.state import state_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from branchmem.capture.recall_occasions import Answer
    from branchmem.checkout import Checkout

# Seconds. An observation's age counts in the choice, so the briefing changes slowly by itself.
_LONGEST = 24 * 3600


def load(folder: str) -> Answer | None:
    """The briefing that was kept for a folder, if it is still the one that would be made."""
    try:
        kept = spool.read(spool.key(folder), BRIEFINGS)
        holds = (
            0 <= time.time() - kept["time"] < _LONGEST
            and (folder, find_top(folder)) == (kept["folder"], kept["top"])
            and kept["refs"] == signature_of(kept["common_dir"]).digest
            and all([*stamp(path)] == last for path, last in kept["stamps"].items())
            and not spool.has_finished_turns()
            and kept["rows"] == digest(_rows(kept["clone"]), kept["answer"])
        )
        return kept["answer"] if holds else None
    except (OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError):
        return None


def keep(folder: str, checkout: Checkout, brief: Callable[[], Answer]) -> Answer:
    """The briefing that `brief` makes, which is also kept if nothing changed meanwhile."""
    repository, clone, view = checkout.repository, checkout.clone_id, checkout.view()
    if not (repository and repository.top and view.digest) or checkout.project_name:
        return brief()
    rows, answer = _rows(clone), brief()
    if not (rows and answer["complete"] and checkout.view() is view):
        return answer
    kept = {
        "answer": answer,
        "time": time.time(),
        "folder": folder,
        "top": str(repository.top),
        "common_dir": str(repository.common_dir),
        "clone": clone,
        "refs": view.digest,
        "stamps": view.stamps,
        "rows": digest(rows, answer),
    }
    with suppress(OSError, StoreError):
        path = os.path.join(private_folder(BRIEFINGS), spool.key(folder))
        write_atomically(path, json.dumps(kept).encode())
        # Looked at afterwards, so that a `forget` which ran meanwhile leaves no copy here.
        if _rows(clone) != rows:
            os.unlink(path)
    return answer


def erase_all() -> None:
    """Call this after erasing rows, whose words a kept briefing may hold."""
    for name in spool.names(BRIEFINGS):
        spool.remove(name, BRIEFINGS)


def _rows(clone: str) -> str | None:
    """A digest of the project's rows and of what words them. None if they cannot be read."""
    state = state_of(clone)
    return digest(state, installation(), time.tzname) if state else None
