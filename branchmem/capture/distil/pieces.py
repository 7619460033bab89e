"""Splits a turn into pieces, one for each line of work that it touched."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from branchmem.capture.changes import from_json
from branchmem.capture.distil.commands import (
    SWITCHING,
    Commit,
    commits_and_leaves,
    commits_of,
    is_routine,
)
from branchmem.capture.events import is_under, top_of
from branchmem.core.edits import Edit

if TYPE_CHECKING:
    from branchmem.capture.spool import Event

_SHELVING = {"stash", "reset", "restore"}
_TOP_OF_FILE = frozenset({0})


@dataclass(eq=False)
class Piece:
    """Tool calls that hold or fall together."""

    events: list[Event] = field(default_factory=list)

    @property
    def fresh(self) -> list[Event]:
        """Its events but for those that an earlier part of the turn has stored."""
        return [event for event in self.events if not event.get("stored")]

    @property
    def commits(self) -> list[Commit]:
        return [commit for event in self.events for commit in commits_of(event)]

    @property
    def modified(self) -> list[str]:
        return list(net_edits(self.events))

    @property
    def did_something(self) -> bool:
        """More than to move about in git."""
        return any(
            SWITCHING.isdisjoint(event.get("git", ())) or not is_routine(event)
            for event in self.events
        )

    def anchorage(self) -> tuple[Event, dict[str, Edit]]:
        """The event that says where the piece belongs, and the edits a commit has yet to carry.

        With edits, that is the last of them: wherever it is in history, so are those before it.
        """
        lasting = net_edits(self.events)
        edited = [event for event in self.events if lasting.keys() & event.get("edits", {}).keys()]
        if not edited:
            return self.events[-1], {}
        last = edited[-1]
        if commits_of(last):
            return last, {}  # one command wrote a file and committed it
        pending = net_edits([e for e in edited if e["commit_sha"] == last["commit_sha"]])
        # Edits that went along to a new branch, and are still uncommitted, now belong to that.
        end = self.events[-1]
        moved = end["branch"] != last["branch"] and end["commit_sha"] == last["commit_sha"]
        return end if moved else last, {path: pending[path] for path in pending if path in lasting}

    def closing_commit(self) -> str | None:
        """The last commit that it made, unless it went on to edit."""
        for event in reversed(self.events):
            if commits_of(event) and not commits_and_leaves(event):
                return str(event["commit_sha"])
            if event.get("edits"):
                break
        return None


def net_edits(events: list[Event]) -> dict[str, Edit]:
    """What is left of the edits to each file. One that was undone, or a scratch file, is not."""
    edits: dict[str, Edit] = {}
    unknown: set[str] = set()
    scripted: set[str] = set()
    for event in events:
        for path, hashes in event.get("edits", {}).items():
            edit = from_json(hashes or [])
            if hashes is None:
                scripted.add(path)
            elif not edit.substance:
                unknown.add(path)
            edits[path] = edits[path].then(edit) if path in edits else edit
        for gone in event.get("removed", ()):
            for path in [path for path in edits if path == gone or is_under(path, gone)]:
                if edits[path].removed or edits[path].places - _TOP_OF_FILE:
                    unknown.add(path)
                else:
                    del edits[path]
    # After a formatter, the lines that are known to have been written still find the commit.
    unknown |= {path for path in scripted & edits.keys() if not edits[path].substance}
    return {
        path: Edit() if path in unknown else edit
        for path, edit in edits.items()
        if path in unknown or edit.substance
    }


def split(calls: list[Event], start: Event | None, *, by_commit: bool) -> list[Piece]:
    """The pieces of a turn's tool calls, ordered by when each was last worked on.

    `start` is where the turn began. `by_commit` keeps even one branch's commits apart.
    """
    pieces: list[Piece] = []
    by_line: dict[Hashable, Piece] = {}
    latest: dict[Hashable, Piece] = {}
    for event in calls:
        checkout = (event.get("project"), top_of(event))
        commit = event["commit_sha"] if by_commit or not event["branch"] else None
        line = (checkout, event["branch"], commit, event.get("git_failed"))
        before, made = latest.get(checkout), commits_of(event)
        if made[-1].branch != event["branch"] if made else commits_and_leaves(event):
            # It committed on one branch and left for another: none of that belongs where it ended.
            if before:
                before.events.append(event | _place_of(before.events[-1]))
            elif start and start.get("worktree") == event.get("worktree"):
                pieces.append(Piece([event | _place_of(start) | {"time": start["time"]}]))
            continue
        if before and made and before.events[-1]["branch"] == event["branch"]:
            by_line[line] = before
        elif line not in by_line or not by_line[line].events:
            by_line[line] = Piece(_carried_over(before, event) if before else [])
            pieces.append(by_line[line])
        latest[checkout] = by_line[line]
        latest[checkout].events.append(event)
    kept = (piece for piece in pieces if piece.events)
    return sorted(kept, key=lambda piece: piece.events[-1]["time"])


def _carried_over(before: Piece, event: Event) -> list[Event]:
    """Take from a piece the uncommitted work that goes along to a branch at the same commit."""
    committed = max((at + 1 for at, e in enumerate(before.events) if commits_of(e)), default=0)
    work = before.events[committed:]
    if (
        SWITCHING.isdisjoint(event.get("git", ()))
        or any(_SHELVING.intersection(each.get("git", ())) for each in (*work, event))
        or (event["commit_sha"] != before.events[-1]["commit_sha"] and not commits_of(event))
    ):
        return []
    del before.events[committed:]
    return work


def _place_of(event: Event) -> Event:
    return {name: event[name] for name in ("branch", "commit_sha")}
