"""Marks the stale observations of a checkout, and keeps each result until its grounds change."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from hashlib import blake2b

import msgspec

from branchmem.core.parts import RULE
from branchmem.core.records import Verdict
from branchmem.git.repository import Repository
from branchmem.stale.losses import Loss, describe, losses_of, revert_of
from branchmem.stale.snapshot import Snapshot
from branchmem.stale.subjects import Work, subjects_of, work_of
from branchmem.store import by_file, read
from branchmem.store.database import Database
from branchmem.store.read import Stored
from branchmem.store.selection import Selection
from branchmem.visibility.cache import CacheFile
from branchmem.visibility.rule import Facts, verdict_on

_PER_FILE = 4_096  # observations, whose results share a cache file
_VERSIONS = 3  # results for one observation, since worktrees may differ in its files
_BATCH = 2_000  # observations

# By the digest of their grounds.
_Losses = dict[str, Loss | None]
_decode = msgspec.json.Decoder(_Losses).decode


class Marks:
    """The stale marks of one checkout. Safe to share between threads."""

    def __init__(self, repository: Repository, revision: str | None) -> None:
        self.repository, self._revision = repository, revision
        self._tops = (str(repository.folder), repository.clone_folder.name)
        # By a file's number, each observation's _Losses as JSON: a read decodes only its own.
        self._results: dict[int, list[str]] = {}
        self._last: tuple[Facts, Snapshot] | None = None

    def of(self, judged: Iterable[tuple[Stored, Verdict]], facts: Facts) -> dict[int, str]:
        """What is gone, by id, for each observation that is visible and stale."""
        if not facts.head:
            return {}
        snapshot, works = self._snapshot(facts), {}
        for stored, verdict in judged:
            if verdict.visible and stored.observation.type != RULE:
                work = work_of(stored, verdict.held_by, facts, self._tops)
                if grounds := _grounds(work, facts, snapshot):
                    works[grounds] = work

        losses = self._remembered(works)
        if unknown := _without(works, losses):
            losses |= self._learn(unknown, facts, snapshot)
        return {
            work.observation.id: describe(loss, work, revert_of(work, facts, snapshot))
            for grounds, work in works.items()
            if (loss := losses[grounds])
        }

    def judge_ahead(self, database: Database, selection: Selection, facts: Facts) -> None:
        """Judge what is new since last time, and the newest of those whose files have changed."""
        tree = self._snapshot(facts).tree if facts.head else {}
        cache = CacheFile("judged", database.name, selection.project_id, self.repository.git_dir)
        last_id, last_tree = cache.load(tuple[int, dict[str, str]]) or (0, tree)
        changed = {path for path, _ in tree.items() ^ last_tree.items()}
        with database.reading() as connection:
            ids = read.ids_after(connection, selection, last_id)
            ids += by_file.last_ids(connection, selection, changed, _BATCH)
        for first in range(0, len(ids), _BATCH):
            with database.reading() as connection:
                found = read.by_ids(connection, ids[first : first + _BATCH])
            self.of(((stored, verdict_on(stored, facts)) for stored in found), facts)
        if ids or changed:
            cache.save((max([last_id, *ids]), tree))

    def _snapshot(self, facts: Facts) -> Snapshot:
        """What HEAD holds, which outlasts the view for as long as HEAD stays."""
        last = self._last
        if last is None or last[0] is not facts:
            new = Snapshot(self.repository, facts.head or "", self._revision)
            is_same = last and (last[1].head, last[1].depth) == (new.head, new.depth)
            last = self._last = facts, last[1] if last and is_same else new
        return last[1]

    def _learn(self, works: Mapping[str, Work], facts: Facts, snapshot: Snapshot) -> _Losses:
        """The losses as another process has saved them, or else as git shows them."""
        for number in _file_numbers(works):
            saved = self._cache(number).load(list[str])
            self._results[number] = saved or self._results.get(number) or [""] * _PER_FILE
        losses = self._remembered(works)
        new = _without(works, losses)
        return losses | self._judge(new, facts, snapshot) if new else losses

    def _remembered(self, works: Mapping[str, Work]) -> _Losses:
        known = ((grounds, self._results_of(work)) for grounds, work in works.items())
        return {grounds: results[grounds] for grounds, results in known if grounds in results}

    def _results_of(self, work: Work) -> _Losses:
        number, index = divmod(work.observation.id, _PER_FILE)
        known = number in self._results and self._results[number][index]
        return _decode(known) if known else {}

    def _judge(self, works: Mapping[str, Work], facts: Facts, snapshot: Snapshot) -> _Losses:
        """The losses as git shows them, which are also saved."""
        dated = [
            work._replace(commit=work.commit or snapshot.commit_at(work.observation.created_at))
            for work in works.values()
        ]
        losses = losses_of(dated, subjects_of(self.repository, dated), facts, snapshot)
        for (grounds, work), loss in zip(works.items(), losses, strict=True):
            newest = [*self._results_of(work).items(), (grounds, loss)][-_VERSIONS:]
            number, index = divmod(work.observation.id, _PER_FILE)
            self._results[number][index] = msgspec.json.encode(dict(newest)).decode()
        for number in _file_numbers(works):
            self._cache(number).save(self._results[number])
        return dict(zip(works, losses, strict=True))

    def _cache(self, number: int) -> CacheFile:
        return CacheFile("stale", self.repository.common_dir, number)


def _grounds(work: Work, facts: Facts, snapshot: Snapshot) -> str | None:
    """A digest of all that the judgement depends on, or None if nothing can be gone."""
    if work.commit == snapshot.head:
        return None
    revert, o = revert_of(work, facts, snapshot), work.observation
    if not (work.paths or revert):
        return None
    now = [snapshot.tree.get(snapshot.path_now(path) or "") for path in work.paths]
    words = (o.id, o.type, o.title, o.narrative, o.created_at)
    subject = (work.paths, work.modified, work.commit, work.holder, work.edits is None)
    encoded = msgspec.msgpack.encode((words, subject, now, revert, snapshot.depth))
    return blake2b(encoded, digest_size=6).hexdigest()


def _without(works: Mapping[str, Work], judged: _Losses) -> dict[str, Work]:
    return {grounds: work for grounds, work in works.items() if grounds not in judged}


def _file_numbers(works: Mapping[str, Work]) -> set[int]:
    return {work.observation.id // _PER_FILE for work in works.values()}
