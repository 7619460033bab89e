"""Times the hooks as Claude Code runs them."""

import json
import time
from functools import partial

from benchmarks.bench import Bench
from benchmarks.datasets import Questions
from benchmarks.interfaces.cli import IMPORTS
from benchmarks.timing import BRANCHMEM, Sample, importing, median, process, timed, wait_for
from branchmem.capture import spool

_EXIT = 0.1  # seconds for a drain to end, once the spool is empty
_TRANSCRIPT = "transcript.jsonl"
# The events of a turn, and claude-mem's hook for each.
_TURN = {
    "prompt": "session-init",
    "command": "observation",
    "edit": "observation",
    "stop": "summarize",
}


def reads(bench: Bench) -> None:
    """claude-mem has a second start hook, which runs beside this one and is not counted."""
    event = "session start"
    ours, theirs = (
        partial(_ours, bench, event, "#"),
        partial(_theirs, bench, event, "context", "###"),
    )
    bench.compare({event: ours}, {event: theirs}, IMPORTS)


def writes(bench: Bench) -> None:
    message = {"role": "assistant", "content": [{"type": "text", "text": bench.ask.sentence()}]}
    (bench.home / _TRANSCRIPT).write_text(json.dumps({"type": "assistant", "message": message}))
    drains = []

    def captured(event: str) -> Sample:
        """A hook never says that it failed, so the spool has to show that it did not."""
        before = set(spool.names())
        sample = _ours(bench, event)
        if event == "stop":
            drains.append(timed(lambda: wait_for(lambda: not spool.names()))())
            time.sleep(_EXIT)
        else:
            wait_for(lambda: set(spool.names()) - before, 0)
        return sample

    bench.compare(
        {event: partial(captured, event) for event in _TURN},
        {event: partial(_theirs, bench, event, name) for event, name in _TURN.items()},
        importing("json"),
    )
    bench.note("from stop to stored", median(drains).ms, runs=len(drains))


def _ours(bench: Bench, event: str, expect: str = "") -> Sample:
    stdin, cwd = json.dumps(_payload(bench, event, bench.ask)), bench.repository.path
    return process(BRANCHMEM, "hook", "claude", stdin=stdin, expect=expect, cwd=cwd)


def _theirs(bench: Bench, event: str, name: str, expect: str = "") -> Sample:
    sample = bench.rival.hook(name, _payload(bench, event, bench.ask_rival), expect)
    bench.rival.settle()
    return sample


def _payload(bench: Bench, event: str, ask: Questions) -> dict:
    path = bench.repository.path
    file = str(path / ask.file())
    change = {"file_path": file, "old_string": ask.sentence(), "new_string": ask.narrative()}
    fields = {
        "session start": {"hook_event_name": "SessionStart", "source": "startup"},
        "prompt": {"hook_event_name": "UserPromptSubmit", "prompt": ask.title()},
        "command": ask.tool_call(),
        "edit": {"tool_name": "Edit", "tool_input": change, "tool_response": {}},
        "stop": {"hook_event_name": "Stop", "last_assistant_message": ask.narrative()},
    }
    return {
        "hook_event_name": "PostToolUse",
        "session_id": "hooks",
        "cwd": str(path),
        "transcript_path": str(bench.home / _TRANSCRIPT),
        **fields[event],
    }
