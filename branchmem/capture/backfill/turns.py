"""Reads a transcript into the turns that the hook and the drain would have made of it."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from math import inf
from typing import TYPE_CHECKING

from branchmem.capture import events, spool
from branchmem.capture.backfill.folders import Folders
from branchmem.capture.backfill.history import PastHistory
from branchmem.capture.effects import MOST_FILES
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
    until: float = inf
    # Whether it stood or looked in the project, and whether it edited another one.
    is_here: bool = False
    edits_elsewhere: bool = False

    @property
    def is_ours(self) -> bool:
        has_edits = any(event.get("edits") for event in self.events)
        return has_edits or (self.is_here and not self.edits_elsewhere)


@dataclass
class _Head:
    """What is known of a worktree's HEAD."""

    branch: str | None = None
    commit: str | None = None
    # Whether the session itself made that commit, or says that it began there.
    is_certain: bool = False
    # Each agent's last word on the branch, which some clients give only at the start.
    stated: dict[str | None, str | None] = field(default_factory=dict)
    time: float = 0


class TurnReader:
    """Reads one transcript. Outside git there is no `history`."""

    def __init__(
        self,
        transcript: Transcript,
        folders: Folders,
        history: PastHistory | None,
        author: str | None,
    ) -> None:
        self._transcript, self._folders, self._history = transcript, folders, history
        self._names = names_of(author)
        is_above = folders.is_below(transcript.cwd)
        self._start = None if is_above else folders.worktree_of(transcript.cwd)
        self._heads: dict[str, _Head] = defaultdict(_Head)
        self._located: dict[tuple[str | None, ...], Spooled] = {}
        self._folder_of = cache(self._find_folder)

    def turns(self) -> Iterator[PastTurn]:
        turn: PastTurn | None = None
        for event in self._transcript.events():
            try:
                worktree, event.cwd = self._folder_of(event.cwd)
                prepared = self._prepare(event, worktree)
            except (InputError, ValueError):
                self._transcript.damaged += 1
                continue
            for spooled in prepared:
                before = turn.events if turn else []
                if turn is None or begins_turn(before, spooled):
                    if turn:
                        yield replace(turn, until=spooled["time"])
                    name = f"{spooled['time'] * 1e9:020.0f}-{spool.key(redact(event.text[:999]))}"
                    turn = PastTurn(f"turn:{name}:", carried_into(spooled, before))
                self._move_paths(turn, spooled, worktree)
                if self._history and event.call and event.call.command:
                    self._ask_git(self._history, turn, event, spooled)
                turn.events.append(spooled)
        if turn:
            yield turn

    def _find_folder(self, cwd: str) -> tuple[str | None, str]:
        """The project's worktree that held a folder, if one did, and the same folder in ours."""
        real = os.path.realpath(cwd)
        # A session may wander into a scratch folder, which is gone now like many a worktree.
        is_near = self._folders.holds(real) or (self._start and cwd.startswith(self._start))
        worktree = self._folders.worktree_of(real) if is_near else None
        return worktree, self._here(os.path.relpath(real, worktree)) if worktree else cwd

    def _prepare(self, event: Event, worktree: str | None) -> list[Spooled]:
        top = self._folders.top
        made_in = worktree or self._start or top
        if event.call and event.call.folder == worktree:
            event.call.folder = top  # so that the files that a command names are found
        head = self._head_after(event, made_in)
        event.head = {"branch": head.branch, "commit_sha": head.commit}
        key = event.session, event.agent_id, event.agent_type, event.cwd, head.branch
        if key not in self._located:
            self._located[key] = events.locate(event) | {"worktree": top, "project": None}
        own = {"kind": event.kind, "time": event.time, "made_in": made_in}
        return events.prepare(event, self._located[key] | event.head | own)

    def _move_paths(self, turn: PastTurn, spooled: Spooled, worktree: str | None) -> None:
        edits, spooled["edits"] = spooled.get("edits", {}), {}
        for path, edit in edits.items():
            if moved := self._moved(path, worktree):
                spooled["edits"][moved] = edit
            else:
                turn.edits_elsewhere |= find_top(os.path.dirname(path)) is not None
        read = {path: self._moved(path, worktree) for path in spooled.get("read", ())}
        spooled["read"] = [moved or path for path, moved in read.items()]
        turn.is_here |= bool(worktree) or any(read.values())

    def _ask_git(
        self, history: PastHistory, turn: PastTurn, event: Event, spooled: Spooled
    ) -> None:
        """Add to a command's event the commits that it made, or else the files that it wrote."""
        call, ended = event.call, spooled["time"]
        assert call
        began = ended - call.seconds if call.seconds else (turn.events or [spooled])[-1]["time"]
        said, commits = f"{call.command}\n{call.output}", "commit" in spooled.get("git", ())
        made = [
            commit
            for commit in (
                history.made_between(began, ended + 1) if "commit" in call.command else ()
            )
            if (history.subjects.get(commit.sha) or commit.sha) in said
            or (commits and commit.is_by(self._names))
        ]
        turn.commits += made
        spooled["commits"] = [self._described(history, c.sha, spooled["branch"]) for c in made]
        has_worked = call.status not in (FAILED, REJECTED)
        if made or (commits and has_worked and spooled["branch"] != history.default_name):
            # A commit that git has lost since has moved HEAD all the same.
            head = self._heads[spooled["made_in"]]
            spooled["commit_sha"] = head.commit = made[-1].sha if made else None
            head.is_certain = True
        elif has_worked:
            spooled["edits"] = {path: [] for path in self._written(history, spooled)}

    def _described(self, history: PastHistory, sha: str, branch: str | None) -> Spooled:
        files = [redact(self._here(path)) for path in history.files.get(sha, ())[:MOST_FILES]]
        subject = redact(history.subjects.get(sha, ""))
        return {"sha": sha, "branch": branch, "subject": subject, "files": files}

    def _moved(self, path: str, worktree: str | None) -> str | None:
        inside = self._folders.path_in(path, worktree)
        return inside and self._here(inside)

    def _here(self, inside: str) -> str:
        return os.path.normpath(os.path.join(self._folders.top, inside))

    def _head_after(self, event: Event, worktree: str) -> _Head:
        """HEAD after an event, by the latest word of the transcript, the reflog or git's output."""
        history, time = self._history, event.time or 0
        head = self._heads[worktree]
        before, is_first = head.branch, not head.time
        if not history:
            return head
        if (stated := event.head["branch"]) != head.stated.get(event.agent_id):
            head.stated[event.agent_id] = head.branch = stated
            head.time = time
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

    def _written(self, history: PastHistory, spooled: Spooled) -> list[str]:
        """The files that a command names and may have written, if its branch next commits them."""
        if not re.search(_WRITES, line := spooled["command"]):
            return []
        words = {os.path.basename(word) for word in re.split(r"""[\s"'<>;]""", line)}
        commit = history.next_on(spooled["branch"], spooled["time"])
        paths = history.files.get(commit.sha, ()) if commit else ()
        return [self._here(path) for path in paths if os.path.basename(path) in words]
