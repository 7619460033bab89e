"""Imports observations in JSON, whether exported or written by hand."""

from __future__ import annotations

import os
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, NoReturn

from msgspec.structs import asdict
from sqlalchemy import Connection

from branchmem.core.errors import InputError
from branchmem.core.paths import relative_paths
from branchmem.core.records import COMMIT_ID
from branchmem.core.text import one_line
from branchmem.git.objects import full_commit_ids
from branchmem.git.repository import Repository
from branchmem.projects import identity
from branchmem.store import evidence, forgotten, projects, transfer
from branchmem.store.dialect import MAX_ID
from branchmem.store.projects import NO_PROJECT, WAITING, ProjectRef
from branchmem.store.write import set_column
from branchmem.transfer.batches import Batches
from branchmem.transfer.format import KNOWN_FIELDS, Incoming, ProjectRecord, parse_line

_GROUP = 1_000  # lines whose abbreviated commits one git process looks up
_UNKNOWN_FIELDS = 10  # that the report names


class Supersessions:
    """A line may name a later one, so all are joined at the end."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._newest_before = transfer.newest_id(connection)
        # By project: ids in the file and in the store by turns, at 8 bytes an observation.
        self._ids: defaultdict[int, array[int]] = defaultdict(lambda: array("i"))
        self._claims: defaultdict[int, list[tuple[int, int, int | None]]] = defaultdict(list)
        self.dangling = 0

    def note(self, project_id: int, item: Incoming, id_: int) -> None:
        if item.id:
            self._ids[project_id].extend((item.id, id_))
        if item.supersedes:
            # A line with an id comes from some store, whose other ids mean nothing in this one.
            written_for_us = None if item.id else item.line
            self._claims[project_id].append((id_, item.supersedes, written_for_us))

    def join(self, project_id: int) -> None:
        ids, claims = self._ids.pop(project_id, array("i")), self._claims.pop(project_id, [])
        wanted = {old for _, old, _ in claims}
        in_file = {old: id_ for old, id_ in zip(ids[::2], ids[1::2], strict=True) if old in wanted}
        earlier = [old for old in wanted if old <= self._newest_before]
        in_store = transfer.ids_in_project(self._connection, project_id, earlier) if earlier else ()
        pairs = []
        for id_, old, line in claims:
            if old in in_file or (line and old in in_store):
                pairs.append((id_, in_file.get(old, old)))
            elif line:
                raise InputError(
                    f"line {line}: there is no observation {old} to supersede, in the file or "
                    "the project; `branchmem list --all` shows the ids"
                )
            else:
                self.dangling += 1
        older = {id_: old for id_, old in reversed(pairs) if id_ != old}
        set_column(self._connection, "supersedes_id", older, if_unset=True)

    def join_all(self) -> None:
        for project_id in list(self._claims):
            self.join(project_id)


def _restore_project(
    connection: Connection, exported: ProjectRecord, first_uid: str | None, others: Collection[int]
) -> ProjectRef:
    """The same repository's project, or a new one, with the exported keys and evidence."""
    waits = _has(exported.keys, WAITING)
    if waits and first_uid and (holder := transfer.holders(connection, [first_uid]).get(first_uid)):
        project, keys = projects.with_id(connection, holder), []  # it may have been attached since
    else:
        clones = [clone.to_clone(NO_PROJECT) for clone in exported.clones]
        found = identity.of_export(connection, clones, exported.keys, others)
        project = projects.with_id(connection, found) or _by_name(connection, exported)
        keys = list(exported.keys)
    project = (
        _take_name(connection, project, exported)
        if project
        else projects.create(connection, exported.name)
    )

    for key in keys:
        projects.claim_key(connection, key, project.id)
    for clone in exported.clones:
        if _has(keys, "split:") or not projects.find_clone(connection, clone.id):
            projects.save_clone(connection, clone.to_clone(project.id))
    evidence.add_links(connection, project.id, (each.to_link() for each in exported.links))
    fingerprints = (each.to_fingerprint() for each in exported.fingerprints)
    evidence.add_fingerprints(connection, project.id, fingerprints)
    evidence.import_graph(connection, project.id, exported.ancestry)
    projects.restamp(connection, project.id)
    return project


def _by_name(connection: Connection, exported: ProjectRecord) -> ProjectRef | None:
    """Where both have keys and share none, they are two projects with one name."""
    found = projects.named(connection, exported.name)
    has_keys = exported.keys or exported.clones
    return None if found and has_keys and projects.has_checkout(connection, found.id) else found


def _take_name(connection: Connection, project: ProjectRef, exported: ProjectRecord) -> ProjectRef:
    """An empty project was named after its folder on first sight, and a chosen name is better."""
    is_taken = projects.named(connection, exported.name)
    if is_taken or project not in transfer.empty_projects(connection):
        return project
    projects.rename(connection, project.id, exported.name)
    return project._replace(name=exported.name)


def _has(keys: Iterable[str], kind: str) -> bool:
    return any(key.startswith(kind) for key in keys)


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
        items = self._items(values)
        gone: list[dict[str, Any]] = []
        while group := list(islice(items, _GROUP)):
            commits = self._full_commits(group)
            for item in group:
                project_id = self._project_of(item)
                if project_id == self._current and not item.extras.uid:
                    item = self._as_git_has_it(item, commits)
                self._keep_id(project_id, item)
                self.batches.add(project_id, item)
                gone += map(asdict, item.extras.forgotten)
        self.batches.finish()
        held = transfer.holders(self._connection, [each["uid"] for each in gone])
        forgotten.add(self._connection, [each for each in gone if each["uid"] not in held])
        self._supersessions.join_all()
        self.left_out['"supersedes" that name no line'] = self._supersessions.dangling

    def _items(self, values: Iterable[tuple[int, Any]]) -> Iterator[Incoming]:
        for line, fields in values:
            yield parse_line(line, fields)
            for name in fields.keys() - KNOWN_FIELDS:
                kind = f'the unknown field "{one_line(name, 40)}"'
                if kind in self.left_out or len(self.left_out) < _UNKNOWN_FIELDS:
                    self.left_out[kind] += 1

    def _project_of(self, item: Incoming) -> int:
        for exported in item.extras.projects:
            first_uid = item.extras.uid if exported.name == item.project else None
            project_id = _restore_project(
                self._connection, exported, first_uid, self._project_ids.values()
            ).id
            self._project_ids[exported.name] = project_id
            # Where two exports were joined, the second starts here, with ids of its own.
            self.batches.flush()
            self._supersessions.join(project_id)
        if item.project is None:
            return self._current or _refuse(item, 'there is no "project"; add it, or --project')
        if item.project not in self._project_ids:
            try:
                self._project_ids[item.project] = projects.ensure(self._connection, item.project).id
            except InputError as error:
                _refuse(item, error)
        return self._project_ids[item.project]

    def _keep_id(self, project_id: int, item: Incoming) -> None:
        """An export keeps its ids in an empty store: a batch ends at each gap, which is skipped."""
        last_project, last_id = self._last
        id_ = item.id or 0
        self._keeps_ids = self._keeps_ids and last_id < id_ < MAX_ID // 2
        if not self._keeps_ids:
            return
        if (project_id, id_) != (last_project, last_id + 1):
            self.batches.flush()
        if id_ != last_id + 1 and item.extras.uid:
            transfer.skip_ids_below(self._connection, id_)
        self._keeps_ids = bool(item.extras.uid) or id_ == last_id + 1
        self._last = (project_id, id_)

    def _full_commits(self, items: list[Incoming]) -> dict[str, str]:
        commits = {item.draft.commit_sha for item in items}
        short = [commit for commit in commits if commit and not COMMIT_ID.fullmatch(commit)]
        return full_commit_ids(self._repository, short) if self._repository else {}

    def _as_git_has_it(self, item: Incoming, commits: dict[str, str]) -> Incoming:
        """With its commit id in full, and its paths from the top of the checkout."""
        draft, changes = item.draft, dict[str, Any]()
        if draft.commit_sha in commits:
            changes["commit_sha"] = commits[draft.commit_sha]
        if self._repository and (top := self._repository.top):
            for name in ("files_read", "files_modified"):
                paths = getattr(draft, name)
                if any(map(_needs_respelling, paths)):
                    changes[name] = relative_paths(paths, top, top)
        return item._replace(draft=replace(draft, **changes)) if changes else item


def _needs_respelling(path: str) -> bool:
    """Most paths are as the store has them already, and parsing each would slow an import."""
    return os.path.isabs(path) or path.startswith("./") or "\\" in path


def _refuse(item: Incoming, cause: object) -> NoReturn:
    raise InputError(f"line {item.line}: {cause}") from None
