"""Imports observations in JSON, whether exported or written by hand."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NoReturn

from sqlalchemy import Connection

from branchmem.core.errors import InputError
from branchmem.core.paths import relative_paths
from branchmem.core.records import COMMIT_ID
from branchmem.core.text import one_line
from branchmem.git.lookup import full_commit_ids
from branchmem.git.repository import Repository
from branchmem.store import loading, projects
from branchmem.store.projects import ProjectRef
from branchmem.store.sql import MAX_ID
from branchmem.transfer.batches import Batches
from branchmem.transfer.destinations import restore_project
from branchmem.transfer.lines import KNOWN_FIELDS, Entry, parse_line
from branchmem.transfer.supersessions import Supersessions

_GROUP = 1_000  # lines whose abbreviated commits one git process looks up
_UNKNOWN_FIELDS = 10  # that the report names


class LinesImport:
    """One file's way into the store, in the caller's transaction."""

    def __init__(
        self, connection: Connection, current: ProjectRef | None, repository: Repository | None
    ) -> None:
        self._connection = connection
        self._current = current.id if current else None
        self._repository = repository
        self._project_ids: dict[str, int] = {}
        self._supersessions = Supersessions(connection)
        self.batches = Batches(connection, _refuse, self._supersessions.note)
        self.left_out: Counter[str] = Counter()
        self._keeps_ids = not self.batches.newest_before
        self._last = (0, 0)  # the project and id of the line before

    def run(self, values: Iterable[tuple[int, Any]]) -> None:
        entries = self._entries(values)
        while group := list(islice(entries, _GROUP)):
            commits = self._full_commits(group)
            for entry in group:
                project_id = self._project_of(entry)
                if project_id == self._current and not entry.extras.uid:
                    entry = self._as_git_has_it(entry, commits)
                self._keep_id(project_id, entry)
                self.batches.add(project_id, entry)
        self.batches.finish()
        self._supersessions.join_all()
        self.left_out['"supersedes" that name no line'] = self._supersessions.dangling

    def _entries(self, values: Iterable[tuple[int, Any]]) -> Iterator[Entry]:
        for line, fields in values:
            yield parse_line(line, fields)
            for name in fields.keys() - KNOWN_FIELDS:
                kind = f'the unknown field "{one_line(name, 40)}"'
                if kind in self.left_out or len(self.left_out) < _UNKNOWN_FIELDS:
                    self.left_out[kind] += 1

    def _project_of(self, entry: Entry) -> int:
        for dump in entry.extras.projects:
            first_uid = entry.extras.uid if dump.name == entry.project else None
            project_id = restore_project(self._connection, dump, first_uid).id
            self._project_ids[dump.name] = project_id
            # Where two exports were joined, the second starts here, with ids of its own.
            self.batches.flush()
            self._supersessions.join(project_id)
        if entry.project is None:
            return self._current or _refuse(entry, 'there is no "project"; add it, or --project')
        if entry.project not in self._project_ids:
            try:
                self._project_ids[entry.project] = projects.ensure(
                    self._connection, entry.project
                ).id
            except InputError as error:
                _refuse(entry, error)
        return self._project_ids[entry.project]

    def _keep_id(self, project_id: int, entry: Entry) -> None:
        """An export keeps its ids in an empty store: a batch ends at each gap, which is skipped."""
        last_project, last_id = self._last
        id_ = entry.id or 0
        self._keeps_ids = self._keeps_ids and last_id < id_ < MAX_ID // 2
        if not self._keeps_ids:
            return
        if (project_id, id_) != (last_project, last_id + 1):
            self.batches.flush()
        if id_ != last_id + 1 and entry.extras.uid:
            loading.skip_ids_below(self._connection, id_)
        self._keeps_ids = bool(entry.extras.uid) or id_ == last_id + 1
        self._last = (project_id, id_)

    def _full_commits(self, entries: list[Entry]) -> dict[str, str]:
        commits = {entry.draft.commit_sha for entry in entries}
        short = [commit for commit in commits if commit and not COMMIT_ID.fullmatch(commit)]
        return full_commit_ids(self._repository, short) if self._repository else {}

    def _as_git_has_it(self, entry: Entry, commits: dict[str, str]) -> Entry:
        """With its commit id in full, and its paths from the top of the checkout."""
        draft, changes = entry.draft, dict[str, Any]()
        if draft.commit_sha in commits:
            changes["commit_sha"] = commits[draft.commit_sha]
        if self._repository and (top := self._repository.top):
            for name in ("files_read", "files_modified"):
                paths = getattr(draft, name)
                if any(map(_needs_respelling, paths)):
                    changes[name] = relative_paths(paths, top, top)
        return entry._replace(draft=replace(draft, **changes)) if changes else entry


def _needs_respelling(path: str) -> bool:
    """Most paths are as the store has them already, and parsing each would slow an import."""
    return os.path.isabs(path) or path.startswith("./") or "\\" in path


def _refuse(entry: Entry, cause: object) -> NoReturn:
    raise InputError(f"line {entry.line}: {cause}") from None
