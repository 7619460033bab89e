"""Times the hooks as Claude Code runs them: beside its MCP server, and without one."""

import json
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.datasets import Questions
from benchmarks.interfaces.cli import IMPORTS
from benchmarks.timing import BRANCHMEM, Sample, importing, median, process, timed, wait_for
from benchmarks.wire import Mcp
from branchmem.capture import last_briefing, spool

_RECORDING = Path(__file__).parents[2] / "tests/clients/recordings/claude-hooks.jsonl"
_TRANSCRIPT = "transcript.jsonl"
_TYPING = 2.0  # seconds from a session's start to its first prompt
_START, _READ = "session start", "read, beside a server"
# The events of a turn, and claude-mem's hook for each.
_TURN = {
    "prompt": "session-init",
    _READ: "observation",
    "failure": "observation",
    "command": "observation",
    "edit": "observation",
    "stop": "summarize",
}
# Its hook for each event of a whole session. Before a tool, it has one for Read alone.
_SESSION = {
    "SessionStart": "context",
    "UserPromptSubmit": "session-init",
    "PreToolUse": "file-context",
    "PostToolUse": "observation",
    "Stop": "summarize",
    "SessionEnd": "session-end",
}


def reads(bench: Bench) -> None:
    """claude-mem has a second start hook, which runs beside this one and is not counted."""
    ours = partial(_ours, bench, _START, "#")
    theirs = partial(_theirs, bench, _START, "context", "###")

    def after_a_change() -> Sample:
        last_briefing.erase_all()
        return ours()

    changed, later = f"{_START}, after a change", f"{_START}, beside a server"
    bench.compare({changed: after_a_change}, {changed: theirs}, IMPORTS)
    bench.compare({f"{_START}, first": ours}, {f"{_START}, first": theirs}, importing("json"))
    with _server(bench):
        bench.compare({later: ours}, {later: theirs}, importing("json"), 3 * bench.rounds)


def writes(bench: Bench) -> None:
    message = {"role": "assistant", "content": [{"type": "text", "text": bench.ask.sentence()}]}
    (bench.home / _TRANSCRIPT).write_text(json.dumps({"type": "assistant", "message": message}))
    drains = []

    def captured(event: str) -> Sample:
        """A hook never says that it failed, so its reply or the spool must show its success."""
        before = set(spool.names())
        sample = _ours(bench, event, "#" if event == _READ else "")
        if event == "stop":
            drains.append(timed(lambda: wait_for(lambda: not spool.names()))())
            _settle(bench)
        else:
            wait_for(lambda: set(spool.names()) - before, 0)
        return sample

    with _server(bench):
        _hook(bench, _payload(bench, _START, bench.ask) | {"session_id": "hooks"})
        bench.compare(
            {event: partial(captured, event) for event in _TURN},
            {event: partial(_theirs, bench, event, name) for event, name in _TURN.items()},
            importing("json"),
            3 * bench.rounds,
        )
    bench.note("from stop to stored", median(drains).ms, runs=len(drains))
    bench.compare({"read, with no server": partial(captured, _READ)}, floor=IMPORTS)
    whole = "whole session"
    sessions = [{whole: partial(play, bench)} for play in (_our_session, _their_session)]
    bench.compare(*sessions)


def _our_session(bench: Bench) -> Sample:
    """The server starts with the session, too late to answer its first hook."""
    start, *others = _recording(bench, bench.ask)
    samples = [_hook(bench, start, "#")]
    with _server(bench):
        samples += [
            _hook(bench, sent) for sent in others if sent["hook_event_name"] != "PreToolUse"
        ]
        _settle(bench)
    return Sample(sum(sample.ms for sample in samples))


def _their_session(bench: Bench) -> Sample:
    """Its worker is running already. Most of these hooks run beside the agent, and are counted."""
    samples = [
        bench.rival.hook(name, sent)
        for sent in _recording(bench, bench.ask_rival)
        if (name := _SESSION.get(sent["hook_event_name"]))
        if name != "file-context" or sent["tool_name"] == "Read"
    ]
    bench.rival.settle()
    return Sample(sum(sample.ms for sample in samples))


def _recording(bench: Bench, ask: Questions) -> list[dict]:
    """What Claude Code sent in one session, as if about a file here that has observations."""
    path = bench.repository.path
    text = _RECORDING.read_text("utf-8").replace("/home/dev/shop", path.as_posix())
    own = {"session_id": f"s{ask.number()}", "transcript_path": str(bench.home / _TRANSCRIPT)}
    return [
        json.loads(line) | own for line in text.replace("shop/cart.py", ask.file()).splitlines()
    ]


@contextmanager
def _server(bench: Bench) -> Iterator[None]:
    with closing(Mcp(BRANCHMEM, "mcp", cwd=bench.repository.path)):
        time.sleep(_TYPING)
        yield


def _settle(bench: Bench) -> None:
    """Wait for a drain, whose last step is to keep the briefing."""
    wait_for(lambda: not spool.names() and last_briefing.load(str(bench.repository.path)))


def _hook(bench: Bench, payload: dict, expect: str = "") -> Sample:
    options = {"stdin": json.dumps(payload), "expect": expect, "cwd": bench.repository.path}
    return process(BRANCHMEM, "hook", "claude", **options)


def _ours(bench: Bench, event: str, expect: str = "") -> Sample:
    return _hook(bench, _payload(bench, event, bench.ask), expect)


def _theirs(bench: Bench, event: str, name: str, expect: str = "") -> Sample:
    sample = bench.rival.hook(name, _payload(bench, event, bench.ask_rival), expect)
    bench.rival.settle()
    return sample


def _payload(bench: Bench, event: str, ask: Questions) -> dict:
    path = bench.repository.path
    file = str(path / ask.file())
    change = {"file_path": file, "old_string": ask.sentence(), "new_string": ask.narrative()}
    failure = {"hook_event_name": "PostToolUseFailure", "error": f"error: {ask.sentence()}"}
    # A session and a subagent of their own, to which nothing has been told yet.
    new = f"s{ask.number()}"
    fields = {
        _START: {"hook_event_name": "SessionStart", "source": "startup", "session_id": new},
        "prompt": {"hook_event_name": "UserPromptSubmit", "prompt": ask.title()},
        _READ: {"tool_name": "Read", "tool_input": {"file_path": file}, "agent_id": new},
        "failure": ask.tool_call() | failure,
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
