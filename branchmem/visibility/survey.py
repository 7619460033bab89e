"""Learns what git can tell about a project's anchors, looking only at what is new since last time.

All that it finds is true whatever HEAD is: which commit carried an anchor, the fingerprints of
commits, and links from old commits to new.
"""

from __future__ import annotations

from collections.abc import Iterable, Set
from typing import Any, NamedTuple

from branchmem.core.anchors import Anchor
from branchmem.core.records import COMMIT_ID
from branchmem.git.repository import Repository
from branchmem.visibility.anchors.resolve import Resolution, conclude, resolve
from branchmem.visibility.history import History
from branchmem.visibility.links import Searched, find_links
from branchmem.visibility.links.evidence import Evidence
from branchmem.visibility.reflogs import Reflogs
from branchmem.visibility.view import Progress

_WORTH_TELLING = 100  # new commits


class Survey(NamedTuple):
    """What a survey found. Store what is new before `saved` is put in the cache."""

    # All the project's, as they stand now.
    anchors: list[Anchor]
    evidence: Evidence
    # The part of the evidence that is new.
    found: Evidence
    resolution: Resolution
    # The commits of which the rule may ask whether HEAD has them.
    commits: Set[str]
    history: History
    saved: dict[str, Any]


def take_survey(
    repository: Repository,
    clone: str,
    anchors: list[Anchor],
    known: Evidence,
    saved: dict[str, Any],
    progress: Progress,
) -> Survey:
    """What is to be learned since the survey that left `saved`, which is empty at first."""
    # With less evidence than we remember storing, the database was replaced or restored.
    if saved.get("evidence", 0) > known.size:
        saved = {}
    pending = [anchor for anchor in anchors if anchor.origin]
    anchored = {anchor.commit for anchor in anchors if anchor.commit}
    compared = set(saved.get("compared", ()))
    searched = Searched(*map(frozenset, saved.get("searched", ())))
    is_long = not saved or len(anchored) - saved["anchored"] > _WORTH_TELLING
    tell = progress if is_long else lambda _: None
    try:
        tell("Reading branches and history…")
        reflogs = Reflogs.read(repository, saved.get("reflogs"))
        history = History(reflogs, saved.get("history"))
        orphans = _orphans(pending, clone, reflogs, compared)
        history.update(anchored | known.commits, min(orphans, default=None))
        resolution = resolve(pending, known.links, compared, clone, history)
        found = Evidence(resolution.links)
        all_anchored = anchored | set(filter(None, resolution.commits))
        # A mere switch of branches brings no commit, and nothing from teammates.
        is_same = not found.links and saved.get("evidence") == known.size
        if history.new or not is_same or any(map(history.has, all_anchored - searched.commits)):
            tell("Looking for squashed and rebased work…")
            more, searched = find_links(history, all_anchored, known.plus(found), searched)
            found = found.plus(more)
    finally:
        tell("")
    evidence = known.plus(found)
    resolution = conclude(resolution, evidence.links, history)
    changed = {anchor.id: anchor for anchor in resolution.changed}
    ends = all_anchored.union(*(link[:2] for link in evidence.links))
    return Survey(
        [*(changed.get(anchor.id, anchor) for anchor in anchors), *resolution.added],
        evidence,
        found,
        resolution,
        # Imports bring names that are no commit's id, and git must never be given those.
        {sha for sha in ends if history.has(sha) or COMMIT_ID.fullmatch(sha)},
        history,
        {
            "history": history.to_cache(all_anchored | evidence.commits),
            "reflogs": reflogs.to_cache(),
            "anchored": len(anchored),
            "evidence": evidence.size,
            "searched": searched,
            "compared": resolution.compared,
        },
    )


def _orphans(
    pending: Iterable[Anchor], clone: str, reflogs: Reflogs, compared: Set[str]
) -> list[int]:
    """When each new anchor was recorded whose worktree has since been removed."""
    return [
        origin.time
        for anchor in pending
        if (origin := anchor.origin) and origin.clone == clone
        if origin.worktree not in reflogs.worktrees and origin.work_id not in compared
    ]
