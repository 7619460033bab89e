"""Splits a turn into pieces, one for each line of work, and finds what was said of each."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from branchmem.capture.distil.runs import is_routine
from branchmem.capture.events import LOCATION, top_of
from branchmem.core import prose
from branchmem.core.edits import Edit
from branchmem.core.parts import COMMITTED
from branchmem.core.words import words_of

if TYPE_CHECKING:
    from branchmem.capture.spool import Event

_SWITCHING = frozenset({"switch", "checkout"})
# Words of branch names, paths and commit subjects that any sentence might use.
_COMMON = words_of(
    "a add an and as at by feat feature fix for from in is it md new of on py js ts src test "
    "the to txt update use with"
)


class Commit(NamedTuple):
    """A commit that a command made. Its files' paths are absolute."""

    sha: str
    branch: str | None
    subject: str
    files: list[str]

    @property
    def short_id(self) -> str:
        return self.sha[:7]

    def __str__(self) -> str:
        where = f"{COMMITTED} {self.short_id} on {self.branch or 'a detached HEAD'}"
        return f"{where}: {self.subject}" if self.subject else where


@dataclass(eq=False)
class Piece:
    """Tool calls that hold or fall together."""

    events: list[Event] = field(default_factory=list)

    @property
    def commits(self) -> list[Commit]:
        return [commit for event in self.events for commit in commits_of(event)]

    @property
    def modified(self) -> list[str]:
        """The files that it left changed, or committed."""
        committed = (path for commit in self.commits for path in commit.files)
        return list(dict.fromkeys([*net_edits(self.events), *committed]))

    @property
    def undone(self) -> list[str]:
        """The files that it edited and then put back."""
        tried = (p for e in self.events for p in (*e.get("edits", ()), *e.get("undone", ())))
        modified = set(self.modified)
        return [path for path in dict.fromkeys(tried) if path not in modified]

    @property
    def did_something(self) -> bool:
        """True if it did more than to move from branch to branch."""
        return any(
            event.get("commits")
            or _SWITCHING.isdisjoint(event.get("git", ()))
            or not is_routine(event)
            for event in self.events
        )

    def anchor(self) -> tuple[Event, dict[str, Edit]]:
        """The event that says where the piece belongs, and the edits a commit has yet to carry.

        With such edits, that is the last of them: wherever it is in history, so are those before.
        """
        edited = _with_uncommitted_edits(self.events)
        end = self.events[-1]
        if not edited:
            return end, {}
        last = edited[-1]
        pending = net_edits([e for e in edited if e["commit_sha"] == last["commit_sha"]])
        # Edits that went along to a new branch now belong to that.
        has_moved = end["branch"] != last["branch"] and end["commit_sha"] == last["commit_sha"]
        return end if has_moved else last, pending


def commits_of(event: Event) -> list[Commit]:
    return [Commit(**commit) for commit in event.get("commits", ())]


def net_edits(events: Sequence[Event]) -> dict[str, Edit]:
    """What is left of the edits to each file. A file whose edits cancel out is left out."""
    edits: dict[str, Edit] = {}
    unknown: set[str] = set()
    for event in events:
        for path, hashes in event.get("edits", {}).items():
            edit = Edit.from_lists(hashes)
            if not edit.substance:
                unknown.add(path)
            edits[path] = edits[path].then(edit) if path in edits else edit
    return {
        path: Edit() if path in unknown else edit
        for path, edit in edits.items()
        if path in unknown or edit.substance
    }


def split(calls: list[Event], *, by_commit: bool) -> list[Piece]:
    """The pieces of a turn's tool calls, ordered by when each was last worked on.

    `by_commit` keeps even one branch's commits apart.
    """
    by_line: dict[Hashable, Piece] = {}
    latest: dict[Hashable, Piece] = {}
    for event in (part for call in _in_repositories(calls) for part in _by_branch(call)):
        checkout = (event.get("project"), top_of(event))
        commit = event["commit_sha"] if by_commit or not event["branch"] else None
        line = (checkout, event["branch"], commit, event.get("git_failed"))
        before = latest.get(checkout)
        if before and event.get("commits") and before.events[-1]["branch"] == event["branch"]:
            by_line.setdefault(line, before)
        piece = latest[checkout] = by_line.setdefault(line, Piece())
        if before and before is not piece:
            piece.events += _take_carried(before, event)
        piece.events.append(event)
    pieces = (piece for piece in dict.fromkeys(by_line.values()) if piece.events)
    return sorted(pieces, key=lambda piece: piece.events[-1]["time"])


def names_of(pieces: Sequence[Piece]) -> list[set[str]]:
    """For each piece, the words of its branch, files and commits that no other piece has."""
    words = [words_of(" ".join(_labels(piece))) - _COMMON for piece in pieces]
    uses = Counter(word for own in words for word in own)
    return [{word for word in own if uses[word] == 1} for own in words]


def said_of(text: str, names: Sequence[set[str]], fallback: Sequence[int]) -> list[str]:
    """For each piece, the sentences of a text that use its `names` and no other's.

    A sentence that names none goes where the one before it went, or at first to those in
    `fallback`. One that names several goes to none.
    """
    texts = [""] * len(names)
    listeners = list(fallback)
    for line in text.split("\n"):
        for sentence in prose.split(line):
            named = _named(sentence, names)
            clauses = re.split(r"(?<=;) |, (?:and |then )+", sentence) if named[1:] else [sentence]
            for clause in clauses:
                if named := _named(clause, names):
                    listeners = named if len(named) == 1 else []
                for listener in listeners:
                    texts[listener] += f"{clause} "
        texts = [f"{each.rstrip()}\n" for each in texts]
    return [each.strip() for each in texts]


def _named(text: str, names: Sequence[set[str]]) -> list[int]:
    words = words_of(text)
    return [at for at, own in enumerate(names) if own & words]


def _labels(piece: Piece) -> list[str]:
    return [
        piece.events[-1]["branch"] or "",
        *(os.path.basename(path) for path in piece.modified),
        *(commit.subject for commit in piece.commits),
    ]


def _in_repositories(calls: list[Event]) -> Iterator[Event]:
    """The calls, with a look around the folder above a repository counted as made in that."""
    inside = next((call for call in calls if call.get("repository")), None)
    for call in calls:
        inside = call if call.get("repository") else inside
        is_outside = not (call.get("repository") or call.get("project") or call.get("edits"))
        yield (
            call | {name: inside.get(name) for name in LOCATION} if inside and is_outside else call
        )


def _by_branch(event: Event) -> Iterator[Event]:
    """A command as one event for each branch that it committed on and left, then where it ended."""
    own = []
    for branch, group in groupby(event.get("commits", ()), lambda commit: commit["branch"]):
        commits = list(group)
        if branch == event["branch"]:
            own += commits
        else:
            location = {"branch": branch, "commit_sha": commits[-1]["sha"]}
            yield event | location | {"commits": commits, "edits": {}}
    yield event | {"commits": own} if event.get("commits") else event


def _take_carried(before: Piece, event: Event) -> list[Event]:
    """Take from a piece the uncommitted work that a command took along to another branch."""
    committed = max((at + 1 for at, e in enumerate(before.events) if e.get("commits")), default=0)
    work = before.events[committed:]
    if not event.get("command") or any("stash" in each.get("git", ()) for each in (*work, event)):
        return []
    edited = net_edits(work).keys()
    files = [path for commit in commits_of(event) for path in commit.files]
    is_at_same_commit = event["commit_sha"] == before.events[-1]["commit_sha"]
    if not is_at_same_commit and (not files or (edited and edited.isdisjoint(files))):
        return []
    del before.events[committed:]
    return work


def _with_uncommitted_edits(events: list[Event]) -> list[Event]:
    """The events with edits that last, each narrowed to those that no later commit has."""
    narrowed: list[Event] = []
    committed: set[str] = set()
    for event in reversed(events):
        edits = {p: edit for p, edit in event.get("edits", {}).items() if p not in committed}
        narrowed.append(event | {"edits": edits})
        committed.update(path for commit in commits_of(event) for path in commit.files)
    lasting = net_edits(narrowed[::-1]).keys()
    return [event for event in reversed(narrowed) if lasting & event["edits"].keys()]
