"""The tools that an agent calls. Every word of their descriptions is paid for in each session."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from msgspec import Meta

from branchmem.core.errors import InputError
from branchmem.core.text import one_line
from branchmem.mcp import render

if TYPE_CHECKING:
    from branchmem.memory import Memory

Limit = Annotated[int, Meta(ge=1, le=50)]
Count = Annotated[int, Meta(ge=0, le=25)]
Ids = Annotated[list[int], Meta(min_length=1, max_length=20)]


class Tool(msgspec.Struct):
    """One call. The fields are the tool's arguments, and the docstring is its description."""

    def answer(self, memory: Memory, agent: str | None) -> str:
        """The result's text. `agent` is the client's name."""
        raise NotImplementedError


class Read(Tool, kw_only=True):
    """A tool that can look from another branch or project."""

    branch: str = ""
    project: str = ""

    def answer(self, memory: Memory, agent: str | None) -> str:
        if self.project:
            memory = memory.seen_from(self.project)
        text = self.read(memory.at(revision=self.branch))
        return render.seen_from(self.project, self.branch) + text

    def read(self, memory: Memory) -> str:
        raise NotImplementedError


class Search(Read):
    """Search what earlier sessions learned on this branch and on work merged into it. Use it
    before investigating anew. `query` takes words, "phrases", OR, and a pull request as #12.
    `file` (file, folder or path:line) and `commit` narrow it, or work alone. Give `branch` or
    `project` only to see what holds there instead."""

    query: str = ""
    file: str = ""
    commit: str = ""
    limit: Limit = 10

    def read(self, memory: Memory) -> str:
        file, commit = self.file or None, self.commit or None
        if found := memory.search(self.query, self.limit, file=file, commit=commit):
            return render.lines(found)
        hidden = memory.count_hidden(self.query, file=file, commit=commit)
        return render.no_match(hidden, memory.hidden_where())


class Get(Read):
    """Read observations in full, by the ids in a briefing, search or timeline."""

    ids: Ids

    def read(self, memory: Memory) -> str:
        return render.in_full(memory.show(*self.ids))


class Timeline(Read):
    """List what happened around an observation, oldest first."""

    id: int
    before: Count = 5
    after: Count = 5

    def read(self, memory: Memory) -> str:
        verdict = memory.why(self.id)
        if not verdict.visible:
            return render.verdict(verdict)
        return render.lines(memory.timeline(self.id, self.before, self.after))


class Remember(Tool):
    """Save a finding, decision or gotcha for later sessions; it follows this branch's work.
    `title` states it in a line. `supersedes` is the id of an observation that it corrects."""

    title: str
    narrative: str = ""
    type: str = ""
    files_read: tuple[str, ...] = ()
    files_modified: tuple[str, ...] = ()
    supersedes: int = 0

    def answer(self, memory: Memory, agent: str | None, session: str | None = None) -> str:
        fields = {name: value for name, value in msgspec.structs.asdict(self).items() if value}
        stored = memory.store(
            **{"title": "", **fields}, agent=agent, session=session, from_agent=True
        )
        return f"Remembered as #{stored.id}."


class Why(Tool):
    """Explain why an observation is visible or hidden on this branch."""

    id: int

    def answer(self, memory: Memory, agent: str | None) -> str:
        return render.verdict(memory.why(self.id))


TOOLS: dict[str, type[Tool]] = {
    tool.__name__.lower(): tool for tool in (Search, Get, Timeline, Remember, Why)
}


def schema_of(tool: type[Tool]) -> dict[str, Any]:
    """The JSON schema of a tool's arguments, without the words that tell a model nothing."""
    schema = msgspec.json.schema(tool)["$defs"][tool.__name__]
    for argument in schema["properties"].values():
        if not argument.get("default"):
            argument.pop("default", None)
    return {key: schema[key] for key in ("type", "properties", "required") if schema.get(key)}


def parse(name: str, arguments: Mapping[str, Any]) -> Tool:
    """The call that a client means. Null counts as absent, and an unknown argument is refused."""
    if (tool := TOOLS.get(name)) is None:
        raise InputError(f"there is no tool {one_line(name, 60)!r}; use {', '.join(TOOLS)}")
    known = tool.__struct_fields__
    given = {key: _unquoted(key, value) for key, value in arguments.items() if value is not None}
    try:
        if unknown := given.keys() - known:
            raise msgspec.ValidationError(f"there is no argument {one_line(min(unknown), 60)!r}")
        return msgspec.convert(given, tool, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"nothing was done: {error}; {name} takes {', '.join(known)}") from None


def _unquoted(argument: str, value: object) -> object:
    """The list that some clients send as JSON inside a string. Any other value is unchanged."""
    if argument in ("ids", "files_read", "files_modified") and isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value
