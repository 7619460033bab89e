"""Says which observations are stale: their files changed since, or their commit was reverted."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence

from branchmem.core.records import COMMIT_ID, Verdict
from branchmem.core.text import counted, one_line
from branchmem.git.repository import Repository
from branchmem.git.versions import ABSENT
from branchmem.recall.journeys import Journey, Leg, journey_of
from branchmem.recall.past import Past, Versions, past_of
from branchmem.store.reading import Stored
from branchmem.visibility.rule import Standpoint


def staleness(
    repository: Repository, at: Standpoint, judged: Sequence[tuple[Stored, Verdict]]
) -> dict[int, str | None]:
    """For each visible observation, a short reason if it is stale."""
    if at.head is None:
        return {}
    past = past_of(repository, at.head)
    known = past.conclusions
    keys = {verdict.id: _key(stored, verdict) for stored, verdict in judged if verdict.visible}
    if journeys := {
        keys[verdict.id]: journey_of(stored, verdict.held_by, at, past)
        for stored, verdict in judged
        if verdict.visible and keys[verdict.id] not in known
    }:
        versions = past.versions({pair for j in journeys.values() for pair in _needs(j, past)})
        known.update({key: _reason(j, versions, past) for key, j in journeys.items()})
    return {id_: known[key] for id_, key in keys.items()}


def _key(stored: Stored, verdict: Verdict) -> Hashable:
    """All that the answer depends on, besides HEAD."""
    o, anchor, _ = stored
    return o.created_at, o.files_modified, o.files_read, anchor and anchor[:2], verdict.held_by


def _needs(journey: Journey, past: Past) -> Iterator[tuple[str, str]]:
    legs = [*journey.legs, *(leg.but_for for leg in journey.legs), journey.carried]
    if _revert_of(journey, past):
        legs.append(journey.arrived)
    for start, end, paths, _ in filter(None, legs):
        if start and start != end and COMMIT_ID.match(start):
            yield from ((commit, path) for commit in (start, end, past.head) for path in paths)


def _revert_of(journey: Journey, past: Past) -> str | None:
    return next((past.reverted[sha] for sha in journey.commits if sha in past.reverted), None)


def _reason(journey: Journey, versions: Versions, past: Past) -> str | None:
    head = past.head
    revert = _revert_of(journey, past)
    if revert and not _was_made_again(journey.arrived, versions, head):
        return f"reverted by {revert[:7]}"

    # An edit that the carrying commit left out came in a later one, and we cannot tell which.
    late = _compare(journey.carried, versions, same=True)
    changed = {
        path: versions.get((head, path))
        for leg in journey.legs
        for path in _compare(leg, versions)
        # A file that came later is not what it was about, and one put back is as it was.
        if versions[leg.start or "", path] not in (ABSENT, versions.get((head, path)))
    }
    deleted = [path for path, version in changed.items() if version == ABSENT]
    named = deleted + [path for path in changed if path not in deleted and path not in late]
    if not named:
        return None
    first, others = one_line(named[0], 80), counted(len(named) - 1, "more file")
    if len(named) == 1:
        return f"{first} {'deleted' if deleted else 'changed'} since"
    return f"{first}{' deleted' if deleted else ''} and {others} changed since"


def _compare(leg: Leg | None, versions: Versions, *, same: bool = False) -> list[str]:
    """The paths that differ on a leg. Of those that this clone cannot tell, nothing is claimed."""
    if leg is None or leg.start is None:
        return []
    excused = _compare(leg.but_for, versions)
    ends = ((p, versions.get((leg.start, p)), versions.get((leg.end, p))) for p in leg.paths)
    return [
        path
        for path, old, new in ends
        if None not in (old, new) and (old == new) == same and path not in excused
    ]


def _was_made_again(edit: Leg | None, versions: Versions, head: str) -> bool:
    paths = _compare(edit, versions)
    return (
        edit is not None
        and bool(paths)
        and all(versions[edit.end, path] == versions.get((head, path)) for path in paths)
    )
