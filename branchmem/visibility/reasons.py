"""Puts a verdict and its evidence into a sentence that a person can check with git."""

from __future__ import annotations

from branchmem.core.anchors import Anchor, Standing, State
from branchmem.core.records import Verdict
from branchmem.store.reading import Stored
from branchmem.visibility.rule import Standpoint, is_visible, standing


def verdict_on(stored: Stored, at: Standpoint | None) -> Verdict:
    observation, anchor, promotion = stored
    if anchor is None:
        return Verdict(observation.id, True, "it has no commit, so it shows everywhere")
    if at is None:
        return Verdict(observation.id, True, "outside a git repository nothing is filtered")

    anchor = at.latest(anchor)
    visible = is_visible(anchor, promotion, at)
    if promotion and standing(anchor, at) is Standing.HIDDEN:
        if promotion.state is State.EVERYWHERE:
            return Verdict(observation.id, True, "it was promoted to show everywhere")
        start = _short(promotion.commit)
        reason = f"it was promoted from {start} on, and {start} {_fate(promotion.commit, at)}"
        return Verdict(observation.id, visible, reason, at.holder(promotion.commit))

    committed = anchor.state in (State.COMMITTED, State.FALLEN_BACK)
    held_by = at.holder(anchor.commit) if committed else None
    return Verdict(observation.id, visible, _reason(anchor, observation.branch, at), held_by)


def _reason(anchor: Anchor, branch: str | None, at: Standpoint) -> str:
    commit, origin = _short(anchor.commit), anchor.origin
    if origin is None:
        return f"{commit}{f' on {branch}' if branch else ''} {_fate(anchor.commit, at)}"

    line = origin.branch or "a detached HEAD"
    visible = standing(anchor, at) is not Standing.HIDDEN
    if anchor.state is State.COMMITTED:
        return f"it was recorded on {line} ahead of {commit}, which {_fate(anchor.commit, at)}"
    if anchor.state is State.FALLEN_BACK and anchor.commit is None:
        return f"{line} vanished before its first commit, so it shows everywhere"
    if anchor.state is State.FALLEN_BACK:
        return (
            f"{line} vanished without a commit, so it falls back to {commit}, "
            f"which {_fate(anchor.commit, at)}"
        )
    if anchor.state is State.THROWN_AWAY:
        return f"its edits on {line} were thrown away: no commit carries them"
    if anchor.state is State.IN_DOUBT:
        return f"{line} left no reflog, and its commit cannot be told from others that did not land"
    if anchor.state is State.UNPLACED:
        where = "this" if visible else "another"
        return f"git was failing when it was captured in {where} checkout; `promote` can place it"

    start = f"at {commit}" if anchor.commit else "before its first commit,"
    ahead = f"it was recorded on {line} {start} and no commit carries it yet"
    if visible:
        return f"{ahead}; this is that line of work"
    if origin.clone != at.clone:
        return f"{ahead}; that was in another clone"
    if anchor.id in at.on_line:
        return f"{ahead}; {commit} {_fate(anchor.commit, at)}"
    return f"{ahead}; this is another line of work"


def _fate(commit: str | None, at: Standpoint) -> str:
    if commit is not None and commit == at.head:
        return "is HEAD"
    if commit in at.reachable:
        return "is an ancestor of HEAD"
    if way := at.way_in(commit):
        steps = [f"{_short(link.new)} ({link.kind})" for link in way]
        before = "".join(f"became {step}, then " for step in steps[:-1])
        return f"{before}landed as {steps[-1]}"
    if commit in at.undone:
        return "was undone by a reset that kept its changes in the files here"
    if at.is_shallow:
        return "is not in as much of HEAD's history as this shallow clone has"
    return "is not in HEAD's history, and no commit there is known to hold its change"


def _short(commit: str | None) -> str:
    return (commit or "no commit")[:7]
