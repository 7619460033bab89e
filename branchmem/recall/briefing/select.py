"""Chooses the observations that are worth a place in the briefing, and the section of each."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from enum import Enum
from typing import NamedTuple

from branchmem.core.anchors import Visibility
from branchmem.core.parts import BUGFIX, CHANGE, DECISION, RULE, goal_in
from branchmem.recall.briefing.traps import known_traps
from branchmem.recall.rules import folded
from branchmem.recall.search.rank import worth
from branchmem.store.briefing import Candidate, CandidateSource
from branchmem.store.selection import Selection
from branchmem.visibility.view import View


class Section(Enum):
    """In the order of the briefing: its heading, its share of the room, and a line's width."""

    RULES = "Rules, in the user's words", 0, 0
    TEAM_RULES = "What teammates have asked of their own agents", 3, 0
    OWN = "This branch's work", 7, 130
    DECISIONS = "Decisions", 3, 200
    TRAPS = "Commands that keep failing", 2, 0
    DROPPED = "Tried here and dropped", 1, 180
    FINDINGS = "Findings", 3, 180
    CHANGES = "Earlier changes", 10, 130

    def __init__(self, heading: str, share: int, width: int) -> None:
        self.heading, self.share, self.width = heading, share, width


class Choice(NamedTuple):
    """An observation for the briefing."""

    id: int
    # How much of its section's share it may claim. Routine gives way to other sections.
    weight: float = 1.0
    # What to say of it, if not its own words.
    text: str = ""


Shortlist = dict[Section, list[Choice]]

# How many candidates are read: the newest, of each special kind, and rules.
_NEWEST, _OF_A_KIND, _RULES = 200, 30, 200
_OWN_ANCHORS = 400
# Worth halves after this many newer candidates. Days would empty the briefing after a holiday.
_HALF_WORTH_AFTER = 40
_LAST_SUMMARY = 5.0
_IN_FOLDER = 3.0
_FOR_THE_TASK = 4.0  # what the best match for the task gains
# For each better line on the same files, so that the briefing covers more of the project.
_COVERED = 0.7
_ROUTINE = 0.1
_CHANGE_TYPES = (CHANGE, BUGFIX, "feature", "refactor")
# The title of a turn that came to no conclusion.
_MERE_ACTIVITY = re.compile(
    r"(?:Read|Changed|Used) \S+(?:, \S+)*(?: and \d+ more files?)?$|Ran `|`[^`]*` failed"
)


def shortlist(
    source: CandidateSource,
    view: View,
    size: int,
    *,
    without: Collection[int],
    folder: str | None,
    for_task: Mapping[int, float],
) -> Shortlist:
    """Every rule, and about `size` other observations, the best first in each section.

    `folder` is the one that the session started in, and `for_task` has scores of up to 1 by id.
    """
    own_anchors = [at.end() for at in re.finditer(bytes([Visibility.OWN]), view.mask or b"")]
    in_folder = source.about([folder], _OF_A_KIND) if folder else []
    found = [
        *source.newest(_NEWEST),
        *source.newest(_OF_A_KIND, DECISION),
        *source.newest(1, "summary"),
        *source.anchored_at(own_anchors[-_OWN_ANCHORS:], _NEWEST // 2),
        *in_folder,
        *source.by_ids(list(for_task)),
    ]
    gains = {id_: 1 + _FOR_THE_TASK * score for id_, score in for_task.items()}
    gains |= {c.id: gains.get(c.id, 1) * _IN_FOLDER for c in in_folder}

    sections: dict[Section, list[Candidate]] = {section: [] for section in Section}
    for candidate in _distinct(found, without):
        sections[_section_of(candidate, source.selection, view)].append(candidate)
    sections[Section.DROPPED] = _distinct(_dropped(source, view), without)
    chosen = {section: _by_worth(each, gains, size) for section, each in sections.items()}
    chosen[Section.OWN] = _ends_first(chosen[Section.OWN], sections[Section.OWN])
    # A trap is a line of its own, which takes nothing from the turn that met it.
    traps = known_traps(source.connection, source.selection)
    chosen[Section.TRAPS] = [Choice(t.id, text=str(t)) for t in traps if t.id not in without]
    rules = [rule for alike in _by_title(source.newest(_RULES, RULE), without) for rule in alike]
    return _shared_out(chosen, size) | {Section.RULES: [Choice(rule.id) for rule in rules]}


def _dropped(source: CandidateSource, view: View) -> list[Candidate]:
    """The edits that were tried here and thrown away. The visibility filter hides them."""
    if not source.selection.filters.by_rule:
        return []
    unfiltered = CandidateSource(source.connection, replace(source.selection, mask=None))
    anchors = list(view.dropped[-_OWN_ANCHORS:])
    promoted = {candidate.id for candidate in source.anchored_at(anchors, _OF_A_KIND)}
    found = unfiltered.anchored_at(anchors, _OF_A_KIND)
    return [c for c in found if c.files_modified and c.id not in promoted]


def _distinct(candidates: Sequence[Candidate], without: Collection[int]) -> list[Candidate]:
    """The newest of each title, the newest first."""
    return [alike[0] for alike in _by_title(candidates, without)]


def _by_title(candidates: Sequence[Candidate], without: Collection[int]) -> list[list[Candidate]]:
    """The candidates with each title, the newest first, unless one of them is left out."""
    alike: dict[str, list[Candidate]] = {}
    for candidate in sorted(candidates, key=lambda c: (c.created_at, c.id), reverse=True):
        alike.setdefault(folded(candidate.opening or ""), []).append(candidate)
    return [each for each in alike.values() if not any(c.id in without for c in each)]


def _section_of(candidate: Candidate, selection: Selection, view: View) -> Section:
    if candidate.type == RULE:
        return Section.RULES
    is_own, branch = selection.is_own(candidate.anchor_id), view.facts and view.facts.branch
    # What was merged into the default branch has landed, although it is not pushed yet.
    if is_own and (candidate.branch == branch or branch != view.default_branch or not branch):
        return Section.OWN
    if candidate.type == DECISION:
        return Section.DECISIONS
    is_change = candidate.files_modified or candidate.type in _CHANGE_TYPES
    return Section.CHANGES if is_change else Section.FINDINGS


def _by_worth(newest_first: list[Candidate], gains: Mapping[int, float], size: int) -> list[Choice]:
    """The best `size`, each weighed against those before it."""
    last_summary = next((c for c in newest_first if c.type == "summary"), None)
    seen: set[str] = set()
    weights, values = {}, {}
    for newer, c in enumerate(newest_first):
        value = _LAST_SUMMARY if c is last_summary else worth(c)
        if _is_routine(c, seen):
            value *= _ROUTINE
        weights[c.id] = min(value, 1) * gains.get(c.id, 1)
        values[c.id] = value * gains.get(c.id, 1) / (1 + newer / _HALF_WORTH_AFTER)

    covered: Counter[str] = Counter()
    for c in (ranked := sorted(newest_first, key=lambda c: -values[c.id])):
        files = c.files_modified[:_OF_A_KIND]
        values[c.id] *= _COVERED ** min(map(covered.__getitem__, files), default=0)
        covered.update(files)
    ranked.sort(key=lambda c: -values[c.id])
    return [Choice(c.id, weights[c.id]) for c in ranked[:size]]


def _is_routine(candidate: Candidate, seen: set[str]) -> bool:
    """True for a turn with no conclusion, or one much like a newer one. Adds to what is `seen`."""
    opening, goal = candidate.opening or "", goal_in(candidate.subtitle)
    marks = {re.sub(r"\d+", "", opening)} | ({goal} if not candidate.files_modified else set())
    is_repeat = not seen.isdisjoint(marks - {""})
    seen |= marks
    only_commits = candidate.is_turn and candidate.type == CHANGE and not candidate.files_modified
    return bool(is_repeat or only_commits or _MERE_ACTIVITY.match(opening))


def _ends_first(ranked: list[Choice], newest_first: list[Candidate]) -> list[Choice]:
    """A hand-over must have the last word and the last edit, however small, and the first edit."""
    edits = [c.id for c in newest_first if c.files_modified]
    last = [c.id for c in newest_first[:1] if not _is_routine(c, set())]
    ends = dict.fromkeys([*edits[:1], *last, *edits[-1:]])
    return [*map(Choice, ends), *(choice for choice in ranked if choice.id not in ends)]


def _shared_out(ranked: Shortlist, size: int) -> Shortlist:
    """The best `size`, from each section by its share. What one leaves, the others take."""
    turns = [
        (at / section.share / choice.weight, choice)
        for section, choices in ranked.items()
        for at, choice in enumerate(choices)
        if section.share
    ]
    kept = {choice for _, choice in sorted(turns)[:size]}
    return {section: [c for c in choices if c in kept] for section, choices in ranked.items()}
