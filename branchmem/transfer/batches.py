"""Gathers entries into batches for the write path, and counts what came of them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from sqlalchemy.orm import Session

from branchmem.core.drafts import clean_name, prepare
from branchmem.core.errors import InputError
from branchmem.store import loading, projects, reading
from branchmem.store.writing import write_observations
from branchmem.transfer.lines import Entry, is_copy

_BATCH_ENTRIES = 2_000
_BATCH_CHARACTERS = 4_000_000


class Batches:
    """Writes in the caller's transaction, and holds no more than one batch."""

    def __init__(
        self,
        session: Session,
        refuse: Callable[[Entry, InputError], None],
        stored: Callable[[int, Entry, int], None] = lambda *_: None,
    ) -> None:
        """`refuse` hears of an entry that cannot be stored, and `stored` of its project and id."""
        self._session = session
        self._refuse = refuse
        self._stored = stored
        self._pending: defaultdict[int, list[Entry]] = defaultdict(list)
        self._entries = self._characters = 0
        self._sessions_before = loading.count_sessions(session)
        self.newest_before = loading.newest_id(session)
        self.added: Counter[int] = Counter()  # by project
        self.summaries = self.already_present = 0

    @property
    def sessions(self) -> int:
        return loading.count_sessions(self._session) - self._sessions_before

    def add(self, project_id: int, entry: Entry) -> None:
        self._pending[project_id].append(entry)
        self._entries += 1
        self._characters += len(entry.draft.narrative or "") + sum(map(len, entry.draft.facts))
        if self._entries >= _BATCH_ENTRIES or self._characters >= _BATCH_CHARACTERS:
            self.flush()

    def flush(self) -> None:
        for project_id, entries in self._pending.items():
            entries = self._without_copies(project_id, entries)
            try:
                self._write(project_id, entries)
            except InputError:
                # Checking costs as much as storing, so the culprit is sought only now.
                self._write(project_id, list(self._storable(entries)))
        self._pending.clear()
        self._entries = self._characters = 0

    def _without_copies(self, project_id: int, entries: list[Entry]) -> list[Entry]:
        """Less what this very store printed without a uid, as `list --json` does."""
        ids = [e.id for e in entries if e.id and e.id <= self.newest_before and not e.extras.uid]
        if not ids:
            return entries
        found = reading.by_ids(
            self._session, loading.ids_in_project(self._session, project_id, ids)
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

    def _storable(self, entries: list[Entry]) -> Iterable[Entry]:
        for entry in entries:
            try:
                prepare(entry.draft)
            except InputError as error:
                self._refuse(entry, error)
            else:
                yield entry

    def _write(self, project_id: int, entries: list[Entry]) -> None:
        session = self._session
        newest = loading.newest_id(session)
        ids, added = write_observations(session, project_id, [entry.draft for entry in entries])
        self.added[project_id] += added
        self.already_present += len(entries) - added

        pairs = list(zip(ids, entries, strict=True))
        self.summaries += len({i for i, e in pairs if i > newest and e.draft.type == "summary"})
        starts = {
            clean_name("session", entry.draft.session): entry.extras.session
            for entry in entries
            if entry.extras.session and entry.draft.session and entry.draft.session.strip()
        }
        loading.backdate_sessions(session, project_id, starts)
        if promoted := {id_: e.extras.promotion for id_, e in pairs if e.extras.promotion}:
            loading.add_promotions(session, project_id, promoted)
        known = (e.extras.anchor for e in entries if e.extras.anchor and self.newest_before)
        if loading.catch_up_anchors(session, project_id, known):
            projects.restamp(session, project_id)
        for id_, entry in pairs:
            self._stored(project_id, entry, id_)
