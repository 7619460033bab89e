"""Translates which observation supersedes which, from a file's ids to the store's."""

from __future__ import annotations

from array import array
from collections import defaultdict

from sqlalchemy import Connection

from branchmem.core.errors import InputError
from branchmem.store import loading
from branchmem.transfer.lines import Entry


class Supersessions:
    """A line may name a later one, so all are joined at the end."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._newest_before = loading.newest_id(connection)
        # By project: ids in the file and in the store by turns, at 8 bytes an observation.
        self._ids: defaultdict[int, array[int]] = defaultdict(lambda: array("i"))
        self._claims: defaultdict[int, list[tuple[int, int, int | None]]] = defaultdict(list)
        self.dangling = 0

    def note(self, project_id: int, entry: Entry, id_: int) -> None:
        if entry.id:
            self._ids[project_id].extend((entry.id, id_))
        if entry.supersedes:
            # A line with an id comes from some store, whose other ids mean nothing in this one.
            written_for_us = None if entry.id else entry.line
            self._claims[project_id].append((id_, entry.supersedes, written_for_us))

    def join(self, project_id: int) -> None:
        ids, claims = self._ids.pop(project_id, array("i")), self._claims.pop(project_id, [])
        wanted = {old for _, old, _ in claims}
        in_file = {old: id_ for old, id_ in zip(ids[::2], ids[1::2], strict=True) if old in wanted}
        earlier = [old for old in wanted if old <= self._newest_before]
        in_store = loading.ids_in_project(self._connection, project_id, earlier) if earlier else ()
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
        loading.add_supersessions(self._connection, [pair for pair in pairs if pair[0] != pair[1]])

    def join_all(self) -> None:
        for project_id in list(self._claims):
            self.join(project_id)
