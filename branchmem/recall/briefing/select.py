"""Chooses the observations that are worth a place in the briefing, and the section of each."""

from __future__ import annotations

import re
import threading
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from pathlib import PurePosixPath

from branchmem.core.anchors import Visibility
from branchmem.core.errors import GitError
from branchmem.git.objects import changed_on_branch
from branchmem.git.refs import default_branch, read_refs
from branchmem.git.repository import Repository
from branchmem.git.worktree import changed_paths
from branchmem.store.briefing import Candidate, Pool
from branchmem.visibility.view import View

_PATIENCE = 1.0  # seconds: in a huge checkout, the briefing does without `git status`
_MOST_FILES = 300


class Surroundings:
    """`git status` takes as long as all the rest, so it runs while the store is being read."""

    def __init__(self, repository: Repository | None, view: View) -> None:
        self.default_branch: str | None = None
        self._uncommitted: list[str] = []
        self._committed: list[str] = []
        self._asking: threading.Thread | None = None
        if repository is None or (at := view.facts) is None:
            return
        # The view from the tip of another branch has no worktree.
        if at.worktree:
            self._asking = threading.Thread(target=self._ask, args=[repository], daemon=True)
            self._asking.start()
        with suppress(GitError):
            self.default_branch, tips = _default(repository, view.digest or object())
            if at.head and tips and at.head not in tips:
                self._committed = _changed_on_branch(repository, at.head, tips)

    def files_in_hand(self) -> set[str]:
        """The files that are uncommitted or that this branch changed, and their folders."""
        if self._asking:
            self._asking.join(_PATIENCE)
        paths = [*self._uncommitted[:_MOST_FILES], *self._committed[:_MOST_FILES]]
        return {*paths, *(str(up) for path in paths for up in PurePosixPath(path).parents[:-1])}

    def _ask(self, repository: Repository) -> None:
        with suppress(GitError):
            self._uncommitted = changed_paths(repository)


@lru_cache(maxsize=16)
def _default(repository: Repository, _state_of_refs: object) -> tuple[str | None, tuple[str, ...]]:
    """The default branch's name, and its tips here and on the remotes."""
    default = default_branch(repository, read_refs(repository))
    return default.name, tuple(filter(None, (default.local_tip, default.remote_tip)))


_changed_on_branch = lru_cache(maxsize=16)(changed_on_branch)


class Section(Enum):
    """In the order of the briefing, each with its heading and its share of a tight budget."""

    OWN = "This branch's work", 8
    DECISIONS = "Decisions", 5
    LANDED = "Recently landed", 3
    FILES = "On the files now changed", 4
    OTHER = "Other recent notes", 3

    def __init__(self, heading: str, share: int) -> None:
        self.heading, self.share = heading, share


# What the code and `git log` cannot tell the next agent is worth more than what they can.
_WORTH_OF_TYPE = {"decision": 3.0, "bugfix": 2.0, "change": 1.0, "refactor": 1.0, "summary": 1.0}
_USUAL_WORTH = 1.5
_LAST_SUMMARY = 6.0
_IN_HAND = 2.0
# The title of a turn that came to no conclusion.
_MERE_ACTIVITY = re.compile(
    r"(?:Read|Changed|Used) \S+(?:, \S+)*(?: and \d+ more files?)?$|Ran `|`"
)
_MERE_ACTIVITY_WORTH = 0.2
# Worth halves after this many newer candidates. Days would empty the briefing after a holiday.
_HALF_WORTH_AFTER = 20
_OWN_ANCHORS = 400


def shortlist(pool: Pool, view: View, surroundings: Surroundings) -> dict[Section, list[int]]:
    """The ids of up to `pool.size` observations that do not repeat each other, the best first."""
    own = _own_anchors(view.mask or b"")
    default = surroundings.default_branch
    found = [*pool.newest(), *pool.of_type("decision"), *pool.of_type("summary", limit=1)]
    found += pool.anchored_at(own[-_OWN_ANCHORS:])
    landed = pool.recent_from_other_than(default) if default else []
    in_hand = pool.about(surroundings.files_in_hand())

    in_hand_ids = {candidate.id for candidate in in_hand}
    sections: dict[Section, list[Candidate]] = {section: [] for section in Section}
    for candidate in _newest_first({*found, *landed, *in_hand}):
        sections[_section_of(candidate, view, default, in_hand_ids)].append(candidate)
    distinct = _without_repeats(sections)
    return _shared_out({s: _by_worth(each, in_hand_ids) for s, each in distinct.items()}, pool.size)


def _own_anchors(mask: bytes) -> list[int]:
    return [found.end() for found in re.finditer(bytes([Visibility.OWN]), mask)]


def _newest_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda c: (c.created_at, c.id), reverse=True)


def _section_of(
    candidate: Candidate, view: View, default: str | None, in_hand: Collection[int]
) -> Section:
    anchor, standing = candidate.anchor_id, None
    if anchor and view.mask and anchor <= len(view.mask):
        standing = view.mask[anchor - 1]
    # A merge commit keeps a branch's commits as they are, so only the name tells of it.
    from_elsewhere = default is not None and candidate.branch not in (None, default)
    if standing == Visibility.OWN:
        on_default = view.facts is not None and view.facts.branch == default
        if not (from_elsewhere and on_default):
            return Section.OWN
        standing = Visibility.LANDED  # merged here, and not pushed yet
    if candidate.type == "decision":
        return Section.DECISIONS
    if candidate.id in in_hand:
        return Section.FILES
    if standing in (Visibility.SHARED, Visibility.LANDED) and from_elsewhere:
        return Section.LANDED
    return Section.OTHER


def _without_repeats(sections: Mapping[Section, list[Candidate]]) -> dict[Section, list[Candidate]]:
    """Of those with the same words, the newest in the first section that has one."""
    first: dict[str, int] = {}
    return {
        section: [c for c in candidates if first.setdefault(_words_of(c), c.id) == c.id]
        for section, candidates in sections.items()
    }


def _words_of(candidate: Candidate) -> str:
    return " ".join((candidate.opening or "").casefold().split()).rstrip(".!")


def _by_worth(newest_first: list[Candidate], in_hand: Collection[int]) -> list[int]:
    last_summary = next((c for c in newest_first if c.type == "summary"), None)
    worth = {}
    for newer, candidate in enumerate(newest_first):
        value = _WORTH_OF_TYPE.get(candidate.type, _USUAL_WORTH)
        if candidate is last_summary:
            value = _LAST_SUMMARY
        elif _MERE_ACTIVITY.match(candidate.opening or ""):
            value = _MERE_ACTIVITY_WORTH
        if candidate.id in in_hand:
            value *= _IN_HAND
        worth[candidate.id] = value / (1 + newer / _HALF_WORTH_AFTER)
    return sorted(worth, key=worth.__getitem__, reverse=True)


def _shared_out(ranked: Mapping[Section, list[int]], size: int) -> dict[Section, list[int]]:
    """The best `size`, from each section by its share. What one leaves, the others take."""
    turns = [(at / s.share, id_) for s, ids in ranked.items() for at, id_ in enumerate(ids)]
    kept = {id_ for _, id_ in sorted(turns)[:size]}
    return {section: [id_ for id_ in ids if id_ in kept] for section, ids in ranked.items()}
