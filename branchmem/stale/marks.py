"""Marks the stale observations of a checkout, and keeps each result until its grounds change."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from branchmem.core.digests import digest
from branchmem.core.parts import RULE
from branchmem.git.repository import Repository
from branchmem.stale.losses import Loss, describe, losses_of, revert_of
from branchmem.stale.snapshot import Snapshot
from branchmem.stale.subjects import Work, subjects_of, work_of
from branchmem.store.read import Stored
from branchmem.visibility.cache import CacheFile
from branchmem.visibility.rule import Facts, verdict_on

_PER_FILE = 4_096  # observations, whose results share a cache file
_VERSIONS = 3  # results for one observation, since worktrees may differ in its files

# By an observation's id, its loss on each of a few grounds.
_Results = dict[int, dict[str, Loss | None]]


class Marks:
    """The stale marks of one checkout. Safe to share between threads."""

    def __init__(self, repository: Repository, store: str, revision: str | None) -> None:
        self.repository, self._store, self._revision = repository, store, revision
        self._results: dict[int, _Results] = {}
        self._last: tuple[Facts, Snapshot] | None = None

    def of(self, found: Sequence[Stored], facts: Facts) -> dict[int, str]:
        """What is gone, by id, for each observation that is visible and stale."""
        return {
            work.observation.id: describe(loss, work, revert_of(work, facts, self.snapshot(facts)))
            for work, loss in self._stale(found, facts)
        }

    def snapshot(self, facts: Facts) -> Snapshot:
        """What HEAD holds, which outlasts the view for as long as HEAD stays."""
        last = self._last
        if last is None or last[0] is not facts:
            new = Snapshot(self.repository, facts.head or "", self._revision)
            is_same = last and (last[1].head, last[1].depth) == (new.head, new.depth)
            last = self._last = facts, last[1] if last and is_same else new
        return last[1]

    def _stale(self, found: Sequence[Stored], facts: Facts) -> list[tuple[Work, Loss]]:
        """The stale ones with their losses: as remembered here, as cached, or as judged now."""
        if not (found and facts.head):
            return []
        snapshot, works = self.snapshot(facts), {}
        for stored in found:
            o = stored.observation
            if o.type == RULE or not (o.files_modified or o.files_read or snapshot.reverted):
                continue
            if (verdict := verdict_on(stored, facts)).visible:
                work = work_of(stored, verdict.held_by, facts, self.repository)
                if grounds := _grounds(work, facts, snapshot):
                    works[grounds] = work

        losses = self._remembered(works)
        if new := {grounds: work for grounds, work in works.items() if grounds not in losses}:
            for number in _file_numbers(new):
                saved = self._cache(number).load(_Results) or {}
                self._results[number] = self._results.get(number, {}) | saved
            losses |= self._remembered(new)
        if new := {grounds: work for grounds, work in new.items() if grounds not in losses}:
            losses |= self._judge(new, facts, snapshot)
        return [(work, loss) for grounds, work in works.items() if (loss := losses[grounds])]

    def _remembered(self, works: Mapping[str, Work]) -> dict[str, Loss | None]:
        known = ((grounds, self._results_of(work)) for grounds, work in works.items())
        return {grounds: results[grounds] for grounds, results in known if grounds in results}

    def _results_of(self, work: Work) -> dict[str, Loss | None]:
        return self._results.get(work.observation.id // _PER_FILE, {}).get(work.observation.id, {})

    def _judge(
        self, works: Mapping[str, Work], facts: Facts, snapshot: Snapshot
    ) -> dict[str, Loss | None]:
        """The losses by their grounds, which are also saved."""
        dated = [
            work._replace(commit=work.commit or snapshot.commit_at(work.observation.created_at))
            for work in works.values()
        ]
        subjects = subjects_of(self.repository, dated)
        losses = dict(zip(works, losses_of(dated, subjects, facts, snapshot), strict=True))
        for grounds, work in works.items():
            newest = [*self._results_of(work).items(), (grounds, losses[grounds])][-_VERSIONS:]
            self._results[work.observation.id // _PER_FILE][work.observation.id] = dict(newest)
        for number in _file_numbers(works):
            self._cache(number).save(self._results[number])
        return losses

    def _cache(self, number: int) -> CacheFile:
        return CacheFile("stale", self._store, self.repository.common_dir, number)


def _grounds(work: Work, facts: Facts, snapshot: Snapshot) -> str | None:
    """A digest of all that the judgement depends on, or None if nothing can be gone."""
    revert, o = revert_of(work, facts, snapshot), work.observation
    if not (work.paths or revert) or work.commit == snapshot.head:
        return None
    now = [snapshot.tree.get(snapshot.path_now(path) or "") for path in work.paths]
    words = (o.id, o.type, o.headline, o.narrative, o.created_at.timestamp())
    return digest(*words, *work[1:5], now, revert, snapshot.depth)[:12]


def _file_numbers(works: Mapping[str, Work]) -> set[int]:
    return {work.observation.id // _PER_FILE for work in works.values()}
