"""Gives the observations of a past session their anchors, from the history as it is now."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from branchmem.capture.backfill.history import PastHistory
from branchmem.capture.distil import Distilled
from branchmem.checkout import Checkout
from branchmem.core.anchors import Anchor, Origin, State
from branchmem.core.digests import digest
from branchmem.core.edits import Edit
from branchmem.core.parts import RULE
from branchmem.core.records import Draft
from branchmem.git import worktree
from branchmem.git.commits import Commit
from branchmem.git.head import head_at

# Stands for the clone and the worktree of past work that no commit holds. Nothing saw it being
# thrown away, so no briefing may tell it as a dropped attempt.
_ELSEWHERE = "transcript"


class Anchors:
    """Anchors one clone's past sessions, oldest first. Outside git there is no `history`."""

    def __init__(self, checkout: Checkout, history: PastHistory | None) -> None:
        self._checkout, self._history = checkout, history
        # For a branch that git has lost, the commit that holds the nearest edits made on it.
        self._holders: dict[str, str] = {}
        self._worktree_at = cache(self._open)

    def drafts(self, pieces: Sequence[Distilled], made: Sequence[Commit]) -> list[Draft]:
        """The anchored draft of each piece of a session, which `made` some commits itself."""
        history, repository = self._history, self._checkout.repository
        if not (history and repository):
            return list(map(self._signed, pieces))
        untracked = {path for piece in pieces for path in piece.edits} - history.paths
        ignored = worktree.ignored(repository, untracked) if repository.top else set()
        pieces = [
            replace(piece, edits={k: edit for k, edit in piece.edits.items() if k not in ignored})
            for piece in pieces
        ]
        holders = [_holder(piece, made, history) for piece in pieces]
        for piece, holder in reversed(list(zip(pieces, holders, strict=True))):
            self._note(piece, holder)
        return [self._anchored(*each, history) for each in zip(pieces, holders, strict=True)]

    def _anchored(self, piece: Distilled, holder: str | None, history: PastHistory) -> Draft:
        draft, top = self._signed(piece), piece.location["made_in"]
        if draft.type == RULE or (history.is_empty and not piece.edits):
            return draft
        self._note(piece, holder)
        holder = holder or (None if piece.edits else self._holders.get(draft.branch or ""))
        if holder:
            return replace(draft, anchor=Anchor(State.COMMITTED, holder))
        if there := self._checkout_with(piece.edits, top, draft.branch):
            draft = replace(draft, commit_sha=draft.commit_sha or head_at(top).commit_sha)
            return there.anchor_captured(draft, piece.edits, git_failed=False)
        samples = {path: edit.sample() for path, edit in piece.edits.items()}
        base, time = draft.commit_sha, int(piece.location["time"])
        origin = Origin(_ELSEWHERE, _ELSEWHERE, draft.branch, base, time, edits=samples)
        state = State.THROWN_AWAY if piece.edits else State.IN_DOUBT
        return replace(draft, anchor=Anchor(state, base, origin))

    def _checkout_with(
        self, edits: dict[str, Edit], top: str, branch: str | None
    ) -> Checkout | None:
        """The checkout at `top`, if it is still on the branch and has an edit uncommitted."""
        there, changed = self._worktree_at(top)
        for path in changed.intersection(edits):
            if edits[path].is_applied_to(worktree.read_text(Path(top, path)) or ""):
                return there if head_at(top).branch == branch else None
        return None

    def _open(self, top: str) -> tuple[Checkout, set[str]]:
        there = Checkout(self._checkout.database, top, self._checkout.project_name)
        repository = there.repository if Path(top, ".git").exists() else None
        return there, set(worktree.changed_paths(repository) if repository else ())

    def _note(self, piece: Distilled, holder: str | None) -> None:
        if holder and piece.draft.files_modified and piece.draft.branch:
            self._holders[piece.draft.branch] = holder

    def _signed(self, piece: Distilled) -> Draft:
        """The draft with its author, and with the checkout in which later turns look for it."""
        draft, top = self._checkout.anchor_at(piece.draft, None), piece.location["made_in"]
        is_here = top == piece.location["worktree"]
        return draft if is_here else replace(draft, checkout=digest(draft.checkout, top))


def _holder(piece: Distilled, made: Sequence[Commit], history: PastHistory) -> str | None:
    """The commit that holds a piece's edits or, if it leaves none, where its branch stood."""
    head, time = piece.location["commit_sha"], piece.location["time"]
    if not piece.edits:
        # A file that git ignores is in no commit, but was not there at earlier ones either.
        if head and piece.draft.files_modified and all(head != commit.sha for commit in made):
            head = history.first_after(head, piece.location["branch"], time)
        return head and history.landed(head)
    following = history.next_on(piece.location["branch"], time)
    return history.holder(piece.edits, time, [*made, *filter(None, [following])])
