"""Gets the briefing for a start hook, which must not keep the agent waiting."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable

from branchmem.capture import log

# Seconds from the hook's start: when reads stop waiting for git, and when we stop for anything.
_PATIENCE = 1.2
_LIMIT = 1.7

_CLOSING = "</branchmem-notes>"
_CHECKING = "More notes are still being checked; search branchmem in a moment to see them."


def brief_in_time(cwd: str, read: Callable[[Callable[[], float]], tuple[str, bool]]) -> str:
    """The briefing, or as much as is proven in time, with the rest left to a background process.

    `read` is told how to ask for the seconds that are left. It returns the briefing, and whether
    anything is still unchecked. It may be abandoned at any point, which is as safe as a kill.
    """
    started = time.monotonic()
    outcome: list[tuple[str, bool]] = []

    def work() -> None:
        try:
            outcome.append(read(lambda: max(0.05, started + _PATIENCE - time.monotonic())))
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
    if "being checked" in text:
        return text
    return f"{text.rstrip().removesuffix(_CLOSING)}{_CHECKING}\n{_CLOSING}"
