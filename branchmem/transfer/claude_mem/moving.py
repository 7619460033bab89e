"""Brings what claude-mem holds into projects that wait for their checkouts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timezone
from heapq import merge
from itertools import islice

from sqlalchemy import Connection

from branchmem.core.errors import InputError
from branchmem.store import loading, projects, waiting
from branchmem.transfer.attaching import free_name, still_waits
from branchmem.transfer.batches import Batches
from branchmem.transfer.claude_mem.rows import session_key, to_entry, to_session
from branchmem.transfer.claude_mem.sources import Source
from branchmem.transfer.lines import Entry

_NOT_TAKEN = {
    "user_prompts": "prompts",
    "tool_uses": "raw tool uses",
    "pending_messages": "unprocessed messages",
}
_GROUP = 2_000
_UNDATED = datetime.min.replace(tzinfo=timezone.utc)


class ClaudeMemImport:
    """One source's way into the store, in the caller's transaction."""

    def __init__(self, connection: Connection, source: Source) -> None:
        self._connection = connection
        self._source = source
        self._sessions = {
            key: to_session(row) for row in source.rows("sdk_sessions") if (key := session_key(row))
        }
        self.batches = Batches(connection, self._leave_out)
        self.left_out = Counter({kind: source.count(table) for table, kind in _NOT_TAKEN.items()})
        self.project_ids: dict[str, int] = {}  # by folder name

    def run(self) -> None:
        if self.batches.newest_before:
            self._find_earlier_imports()
        used = set()
        for entry in self._entries():
            folder = entry.project or ""
            if folder not in self.project_ids:
                self.project_ids[folder] = self._waiting_project(folder)
            self.batches.add(self.project_ids[folder], entry)
            used.add(entry.draft.session)
        self.batches.finish()
        with_notes = sum(session.name in used for session in self._sessions.values())
        self.left_out["empty sessions"] = self._source.count("sdk_sessions") - with_notes

    def _entries(self) -> Iterator[Entry]:
        """Observations and summaries by time, so that ids rise with it."""
        rows, sessions = self._source.rows, self._sessions
        return merge(
            (to_entry(row, sessions, summary=False) for row in rows("observations")),
            (to_entry(row, sessions, summary=True) for row in rows("session_summaries")),
            key=lambda entry: entry.draft.created_at or _UNDATED,
        )

    def _find_earlier_imports(self) -> None:
        """A project that was imported before continues wherever its observations are now."""
        unplaced = (entry for entry in self._entries() if entry.project not in self.project_ids)
        while group := {entry.draft.uid or "": entry.project for entry in islice(unplaced, _GROUP)}:
            for uid, project_id in loading.holders(self._connection, group).items():
                self.project_ids.setdefault(group[uid] or "", project_id)

    def _waiting_project(self, folder: str) -> int:
        connection = self._connection
        for candidate in waiting.marked(connection):
            if candidate.folder == folder:
                if still_waits(connection, candidate):
                    return candidate.project.id
                projects.release_key(connection, candidate.mark)
        project = projects.create(connection, free_name(connection, folder))
        projects.claim_key(connection, waiting.MARK + folder, project.id)
        return project.id

    def _leave_out(self, entry: Entry, _error: InputError) -> None:
        """Nobody can edit a row by its line number, so the rest comes without it."""
        self.left_out["rows that are empty, all <private> or too long"] += 1
