"""Gathers entries into batches for the write path, and counts what came of them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import astuple
from sqlalchemy import Connection

from branchmem.core.drafts import prepare
from branchmem.core.errors import InputError
from branchmem.store import projects, read, transfer
from branchmem.store.write import set_column, write_prepared
from branchmem.transfer.format import Entry, is_copy

_BATCH_ENTRIES = 2_000
_BATCH_CHARACTERS = 4_000_000

Batch = dict[int, list[Entry]]  # by project


class Batches:
    """Writes in the caller's transaction, and holds no more than two batches.

    A thread checks and redacts one while the database is busy with the one before.
    """

    def __init__(
        self,
        connection: Connection,
        refuse: Callable[[Entry, InputError], None],
        stored: Callable[[int, Entry, int], None] = lambda *_: None,
    ) -> None:
        """`refuse` hears of an entry that cannot be stored, and `stored` of its project and id."""
        self._connection = connection
        self._refuse = refuse
        self._stored = stored
        self._filling: Batch = defaultdict(list)
        self._entries = self._characters = 0
        self._prepared: Batch = {}
        self._sessions_before = transfer.count_sessions(connection)
        self.newest_before = transfer.newest_id(connection)
        self.added: Counter[int] = Counter()  # by project
        self.summaries = self.already_present = 0

    @property
    def sessions(self) -> int:
        return transfer.count_sessions(self._connection) - self._sessions_before

    def add(self, project_id: int, entry: Entry) -> None:
        self._filling[project_id].append(entry)
        self._entries += 1
        self._characters += len(entry.draft.narrative or "") + sum(map(len, entry.draft.facts))
        if self._entries >= _BATCH_ENTRIES or self._characters >= _BATCH_CHARACTERS:
            self._advance()

    def flush(self) -> None:
        """Write all that was added."""
        while self._filling or self._prepared:
            self._advance()

    def finish(self) -> None:
        """Flush for the last time, and tell the database if it has grown by a tenth."""
        self.flush()
        if self.added.total() > self.newest_before // 10:
            transfer.analyze(self._connection)

    def _advance(self) -> None:
        with ThreadPoolExecutor(1) as thread:
            preparing = thread.submit(self._prepare, self._filling)
            for project_id, entries in self._prepared.items():
                self._write(project_id, self._without_copies(project_id, entries))
        self._prepared, self._filling = preparing.result(), defaultdict(list)
        self._entries = self._characters = 0

    def _prepare(self, batch: Batch) -> Batch:
        prepared: Batch = defaultdict(list)
        for project_id, entries in batch.items():
            for entry in entries:
                try:
                    prepared[project_id].append(entry._replace(draft=prepare(entry.draft)))
                except InputError as error:
                    self._refuse(entry, error)
        return prepared

    def _without_copies(self, project_id: int, entries: list[Entry]) -> list[Entry]:
        """Less what this very store printed without a uid, as `list --json` does."""
        ids = [e.id for e in entries if e.id and e.id <= self.newest_before and not e.extras.uid]
        if not ids:
            return entries
        found = read.by_ids(
            self._connection, transfer.ids_in_project(self._connection, project_id, ids)
        )
        originals = {stored.observation.id: stored.observation for stored in found}
        others = []
        for entry in entries:
            original = originals.get(entry.id or 0)
            if original and is_copy(entry.draft, original):
                self.already_present += 1
                self._stored(project_id, entry, original.id)
            else:
                others.append(entry)
        return others

    def _write(self, project_id: int, entries: list[Entry]) -> None:
        connection = self._connection
        newest = transfer.newest_id(connection)
        ids, added = write_prepared(connection, project_id, [entry.draft for entry in entries])
        before = self.added[project_id]
        self.added[project_id] += added
        self.already_present += len(entries) - added
        if _has_doubled(before, before + added):
            transfer.analyze_uids(connection)

        pairs = list(zip(ids, entries, strict=True))
        self.summaries += len({i for i, e in pairs if i > newest and e.draft.type == "summary"})
        extras = [(id_, e.extras) for id_, e in pairs]
        starts = {e.draft.session: astuple(s) for e in entries if (s := e.extras.session)}
        transfer.backdate_sessions(connection, project_id, starts)
        if promoted := {id_: e.promotion.to_anchor() for id_, e in extras if e.promotion}:
            transfer.add_promotions(connection, project_id, promoted)
        chains = {id_: e.corrects for id_, e in extras if e.corrects}
        set_column(connection, "corrects", chains, if_unset=True)
        edits = {id_: e.edited_at for id_, e in extras if e.edited_at and id_ > newest}
        set_column(connection, "edited_at", edits)
        known = (e.draft.anchor for e in entries if e.draft.anchor and self.newest_before)
        if transfer.catch_up_anchors(connection, project_id, known):
            projects.restamp(connection, project_id)
        for id_, entry in pairs:
            self._stored(project_id, entry, id_)


def _has_doubled(before: int, after: int) -> bool:
    """Counted in batches, so that a small import never has."""
    return (before // _BATCH_ENTRIES).bit_length() < (after // _BATCH_ENTRIES).bit_length()
