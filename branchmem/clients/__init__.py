"""The coding agents that we serve: the table of them, and their events in common terms.

Each client has one file here, and nothing outside this package knows its events or tools.
The classes are plain ones, as the hook has no time to import dataclasses.
"""

from __future__ import annotations

from branchmem.core.errors import InputError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from branchmem.clients.client import Client

NAMES = ("claude", "codex", "gemini", "copilot", "opencode", "cursor")
WITH_TRANSCRIPTS = NAMES[:4]  # that `backfill` reads

# Kinds of event.
START = "start"  # a session or subagent begins, or its context is cleared or compacted
PROMPT = "prompt"
TOOL = "tool"
REMEMBER = "remember"  # the agent is about to call our tool of that name
MESSAGE = "message"  # the agent says something, in a client whose stop does not repeat it
STOP = "stop"
END = "end"

# What a tool call does.
READ = "read"
SEARCH = "search"
EDIT = "edit"
COMMAND = "command"
QUESTION = "question"  # the agent asks the person
PLAN = "plan"  # the agent submits a plan for approval
SUBAGENT = "subagent"  # a subagent's final answer
CHORE = "chore"  # to-do lists and the like, and our own tools; never captured
OTHER = "other"

# How a tool call ended.
SUCCEEDED = "succeeded"
FAILED = "failed"
BACKGROUND = "background"  # it is still running
REJECTED = "rejected"  # the person did not allow it


class Change:
    """What a call did to one file. The texts are the whole file or whole lines of it."""

    def __init__(
        self,
        path: str,
        before: str | None = None,
        after: str | None = None,
        replacements: Sequence[tuple[str, str, bool]] = (),
    ) -> None:
        self.path, self.before, self.after = path, before, after
        # Old text, new text, and whether each occurrence was replaced. These may be parts of lines.
        self.replacements = replacements

    @classmethod
    def from_diff(cls, path: str, lines: Sequence[str]) -> Change:
        """The change that the lines of a diff's hunks show."""
        before, after = (
            "\n".join(line[1:] for line in lines if line.startswith((" ", sign))) for sign in "-+"
        )
        return cls(path, before, after)


class Call:
    """A tool call. Paths are as the agent spelled them."""

    # None where the client does not say, as when it gives no exit status.
    status: str | None = None
    seconds: float | None = None
    paths: Sequence[str] = ()
    changes: Sequence[Change] = ()
    command: str = ""
    # Where the command starts, if not in the event's folder.
    folder: str = ""
    # The pattern, address or query that was looked up, the text written, or the plan.
    subject: str = ""
    # The person's words: each question with its answer, and why the call was rejected.
    answers: Sequence[tuple[str, str]] = ()
    reason: str = ""

    def __init__(self, action: str, name: str, input: object = None, output: str = "") -> None:
        self.action, self.name, self.input, self.output = action, name, input, output

    @classmethod
    def of_subagent(cls, answer: str) -> Call:
        return cls(SUBAGENT, "Subagent", output=answer)


class Event:
    """One thing that happened in a session, not yet redacted."""

    agent_id: str | None = None
    agent_type: str | None = None
    # At the start of a subagent that runs as a session of its own, the session that it works for.
    parent: str | None = None
    project: str | None = None
    # When a past event happened. None for a live one, which alone may be checked against the disk.
    time: float | None = None
    # The person's own words in a prompt, the agent's message, or the title to remember.
    text: str = ""
    # The prompt was written by the client, as a notification is.
    injected: bool = False
    # The prompt is a plan that the agent wrote and the person approved.
    approved_plan: bool = False
    # The turn goes on: a hook refused its last stop, or its context was compacted.
    continued: bool = False
    # At a start: the earlier context is still there and, if so, the briefing in it too.
    keeps_context: bool = False
    keeps_briefing: bool = True
    # At a start: the client does not wait for this hook, so the first prompt's may come first.
    may_be_overtaken: bool = False
    # Whether context in the hook's reply would reach the model.
    takes_context: bool = True
    call: Call | None = None

    def __init__(self, kind: str, client: str | None, session: str, cwd: str) -> None:
        self.kind, self.client, self.session, self.cwd = kind, client, session, cwd
        # `branch` and `commit_sha`, as far as they are given. The rest is read from `cwd`.
        self.head: dict[str, str | None] = {}


def named(name: str) -> Client:
    """The client with this name. Only its own file is imported."""
    if name not in NAMES:
        raise InputError(f"{name!r} is not a known client; choose one of {', '.join(NAMES)}")
    client: Client = __import__(f"{__name__}.{name}", fromlist=["CLIENT"]).CLIENT
    return client


def read_posted_call(
    source: str | None, name: str, given: object, response: object, *, failed: bool = False
) -> Call:
    """A call from an HTTP sender, read as its `source` would, or else any client with that tool."""
    readers = map(named, sorted(NAMES, key=lambda each: each != source))
    reader = next((each for each in readers if each.action_of(name) != OTHER), named(NAMES[0]))
    call = reader.read_call(name, given, response, failed=failed)
    if reader.name != source and call.status == SUCCEEDED:
        call.status = None  # another sender need not report failures
    return call


def read_posted_prompt(event: Event, prompt: str) -> None:
    """Put the person's words from an HTTP sender's prompt in `event`."""
    named(event.client if event.client in NAMES else NAMES[0]).read_prompt(event, prompt)
