"""Gets the briefing for a start hook, which must not keep the agent waiting."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable

from branchmem.capture import log
from branchmem.core import settings
from branchmem.core.errors import InputError

# Seconds for everything, and the shares of them for the drain and then for git.
_WAIT = 1.7
_DRAIN_SHARE = 0.47
_GIT_SHARE = 0.41


_CLOSING = "</branchmem-notes>"
_CHECKING = "More is being checked; ask again shortly."


def brief_in_time(cwd: str, read: Callable[[float], tuple[str, bool]]) -> str:
    """The briefing, or as much as is proven in time, with the rest left to a background process.

    `read` is given the seconds that it may wait for git. It returns the briefing, and whether
    anything is still unchecked. It may be abandoned at any point, which is as safe as a kill.
    """
    seconds, began = _wait(), time.monotonic()
    outcome: list[tuple[str, bool]] = []

    def work() -> None:
        try:
            from branchmem.capture.drain import drain_deadline

            drain_deadline.set(began + seconds * _DRAIN_SHARE)
            outcome.append(read(seconds * _GIT_SHARE))
        except Exception as error:
            log.failure("briefing", error)
            outcome.append(("", False))

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(seconds)
    text, checking = outcome[0] if outcome else (f"<branchmem-notes>\n{_CLOSING}", True)
    if not checking:
        return text

    from branchmem.core import process

    process.start("drain", "--refresh", cwd)
    if _CHECKING in text:
        return text
    return f"{text.rstrip().removesuffix(_CLOSING)}{_CHECKING}\n{_CLOSING}"


def _wait() -> float:
    try:
        return settings.seconds("BRIEFING_WAIT", _WAIT)
    except InputError as error:
        # A slip in a setting should not cost the agent its briefing.
        log.failure("briefing", error)
        return _WAIT
