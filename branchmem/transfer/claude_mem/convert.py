"""Turns claude-mem's observations and summaries into ours, in projects that wait for a checkout."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timezone
from heapq import merge
from itertools import islice
from typing import Any, NamedTuple

from sqlalchemy import Connection

from branchmem.core.digests import digest
from branchmem.core.drafts import MAX_NAME, storable
from branchmem.core.errors import InputError
from branchmem.core.paths import from_named_folder
from branchmem.core.records import DEFAULT_TYPE, Draft
from branchmem.core.text import one_line
from branchmem.store import projects, transfer
from branchmem.transfer.batches import Batches
from branchmem.transfer.claude_mem.source import SESSION_COLUMNS, Source
from branchmem.transfer.claude_mem.waiting import free_name, still_waits
from branchmem.transfer.format import Extras, Fields, Incoming, SessionStart, timestamp

_UID_PREFIX = "claude-mem:"
_AGENT = "claude"  # before it recorded the agent, it knew no other
_TITLE_WIDTH = 200
_SECTIONS = {
    "investigated": "Investigated",
    "learned": "Learned",
    "completed": "Completed",
    "next_steps": "Next steps",
    "notes": "Notes",
}

_NOT_TAKEN = {
    "user_prompts": "prompts",
    "tool_uses": "raw tool uses",
    "pending_messages": "unprocessed messages",
}
_GROUP = 2_000
_UNDATED = datetime.min.replace(tzinfo=timezone.utc)


class AgentSession(NamedTuple):
    # The agent's own id for it, which is the name that capture gives it too.
    name: str | None
    agent: str
    started_at: datetime | None


def _session_key(row: Fields) -> str | None:
    return _first(row, *SESSION_COLUMNS)


def _to_session(row: Fields) -> AgentSession:
    name = _first(row, "content_session_id", "claude_session_id") or _session_key(row)
    agent = storable(_first(row, "platform_source") or _AGENT)[:MAX_NAME]
    return AgentSession(name, agent, _time(row, "started_at"))


def _to_incoming(row: Fields, sessions: Mapping[str, AgentSession], *, summary: bool) -> Incoming:
    """Its `project` is the folder name of its repository."""
    # A worktree's project is "repository/worktree".
    folders = (_first(row, "project") or "").strip("/").split("/")
    project = (_first(row, "merged_into_project") or folders[0]).partition("/")[0]
    project = storable(project).strip()[: MAX_NAME // 2] or "unknown"
    folders = [*filter(None, reversed(folders)), project]

    key = _session_key(row)
    session = sessions.get(key or "") or AgentSession(key, _AGENT, None)
    content = _summary(row) if summary else _observation(row)
    created_at = _time(row, "created_at")
    when = created_at and created_at.timestamp()
    draft = Draft(
        **content,
        files_read=[from_named_folder(path, folders) for path in _list(row, "files_read")],
        files_modified=[
            from_named_folder(path, folders)
            for path in _list(row, "files_edited" if summary else "files_modified")
        ],
        session=session.name,
        agent=session.agent,
        branch=_first(row, "branch"),
        commit_sha=_first(row, "commit_sha"),
        created_at=created_at,
        # Not by its id or project: claude-mem's own import and adoption change those.
        uid=_UID_PREFIX + digest(session.name, when, *content.values()),
    )
    start = SessionStart(session.agent, session.started_at) if session.started_at else None
    return Incoming(draft, project, extras=Extras(session=start))


def _observation(row: Fields) -> dict[str, Any]:
    title, subtitle = _first(row, "title"), _first(row, "subtitle")
    narrative, facts = _first(row, "narrative", "text"), _list(row, "facts")
    if not (title or narrative):
        title = one_line(subtitle or "".join(facts[:1]), _TITLE_WIDTH)
    return {
        "type": _first(row, "type") or DEFAULT_TYPE,
        "title": title,
        "subtitle": subtitle,
        "narrative": narrative,
        "facts": facts,
        "concepts": _list(row, "concepts"),
    }


def _summary(row: Fields) -> dict[str, Any]:
    sections = ((heading, _first(row, column)) for column, heading in _SECTIONS.items())
    narrative = "\n\n".join(f"{heading}: {text}" for heading, text in sections if text)
    return {"type": "summary", "title": _first(row, "request"), "narrative": narrative}


def _first(row: Fields, *columns: str) -> str | None:
    """The first of the columns that has any text."""
    for column in columns:
        if (value := row.get(column)) is not None and (text := _as_text(value).strip()):
            return text
    return None


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return json.dumps(value, ensure_ascii=False)


def _list(row: Fields, column: str) -> list[str]:
    """A column of JSON. Early versions put a bare path or sentence there."""
    value = row.get(column)
    if not value or value == "[]":
        return []
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    return [_as_text(item) for item in (value if isinstance(value, list) else [value]) if item]


def _time(row: Fields, column: str) -> datetime | None:
    for name in (f"{column}_epoch", column):
        with suppress(InputError):
            if row.get(name):
                return timestamp(row, name)
    return None


class ClaudeMemImport:
    """One source's way into the store, in the caller's transaction."""

    def __init__(self, connection: Connection, source: Source) -> None:
        self._connection = connection
        self._source = source
        self._sessions = {
            key: _to_session(row)
            for row in source.rows("sdk_sessions")
            if (key := _session_key(row))
        }
        self.batches = Batches(connection, self._leave_out)
        self.left_out = Counter({kind: source.count(table) for table, kind in _NOT_TAKEN.items()})
        self.project_ids: dict[str, int] = {}  # by folder name

    def run(self) -> None:
        if self.batches.newest_before:
            self._find_earlier_imports()
        used = set()
        for item in self._items():
            folder = item.project or ""
            if folder not in self.project_ids:
                self.project_ids[folder] = self._waiting_project(folder)
            self.batches.add(self.project_ids[folder], item)
            used.add(item.draft.session)
        self.batches.finish()
        with_notes = sum(session.name in used for session in self._sessions.values())
        self.left_out["empty sessions"] = self._source.count("sdk_sessions") - with_notes

    def _items(self) -> Iterator[Incoming]:
        """Observations and summaries by time, so that ids rise with it."""
        rows, sessions = self._source.rows, self._sessions
        return merge(
            (_to_incoming(row, sessions, summary=False) for row in rows("observations")),
            (_to_incoming(row, sessions, summary=True) for row in rows("session_summaries")),
            key=lambda item: item.draft.created_at or _UNDATED,
        )

    def _find_earlier_imports(self) -> None:
        """A project that was imported before continues wherever its observations are now."""
        unknown = (item for item in self._items() if item.project not in self.project_ids)
        while group := {item.draft.uid or "": item.project for item in islice(unknown, _GROUP)}:
            for uid, project_id in transfer.holders(self._connection, group).items():
                self.project_ids.setdefault(group[uid] or "", project_id)

    def _waiting_project(self, folder: str) -> int:
        connection = self._connection
        for candidate in projects.waiting(connection):
            if candidate.folder == folder:
                if still_waits(connection, candidate):
                    return candidate.project.id
                projects.release_key(connection, candidate.key)
        project = projects.create(connection, free_name(connection, folder))
        projects.claim_key(connection, projects.WAITING + folder, project.id)
        return project.id

    def _leave_out(self, _item: Incoming, _error: InputError) -> None:
        """Nobody can edit a row by its line number, so the rest comes without it."""
        self.left_out["rows that are empty, all <private> or too long"] += 1
