"""Gathers incoming observations into batches for the write path, and counts what came of them."""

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
from branchmem.transfer.format import Incoming, is_copy

_BATCH_ITEMS = 2_000
_BATCH_CHARACTERS = 4_000_000

Batch = dict[int, list[Incoming]]  # by project


class Batches:
    """Writes in the caller's transaction, and holds no more than two batches.

    A thread checks and redacts one while the database is busy with the one before.
    """

    def __init__(
        self,
        connection: Connection,
        refuse: Callable[[Incoming, InputError], None],
        stored: Callable[[int, Incoming, int], None] = lambda *_: None,
    ) -> None:
        """`refuse` hears of an item that cannot be stored, and `stored` of its project and id."""
        self._connection = connection
        self._refuse = refuse
        self._stored = stored
        self._filling: Batch = defaultdict(list)
        self._items = self._characters = 0
        self._prepared: Batch = {}
        self._sessions_before = transfer.count_sessions(connection)
        self.newest_before = transfer.newest_id(connection)
        self.added: Counter[int] = Counter()  # by project
        self.summaries = self.already_present = 0

    @property
    def sessions(self) -> int:
        return transfer.count_sessions(self._connection) - self._sessions_before

    def add(self, project_id: int, item: Incoming) -> None:
        self._filling[project_id].append(item)
        self._items += 1
        self._characters += len(item.draft.narrative or "") + sum(map(len, item.draft.facts))
        if self._items >= _BATCH_ITEMS or self._characters >= _BATCH_CHARACTERS:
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
            for project_id, items in self._prepared.items():
                self._write(project_id, self._without_copies(project_id, items))
        self._prepared, self._filling = preparing.result(), defaultdict(list)
        self._items = self._characters = 0

    def _prepare(self, batch: Batch) -> Batch:
        prepared: Batch = defaultdict(list)
        for project_id, items in batch.items():
            for item in items:
                try:
                    prepared[project_id].append(item._replace(draft=prepare(item.draft)))
                except InputError as error:
                    self._refuse(item, error)
        return prepared

    def _without_copies(self, project_id: int, items: list[Incoming]) -> list[Incoming]:
        """Less what this very store printed without a uid, as `list --json` does."""
        ids = [e.id for e in items if e.id and e.id <= self.newest_before and not e.extras.uid]
        if not ids:
            return items
        found = read.by_ids(
            self._connection, transfer.ids_in_project(self._connection, project_id, ids)
        )
        originals = {stored.observation.id: stored.observation for stored in found}
        others = []
        for item in items:
            original = originals.get(item.id or 0)
            if original and is_copy(item.draft, original):
                self.already_present += 1
                self._stored(project_id, item, original.id)
            else:
                others.append(item)
        return others

    def _write(self, project_id: int, items: list[Incoming]) -> None:
        connection = self._connection
        newest = transfer.newest_id(connection)
        ids, added = write_prepared(connection, project_id, [item.draft for item in items])
        before = self.added[project_id]
        self.added[project_id] += added
        self.already_present += len(items) - added
        if _has_doubled(before, before + added):
            transfer.analyze_uids(connection)

        pairs = list(zip(ids, items, strict=True))
        self.summaries += len({i for i, e in pairs if i > newest and e.draft.type == "summary"})
        extras = [(id_, e.extras) for id_, e in pairs]
        starts = {e.draft.session: astuple(s) for e in items if (s := e.extras.session)}
        transfer.backdate_sessions(connection, project_id, starts)
        if promoted := {id_: e.promotion.to_anchor() for id_, e in extras if e.promotion}:
            transfer.add_promotions(connection, project_id, promoted)
        chains = {id_: e.corrects for id_, e in extras if e.corrects}
        set_column(connection, "corrects", chains, if_unset=True)
        edits = {id_: e.edited_at for id_, e in extras if e.edited_at and id_ > newest}
        set_column(connection, "edited_at", edits)
        known = (e.draft.anchor for e in items if e.draft.anchor and self.newest_before)
        if transfer.catch_up_anchors(connection, project_id, known):
            projects.restamp(connection, project_id)
        for id_, item in pairs:
            self._stored(project_id, item, id_)


def _has_doubled(before: int, after: int) -> bool:
    """Counted in batches, so that a small import never has."""
    return (before // _BATCH_ITEMS).bit_length() < (after // _BATCH_ITEMS).bit_length()
