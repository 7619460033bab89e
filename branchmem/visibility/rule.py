"""The rule: an observation is visible where the work that it was part of is.

This decides from facts that others have gathered, and knows neither git nor SQL. The numbers are
those of the five rules in docs/visibility.md.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field

from branchmem.core.anchors import PROMOTION, Anchor, Link, State, Visibility
from branchmem.core.parts import RULE
from branchmem.core.records import Verdict
from branchmem.store.read import Stored


@dataclass(frozen=True)
class Facts:
    """What is known from one checkout's HEAD, about the commits that anchors and links name."""

    clone: str
    worktree: str
    branch: str | None
    head: str | None
    # The ancestors of HEAD, and those of them that the default branch does not have yet.
    reachable: Set[str] = frozenset()
    unmerged: Set[str] = frozenset()
    # For each commit whose change reached HEAD under another id, the next link on its way.
    landed: Mapping[str, Link] = field(default_factory=dict)
    # The pending anchors that are here: edits that the files have, and this line's findings.
    pending_here: Set[int] = frozenset()
    # The commits whose changes are in the files here: undone by a reset, or being edited in jj.
    in_files: Set[str] = frozenset()
    # True if HEAD's history goes on below a shallow clone's boundary, and is not known there.
    is_cut_short: bool = False
    # What this clone has seen become of anchors and has not stored, such as a teammate's.
    unstored: Mapping[int, Anchor] = field(default_factory=dict)

    def latest(self, anchor: Anchor) -> Anchor:
        later = self.unstored.get(anchor.id)
        if later and anchor.id in self.pending_here and not self.holder(later.commit):
            return anchor  # a commit elsewhere has it, and here it still waits for one
        return later._replace(origin=anchor.origin) if later else anchor

    def way_in(self, commit: str | None) -> list[Link]:
        """The links that lead from `commit` into HEAD's history."""
        way = []
        while commit and commit in self.landed:
            way.append(self.landed[commit])
            commit = way[-1].new
        return way

    def holder(self, commit: str | None) -> str | None:
        """The ancestor of HEAD that holds `commit`'s change, if one does."""
        way = self.way_in(commit)
        holder = way[-1].new if way else commit
        return holder if holder in self.reachable else None

    def has(self, commit: str | None) -> bool:
        """True if HEAD's history or the files here hold `commit`'s change."""
        return commit in self.in_files or self.holder(commit) is not None


def is_visible(anchor: Anchor | None, promotion: Anchor | None, at: Facts | None) -> bool:
    if anchor is None or at is None:  # 1: it has no commit, or we are outside git
        return True
    candidates = (anchor, promotion) if promotion else (anchor,)  # 5: a person overruled
    return any(visibility(candidate, at) is not Visibility.HIDDEN for candidate in candidates)


def visibility(anchor: Anchor, at: Facts) -> Visibility:
    state, commit, _, _ = at.latest(anchor)
    if state is State.COMMITTED or state is State.FALLEN_BACK:  # 3, and 4 for findings
        if commit is None and state is State.FALLEN_BACK:  # 1: its orphan branch never began
            return Visibility.SHARED
        if commit in at.reachable:
            return Visibility.OWN if commit in at.unmerged else Visibility.SHARED
        if commit in at.in_files:
            return Visibility.OWN
        if commit in at.landed:
            return Visibility.OWN if at.holder(commit) in at.unmerged else Visibility.LANDED
    elif state is State.PENDING or state is State.THROWN_AWAY:  # 2: until a commit carries it
        if anchor.id in at.pending_here:
            return Visibility.OWN
    elif state is State.UNPLACED:
        origin = anchor.origin
        if origin and origin.clone == at.clone and origin.worktree == at.worktree:
            return Visibility.OWN
    elif state is State.EVERYWHERE:  # 5
        return Visibility.SHARED
    return Visibility.HIDDEN  # which includes whatever is in doubt


def follow_links(links: Iterable[Link], reachable: Set[str]) -> dict[str, Link]:
    """Each commit whose change reached HEAD, by its shortest way."""
    into: dict[str, list[Link]] = {}
    for link in sorted(links):
        into.setdefault(link.new, []).append(link)
    landed: dict[str, Link] = {}
    frontier = sorted(into.keys() & reachable)
    for commit in frontier:
        for link in into.get(commit, ()):
            if link.old not in reachable and link.old not in landed:
                landed[link.old] = link
                frontier.append(link.old)
    return landed


def mask_of(anchors: Iterable[Anchor], at: Facts) -> bytes:
    """The Visibility of every anchor, one byte at the position of its id."""
    values = {anchor.id: visibility(anchor, at) for anchor in anchors if anchor.id > 0}
    mask = bytearray([Visibility.HIDDEN]) * max(values, default=1)
    for anchor_id, value in values.items():
        mask[anchor_id - 1] = value
    return bytes(mask)


def dropped_anchors(anchors: Iterable[Anchor], at: Facts) -> list[int]:
    """The ids for the edits that this clone tried, from HEAD's history, and dropped."""
    return [
        anchor.id
        for anchor in anchors
        if anchor.state is State.THROWN_AWAY and anchor.id not in at.pending_here
        if anchor.origin and anchor.origin.clone == at.clone and not anchor.origin.undoes
        if at.holder(anchor.commit)
    ]


def hidden_where(anchors: Iterable[Anchor], mask: bytes, at: Facts) -> str:
    """Where the hidden work is, to follow "3 observations hidden, "."""
    states = {
        at.latest(anchor).state
        for anchor in anchors
        if not (anchor.origin and anchor.origin.undoes)
        if mask[anchor.id - 1] == Visibility.HIDDEN
    }
    where = []
    if states - {State.PENDING, State.UNPLACED, State.THROWN_AWAY} or not states:
        beyond = "outside the history that this shallow clone has"
        where.append(beyond if at.is_cut_short else "on other branches")
    if states & {State.PENDING, State.UNPLACED}:
        where.append("not committed yet")
    if State.THROWN_AWAY in states:
        where.append("dropped")
    return " or ".join(where)


def verdict_on(stored: Stored, at: Facts | None) -> Verdict:
    observation, anchor, promotion, _ = stored
    if observation.type == RULE:
        return Verdict(observation.id, True, "it is a rule, so it holds on every branch")
    if anchor is None:
        return Verdict(observation.id, True, "it has no commit, so it shows everywhere")
    if at is None:
        return Verdict(observation.id, True, "outside a git repository nothing is filtered")

    anchor = at.latest(anchor)
    visible = is_visible(anchor, promotion, at)
    if promotion and visibility(anchor, at) is Visibility.HIDDEN:
        if promotion.state is State.EVERYWHERE:
            return Verdict(observation.id, True, "it was promoted to show everywhere")
        reason = _promoted(promotion.commit, at)
        return Verdict(observation.id, visible, reason, at.holder(promotion.commit))

    committed = anchor.state in (State.COMMITTED, State.FALLEN_BACK)
    held_by = at.holder(anchor.commit) if committed else None
    return Verdict(observation.id, visible, _reason(anchor, observation.branch, at), held_by)


def _reason(anchor: Anchor, branch: str | None, at: Facts) -> str:
    commit, origin = _short(anchor.commit), anchor.origin
    if origin is None:
        return f"{commit}{f' on {branch}' if branch else ''} {_fate(anchor.commit, at)}"

    line = origin.branch or "a detached HEAD"
    visible = visibility(anchor, at) is not Visibility.HIDDEN
    if anchor.state is State.COMMITTED:
        return f"its work on {line} went into {commit}, which {_fate(anchor.commit, at)}"
    if anchor.state is State.FALLEN_BACK and anchor.commit is None:
        return f"{line} was deleted before its first commit, so it shows everywhere"
    if anchor.state is State.FALLEN_BACK:
        return (
            f"{line} is gone and made no commit, so it falls back to {commit}, "
            f"which {_fate(anchor.commit, at)}"
        )
    if anchor.state is State.THROWN_AWAY and not visible:
        return f"its edits on {line} were dropped: no file, stash or commit has them"
    if anchor.state is State.IN_DOUBT:
        return f"{line} left no reflog, and its commit cannot be told from others that did not land"
    if anchor.state is State.UNPLACED:
        where = "this" if visible else "another"
        return f"git was failing when it was captured in {where} checkout; `promote` can show it"

    pending = f"its work on {line} is not committed yet"
    if origin.edits:
        return f"{pending}, and its edits are {'' if visible else 'not '}in the files here"
    if visible:
        return f"{pending}, and this checkout is on that line of work"
    if origin.clone != at.clone:
        return f"{pending}, and is in another clone"
    if anchor.commit and not at.has(anchor.commit):
        return f"{pending}, and began at {commit}, which {_fate(anchor.commit, at)}"
    return f"{pending}, and this checkout is on another line of work"


def _promoted(commit: str | None, at: Facts) -> str:
    if not at.has(commit):
        return "it was promoted, but from no commit in HEAD's history"
    for link in at.way_in(commit):
        commit = link.new if link.kind == PROMOTION else commit
    return f"it was promoted from {_short(commit)} on, and {_short(commit)} {_fate(commit, at)}"


def _fate(commit: str | None, at: Facts) -> str:
    if commit is not None and commit == at.head:
        return "is HEAD"
    if commit in at.reachable:
        return "is an ancestor of HEAD"
    if way := at.way_in(commit):
        steps = [f"{_short(link.new)} ({_evidence(link)})" for link in way]
        before = "".join(f"became {step}, then " for step in steps[:-1])
        return f"{before}landed as {steps[-1]}"
    if commit in at.in_files:
        return "is not in HEAD's history, but its changes are in the files here"
    if at.is_cut_short:
        return "is not in as much of HEAD's history as this shallow clone has"
    return "is not in HEAD's history, and no commit there is known to hold its change"


def _evidence(link: Link) -> str:
    share = [] if link.share is None else [f"{link.share}% of the lines"]
    return ", ".join([link.kind, *share, *([f"same {link.witness}"] if link.witness else [])])


def _short(commit: str | None) -> str:
    return (commit or "no commit")[:7]
