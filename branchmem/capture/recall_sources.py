"""Gets the answer to a hook's question in time, from the cheapest source that has it."""

from __future__ import annotations

from branchmem.capture import background, sockets, spool
from branchmem.core import settings
from branchmem.core.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from branchmem.capture.recall_occasions import Answer, Question
    from branchmem.memory import Memory

    # Opens the memory of a folder, with the seconds that it may wait for a drain or for git.
    Open = Callable[[str, float | None], Memory]

_WAIT = 1.7  # seconds
# The shares of that for a server, which may hang, and for each slow step without one.
_SERVER_SHARE = 0.5
_STEP_SHARE = 0.41
_LONGEST_FOR_SERVER = 3.0  # seconds


def ask(question: Question, open_memory: Open) -> Answer | None:
    """A running MCP server's answer, or else this process's own. None if neither is in time."""
    seconds = timeout()
    if answer := sockets.ask(question, min(seconds * _SERVER_SHARE, _LONGEST_FOR_SERVER)):
        return answer
    answer = in_time(lambda: _own(question, open_memory, seconds * _STEP_SHARE), seconds)
    if not answer or not answer["complete"]:
        background.start(question["cwd"])
    return answer


def from_memory(memory: Memory, question: Question) -> Answer:
    """The answer that the memory of the question's folder gives."""
    found = memory.recall(**{name: value for name, value in question.items() if name != "cwd"})
    lacks_turns = question["occasion"] == "start" and spool.has_finished_turns()
    complete = not (memory.checking or lacks_turns)
    return {"text": found.text, "ids": [*found.ids], "notice": found.notice, "complete": complete}


def prepare_briefing(folder: str, open_memory: Open) -> None:
    """Learn what git has to tell of a folder, and keep the briefing for its next session."""
    with open_memory(folder, None) as memory:
        if memory.checkout.learn():
            _keep(memory, folder)


def timeout() -> float:
    """The seconds that an agent may be kept waiting for an answer."""
    try:
        return settings.seconds("BRIEFING_WAIT", _WAIT)
    except InputError as error:
        from branchmem.capture import log

        # A slip in a setting should not cost the agent its briefing.
        log.failure("recall", error)
        return _WAIT


def in_time(work: Callable[[], Answer | None], seconds: float) -> Answer | None:
    """What `work` returns, or None if it takes too long or fails, which is logged.

    It may be abandoned at any point, which is as safe as a kill.
    """
    import threading

    outcome: list[Answer | None] = []

    def run() -> None:
        try:
            outcome.append(work())
        except Exception as error:
            from branchmem.capture import log

            log.failure("recall", error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    return outcome[0] if outcome else None


def _own(question: Question, open_memory: Open, seconds: float) -> Answer:
    from branchmem.capture import last_briefing

    folder = question["cwd"]
    is_fresh = not any(question[name] for name in ("prompts", "touched", "told", "session"))
    is_first = is_fresh and question["occasion"] == "start"
    if is_first and (kept := last_briefing.load(folder)):
        return kept
    with open_memory(folder, seconds) as memory:
        return _keep(memory, folder) if is_first else from_memory(memory, question)


def _keep(memory: Memory, folder: str) -> Answer:
    from branchmem.capture import last_briefing

    checkout, question = memory.checkout, {"occasion": "start"}
    return last_briefing.keep(folder, checkout, lambda: from_memory(memory, question))
