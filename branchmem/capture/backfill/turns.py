"""Reads a transcript into the turns that the hook and the drain would have made of it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from branchmem.capture import events, spool
from branchmem.capture.backfill.folders import Folders
from branchmem.capture.backfill.history import PastHistory
from branchmem.capture.turns import begins_turn, carried_into
from branchmem.clients import FAILED, PROMPT, REJECTED, Event
from branchmem.clients.transcripts import Transcript
from branchmem.core.errors import InputError
from branchmem.core.redaction import redact
from branchmem.git.commits import Commit, names_of
from branchmem.git.head import find_top

if TYPE_CHECKING:
    from branchmem.capture.spool import Event as Spooled

# Git's words for a move to a branch, and for a commit on one.
_ON_BRANCH = r"(?m)^(?:Switched to (?:a new |and reset )?branch '(\S+)'|\[(\S+) [0-9a-f]{7,}\] )"
_WRITES = (
    r"\b(?:(?:sed|perl) +(?:-\S+ +)*-\w*i|(?:rm|mv|cp|tee) )|[^0-9]> ?[\w.]| --?(?:w|write|fix)\b"
)


@dataclass
class PastTurn:
    """A turn's redacted events. Their paths are in one worktree, whichever they were made in."""

    # The start of its observations' uids. A copy of it in a resumed session has the same.
    uid: str
    events: list[Spooled]
    commits: list[Commit] = field(default_factory=list)
    # When the next turn began.
    until: float = float("inf")
    # Whether it stood or looked in the project, and whether it edited another one.
    is_here: bool = False
    edits_elsewhere: bool = False

    @property
    def is_ours(self) -> bool:
        has_edits = any(event.get("edits") for event in self.events)
        return has_edits or (self.is_here and not self.edits_elsewhere)


@dataclass
class _Head:
    """What is known of the HEAD under one agent."""

    branch: str | None = None
    commit: str | None = None
    # Whether the session itself made that commit, or says that it began there.
    is_certain: bool = False
    # The transcript's last word on the branch, which some clients give only at the start.
    stated: str | None = None
    time: float = 0


class TurnReader:
    """Reads one transcript. Outside git there is no `history`."""

    def __init__(self, folders: Folders, history: PastHistory | None, author: str | None) -> None:
        self._folders, self._history, self._names = folders, history, names_of(author)
        self._heads: dict[tuple[str | None, str], _Head] = {}
        self._located: dict[tuple[str | None, ...], Spooled] = {}

    def turns(self, transcript: Transcript) -> Iterator[PastTurn]:
        turn: PastTurn | None = None
        is_inside = not self._folders.is_below(transcript.cwd)
        start = is_inside and self._folders.worktree_of(transcript.cwd)
        for event in transcript.events():
            try:
                # It may wander into a scratch folder, which is gone now like many a worktree.
                is_near = self._folders.holds(event.cwd) or (start and event.cwd.startswith(start))
                worktree = self._folders.worktree_of(event.cwd) if is_near else None
                prepared = self._prepare(event, worktree, start or self._folders.top)
            except (InputError, ValueError):
                transcript.damaged += 1
                continue
            for spooled in prepared:
                if turn is None or begins_turn(turn.events, spooled):
                    if turn:
                        turn.until = spooled["time"]
                        yield _in_order(turn)
                    name = f"{spooled['time'] * 1e9:020.0f}-{spool.key(redact(event.text[:999]))}"
                    turn = PastTurn(
                        f"turn:{name}:", carried_into(spooled, turn.events if turn else [])
                    )
                turn.is_here |= worktree is not None
                self._add(turn, event, spooled, worktree)
        if turn:
            yield _in_order(turn)

    def _prepare(self, event: Event, worktree: str | None, start: str) -> list[Spooled]:
        top = self._folders.top
        if worktree:  # so that the files that a command names are found
            event.cwd = os.path.normpath(os.path.join(top, os.path.relpath(event.cwd, worktree)))
            if event.call and event.call.folder == worktree:
                event.call.folder = top
        head = self._head_after(event, worktree or start)
        event.head = {"branch": head.branch, "commit_sha": head.commit}
        key = event.session, event.agent_id, event.agent_type, event.cwd, head.branch
        if key not in self._located:
            self._located[key] = events.locate(event) | {"worktree": top, "project": None}
        own = {"kind": event.kind, "time": event.time, "made_in": worktree or start}
        return events.prepare(event, self._located[key] | event.head | own)

    def _add(self, turn: PastTurn, event: Event, spooled: Spooled, worktree: str | None) -> None:
        """Add an event to a turn, with its paths moved and its commits found."""
        edits, spooled["edits"] = spooled.get("edits", {}), {}
        for path, edit in edits.items():
            if moved := self._moved(path, worktree):
                spooled["edits"][moved] = edit
            else:
                turn.edits_elsewhere |= find_top(os.path.dirname(path)) is not None
        read = {path: self._moved(path, worktree) for path in spooled.get("read", ())}
        spooled["read"] = [moved or path for path, moved in read.items()]
        turn.is_here |= any(read.values())
        if self._history and event.call and event.call.command:
            began = turn.events[-1]["time"] if turn.events else spooled["time"]
            began = spooled["time"] - event.call.seconds if event.call.seconds else began
            made = self._commits(self._history, event, spooled, began)
            turn.commits += made
            if made:
                head = self._heads[event.agent_id, spooled["made_in"]]
                spooled["commit_sha"], head.commit, head.is_certain = *[made[-1].sha] * 2, True
            elif event.call.status not in (FAILED, REJECTED):
                spooled["edits"] = {path: [] for path in self._written(self._history, spooled)}
        turn.events.append(spooled)

    def _moved(self, path: str, worktree: str | None) -> str | None:
        inside = self._folders.path_in(path, worktree)
        return inside and self._here(inside)

    def _here(self, inside: str) -> str:
        return os.path.normpath(os.path.join(self._folders.top, inside))

    def _head_after(self, event: Event, worktree: str) -> _Head:
        """HEAD after an event, by the latest word of the transcript, the reflog or git's output."""
        history, time = self._history, event.time or 0
        head = self._heads.setdefault((event.agent_id, worktree), _Head())
        before, is_first = head.branch, not head.time
        if not history:
            return head
        if (stated := event.head["branch"]) != head.stated:
            head.branch, head.stated, head.time = stated, stated, time
        entered = history.branch_entered(worktree, head.time, time)
        head.branch, head.time = head.branch if entered is None else entered or None, time
        command, output = (event.call.command, event.call.output) if event.call else ("", "")
        if "git " in command and not re.search(r"\bcd | -C ", command):
            for said in re.finditer(_ON_BRANCH, output):
                head.branch = said[1] or said[2]

        has_moved = head.branch != before
        if is_first or event.kind == PROMPT or (has_moved and "to a new branch" not in output):
            began = event.head["commit_sha"] or ""
            if is_first and history.has(began):
                head.commit, head.is_certain = began, True
            elif stood := history.stood_at(worktree, head.branch, time):
                head.commit, head.is_certain = stood, False
            elif has_moved or not head.is_certain:
                head.commit = None
        return head

    def _commits(
        self, history: PastHistory, event: Event, spooled: Spooled, began: float
    ) -> list[Commit]:
        """The commits that a command made, which are added to its event."""
        assert event.call
        if "commit" not in event.call.command:
            return []
        said, commits = (
            f"{event.call.command}\n{event.call.output}",
            "commit" in spooled.get("git", ()),
        )
        made = [
            commit
            for commit in history.made_between(began, spooled["time"] + 1)
            if (history.subjects.get(commit.sha) or commit.sha) in said
            or (commits and commit.is_by(self._names))
        ]
        spooled["commits"] = [
            {
                "sha": commit.sha,
                "branch": spooled["branch"],
                "subject": redact(history.subjects.get(commit.sha, "")),
                "files": [redact(self._here(p)) for p in history.files.get(commit.sha, ())[:200]],
            }
            for commit in made
        ]
        return made

    def _written(self, history: PastHistory, spooled: Spooled) -> list[str]:
        """The files that a command names and may have written, if its branch next commits them."""
        if not re.search(_WRITES, line := spooled["command"]):
            return []
        words = {os.path.basename(word) for word in re.split(r"""[\s"'<>;]""", line)}
        commit = history.next_on(spooled["branch"], spooled["time"])
        paths = history.files.get(commit.sha, ()) if commit else ()
        return [self._here(path) for path in paths if os.path.basename(path) in words]


def _in_order(turn: PastTurn) -> PastTurn:
    """A subagent's calls were read together, although it worked beside the others."""
    turn.events.sort(key=lambda event: event["time"])
    return turn
