"""Says which observations are stale: their files changed since, or their commit was reverted.

What the work itself changed is on no leg: its own commit, an amend of that, and its squash.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from branchmem.core.anchors import Anchor, State
from branchmem.core.records import COMMIT_ID, Verdict
from branchmem.core.text import counted, one_line
from branchmem.git.objects import ABSENT
from branchmem.git.repository import Repository
from branchmem.recall.file_history import Past, Versions, past_of
from branchmem.store.read import Stored
from branchmem.visibility.rule import Facts

_MOST_FILES = 40
_OUTSIDE = re.compile(r"/|\.\./|.:/")
# With no commit to go by, what was committed within a day counts as the observation's own edit.
_OWN_EDIT_WITHIN = 24 * 60 * 60


class Leg(NamedTuple):
    start: str | None  # None where it is not known
    end: str
    paths: Sequence[str]
    # Files that differ on this other leg do not count on this one.
    but_for: Leg | None = None


class Journey(NamedTuple):
    legs: list[Leg]
    # The commit that the work was part of, under each id that it has had.
    commits: Sequence[str] = ()
    # Where its edits were committed, and where they reached HEAD's history.
    carried: Leg | None = None
    arrived: Leg | None = None


def journey_of(stored: Stored, holder: str | None, at: Facts, past: Past) -> Journey:
    observation, anchor, _ = stored
    modified = _in_checkout(observation.files_modified, observation.project, past)
    read = _in_checkout(observation.files_read, observation.project, past)
    read = [path for path in read if path not in modified]
    paths, made = [*modified, *read], observation.created_at.timestamp()
    origin = anchor and anchor.origin
    unedited = [path for path in paths if not _holds_any(path, origin.edits if origin else ())]

    if holder is None:
        if anchor and anchor.state is State.AHEAD and anchor.id in at.on_line:
            return Journey([Leg(anchor.commit, past.head, unedited)])
        starts = ((made + _OWN_EDIT_WITHIN, modified), (made, read))
        return Journey([Leg(past.commit_at(time), past.head, own) for time, own in starts if own])

    legs, arrived = [Leg(holder, past.head, paths)], _made_by(holder, modified)
    if not (anchor and anchor.commit and at.holder(anchor.commit) == holder):
        return Journey(legs, [holder], arrived=arrived)  # it was promoted
    legs += _rewritten(anchor, paths, made, at, past)
    commits = [holder, *(link.old for link in at.way_in(anchor.commit))]
    if not origin or origin.base == anchor.commit:
        return Journey(legs, commits, arrived=arrived)
    legs.append(Leg(origin.base, f"{anchor.commit}^", unedited))
    carried = Leg(origin.base, anchor.commit, [path for path in paths if path not in unedited])
    return Journey(legs, commits, carried, arrived)


def _rewritten(
    anchor: Anchor, paths: Sequence[str], made: float, at: Facts, past: Past
) -> Iterator[Leg]:
    """What the other side had changed by the time that the work was moved onto it."""
    for old, new, kind, *_ in at.way_in(anchor.commit) if paths else ():
        if kind == "squash":
            yield Leg(old, new, paths, but_for=_made_by(new, paths))
            # By time as well: for the files that both sides changed, and once the branch is gone.
            yield Leg(past.commit_at(made, before=new), f"{new}^", paths)
        elif kind not in ("amend", "recommit"):
            yield Leg(old, new, paths)


def _made_by(commit: str, paths: Sequence[str]) -> Leg:
    return Leg(f"{commit}^", commit, paths)


def _holds_any(path: str, files: Iterable[str]) -> bool:
    return any(file == path or file.startswith(f"{path}/") for file in files)


def _in_checkout(paths: Sequence[str], project: str, past: Past) -> list[str]:
    """Paths as git has them. An imported one may start in another machine's clone or worktree."""
    found = (posixpath.normpath(path.replace("\\", "/")) for path in paths[:_MOST_FILES])
    found = (_from_top(path, project, past) if _OUTSIDE.match(path) else path for path in found)
    return [path for path in dict.fromkeys(found) if path not in ("", ".") and path.isprintable()]


def _from_top(path: str, project: str, past: Past) -> str:
    """What follows this checkout's folder, or else the first one named after the project."""
    if path.startswith(top := f"{past.repository.folder.as_posix()}/"):
        return path.removeprefix(top)
    homes = (f"{project}-", f"{past.repository.clone_folder.name}-")
    parts = path.split("/")
    tops = (at for at, part in enumerate(parts) if f"{part}-".startswith(homes))
    return "/".join(parts[next(tops, len(parts)) + 1 :])


def staleness(
    repository: Repository, at: Facts, judged: Sequence[tuple[Stored, Verdict]]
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
