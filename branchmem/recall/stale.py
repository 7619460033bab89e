"""Says which observations are stale: their files have changed since, or their commit is reverted.

An observation's work travels from the commit it was made at to HEAD. On each leg of the way we
compare the versions of its files, and pass over the legs that are the work itself.
"""

from __future__ import annotations

import posixpath
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from branchmem.core.anchors import State
from branchmem.core.records import COMMIT_ID, Verdict
from branchmem.core.text import counted, one_line
from branchmem.git.repository import Repository
from branchmem.git.versions import ABSENT
from branchmem.recall.past import Past, Versions, past_of
from branchmem.store.reading import Stored
from branchmem.visibility.rule import Standpoint

_MOST_FILES = 40
_REWORKED_IN_PLACE = ("amend", "recommit")
# With no commit to go by, what was committed within a day counts as the observation's own edit.
_OWN_EDIT_WITHIN = 24 * 60 * 60


class _Leg(NamedTuple):
    start: str | None
    end: str
    paths: Sequence[str]


class _Journey(NamedTuple):
    legs: list[_Leg]
    revert: str | None = None
    # The edit that was reverted. If HEAD has it all the same, it was made again.
    edit: _Leg | None = None


def staleness(
    repository: Repository, at: Standpoint, judged: Sequence[tuple[Stored, Verdict]]
) -> dict[int, str]:
    """A short reason for each visible observation that is stale."""
    if at.head is None:
        return {}
    past = past_of(repository, at.head)
    keys = {v.id: _key(stored, v) for stored, v in judged if v.visible}
    known = {key: past.conclusions.get(key, ...) for key in keys.values()}
    if journeys := {
        keys[verdict.id]: _journey(stored, verdict, at, past)
        for stored, verdict in judged
        if verdict.visible and known[keys[verdict.id]] is ...
    }:
        versions = past.versions({pair for j in journeys.values() for pair in _needs(j, at.head)})
        reasons = {key: _reason(journey, versions, at.head) for key, journey in journeys.items()}
        past.conclusions.update(reasons)
        known.update(reasons)
    return {id_: reason for id_, key in keys.items() if isinstance(reason := known[key], str)}


def _key(stored: Stored, verdict: Verdict) -> Hashable:
    """All that the answer depends on, besides HEAD."""
    o, anchor, _ = stored
    return o.created_at, o.files_modified, o.files_read, anchor and anchor[:2], verdict.held_by


def _journey(stored: Stored, verdict: Verdict, at: Standpoint, past: Past) -> _Journey:
    observation, anchor, _ = stored
    homes = (observation.project, past.repository.clone_folder.name)
    modified = _in_checkout(observation.files_modified, past.repository, homes)
    paths = _in_checkout(
        (*observation.files_modified, *observation.files_read), past.repository, homes
    )
    made = observation.created_at.timestamp()
    edited = anchor.origin.edits if anchor and anchor.origin else {}
    untouched = [path for path in paths if not _holds_any(path, edited)]

    if anchor and anchor.state is State.AHEAD and at.holder(anchor.commit) and not verdict.held_by:
        return _Journey([_Leg(anchor.commit, past.head, untouched)])
    if verdict.held_by is None:
        if not paths:
            return _Journey([])
        read = [path for path in paths if path not in modified]
        settled = past.commit_at(made + _OWN_EDIT_WITHIN)
        return _Journey(
            [_Leg(settled, past.head, modified), _Leg(past.commit_at(made), past.head, read)]
        )

    legs, commits = [_Leg(verdict.held_by, past.head, paths)], [verdict.held_by]
    if anchor and anchor.commit and at.holder(anchor.commit) == verdict.held_by:
        way = at.way_in(anchor.commit)
        commits += (link.old for link in way)
        legs += (_Leg(old, new, paths) for old, new, kind in way if kind not in _REWORKED_IN_PLACE)
        if anchor.origin and anchor.origin.base != anchor.commit:
            legs.append(_Leg(anchor.origin.base, f"{anchor.commit}^", untouched))
        if paths and way and way[-1].kind == "squash":
            # This tells what the other side changed meanwhile, even when the branch is gone.
            start = past.commit_at(made, before=verdict.held_by)
            legs.append(_Leg(start, f"{verdict.held_by}^", paths))
    revert = next(filter(None, map(past.reverted.get, commits)), None)
    edit = _Leg(f"{verdict.held_by}^", verdict.held_by, modified) if revert else None
    return _Journey(legs, revert, edit)


def _needs(journey: _Journey, head: str) -> Iterator[tuple[str, str]]:
    for start, end, paths in filter(None, (*journey.legs, journey.edit)):
        if start and start != end and COMMIT_ID.match(start):
            yield from ((commit, path) for commit in (start, end, head) for path in paths)


def _reason(journey: _Journey, versions: Versions, head: str) -> str | None:
    if journey.revert and not (journey.edit and _is_at_head(journey.edit, versions, head)):
        return f"reverted by {journey.revert[:7]}"
    changed = {
        path: None
        for leg in journey.legs
        for path in _differing(leg, versions)
        # One that came later is not what the observation was about. One put back is as it was.
        if versions[leg.start or "", path] not in (ABSENT, versions.get((head, path)))
    }
    deleted = [path for path in changed if versions.get((head, path)) == ABSENT]
    if not changed:
        return None
    first = one_line((deleted or [*changed])[0], 80)
    others = counted(len(changed) - 1, "more file") if len(changed) > 1 else None
    if deleted:
        return f"{first} deleted{f' and {others} changed' if others else ''} since"
    return f"{first}{f' and {others}' if others else ''} changed since"


def _differing(leg: _Leg, versions: Versions) -> list[str]:
    """Where this clone cannot tell, nothing is claimed."""
    ends = ((p, versions.get((leg.start or "", p)), versions.get((leg.end, p))) for p in leg.paths)
    return [path for path, old, new in ends if None not in (old, new) and old != new]


def _is_at_head(edit: _Leg, versions: Versions, head: str) -> bool:
    paths = _differing(edit, versions)
    return bool(paths) and all(versions[edit.end, p] == versions.get((head, p)) for p in paths)


def _holds_any(path: str, files: Iterable[str]) -> bool:
    return any(file == path or file.startswith(f"{path}/") for file in files)


def _in_checkout(paths: Sequence[str], repository: Repository, homes: Sequence[str]) -> list[str]:
    """Paths as git has them. An imported one may start in another machine's clone or worktree."""
    top = f"{repository.folder.as_posix()}/"
    found = []
    for path in paths[:_MOST_FILES]:
        path = posixpath.normpath(path.replace("\\", "/")).removeprefix(top)
        if path.startswith(("/", "../")) or path[1:3] == ":/":
            parts = path.split("/")
            tops = (at for at, part in enumerate(parts[:-1]) if _is_home(part, homes))
            path = "/".join(parts[next(tops, len(parts)) + 1 :])
        if path not in ("", ".") and path.isprintable():
            found.append(path)
    return list(dict.fromkeys(found))


def _is_home(folder: str, homes: Sequence[str]) -> bool:
    return any(folder == home or folder.startswith(f"{home}-") for home in homes)
