"""Gets the briefing for a start hook, which must not keep the agent waiting."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextvars import ContextVar

from branchmem.capture import log

# In seconds: for the drain that comes before the read, for git after that, and for everything.
_DRAINING = 0.8
GIT_PATIENCE = 0.7
_LIMIT = 1.7

# By the monotonic clock, when a drain on this thread is to begin no further turn.
drain_deadline: ContextVar[float | None] = ContextVar("drain_deadline", default=None)

_CLOSING = "</branchmem-notes>"
_CHECKING = "More is being checked; ask again shortly."


def brief_in_time(cwd: str, read: Callable[[], tuple[str, bool]]) -> str:
    """The briefing, or as much as is proven in time, with the rest left to a background process.

    `read` returns the briefing, and whether anything is still unchecked. It may be abandoned at
    any point, which is as safe as a kill.
    """
    outcome: list[tuple[str, bool]] = []

    def work() -> None:
        drain_deadline.set(time.monotonic() + _DRAINING)
        try:
            outcome.append(read())
        except Exception as error:
            log.failure("briefing", error)
            outcome.append(("", False))

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(_LIMIT)
    text, checking = outcome[0] if outcome else (f"<branchmem-notes>\n{_CLOSING}", True)
    if not checking:
        return text

    from branchmem.capture import background

    background.start("drain", "--refresh", cwd)
    if _CHECKING in text:
        return text
    return f"{text.rstrip().removesuffix(_CLOSING)}{_CHECKING}\n{_CLOSING}"
