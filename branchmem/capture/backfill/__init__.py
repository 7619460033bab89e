"""Stores the turns of past sessions, from the transcripts that their clients keep."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from pathlib import Path

from branchmem import projects
from branchmem.capture import follow_ups, log, sessions, spool, switch
from branchmem.capture.backfill.anchors import Anchors
from branchmem.capture.backfill.folders import Folders, without_strangers
from branchmem.capture.backfill.history import PastHistory
from branchmem.capture.backfill.turns import PastTurn, TurnReader
from branchmem.capture.distil import Distilled, distil
from branchmem.capture.effects import HOOK_DELAY
from branchmem.checkout import Checkout
from branchmem.clients import WITH_TRANSCRIPTS
from branchmem.clients.transcripts import Transcript, find
from branchmem.core import settings
from branchmem.core.anchors import State
from branchmem.core.errors import GitError, InputError, StoreError
from branchmem.core.parts import RULE
from branchmem.core.records import Draft, in_utc
from branchmem.core.text import counted
from branchmem.git.commits import Commit
from branchmem.git.repository import Repository
from branchmem.store.turns import Captured, captured, is_outage, known_among

_MARKS = "backfilled"  # a folder of the home


@dataclass
class Backfilled:
    """What `backfill` stored or, in a dry run, would store. And what it left out."""

    project: str
    # The project's sessions that were read, by client.
    sessions: dict[str, int] = field(default_factory=dict)
    turns: int = 0
    observations: int = 0
    # Among those: rules, edits that no commit holds, and findings whose branch left no trace.
    rules: int = 0
    never_committed: int = 0
    branch_lost: int = 0
    # Turns that were left out: stored or forgotten before, in a session that was not to be kept,
    # not over yet, or with nothing of their own to tell.
    known: int = 0
    excluded: int = 0
    under_way: int = 0
    idle: int = 0
    damaged_lines: int = 0
    # Each transcript or turn that could not be read or stored, with the reason.
    failures: list[str] = field(default_factory=list)


def count_sessions(cwd: str) -> int | None:
    """The number of a clone's sessions since its last whole backfill that no hook has seen.

    Outside git it is None if there are any at all. It needs no store, and reads little.
    """
    repository = Repository.locate(cwd)
    folders = Folders(repository, cwd)
    found, _ = find(WITH_TRANSCRIPTS, folders.known)
    if not repository:
        return None if found else 0
    is_off = switch.is_off({"cwd": cwd, "repository": switch.project_folder(cwd)})
    since = _mark(cwd).stat().st_mtime if _mark(cwd).exists() else 0
    new = (each for each in found if folders.holds(each.cwd) and each.written > since)
    return 0 if is_off else sum(not sessions.peek(each.session).location for each in new)


def _mark(cwd: str) -> Path:
    """The empty file whose time is that of a clone's last whole backfill."""
    return Path(settings.home(), _MARKS, spool.key(switch.project_folder(cwd)))


def backfill(
    checkout: Checkout, clients: Sequence[str], since: datetime | None, dry_run: bool
) -> Backfilled:
    """Store what the named clients, or all, did in a project's clones on this machine."""
    for name in set(clients).difference(WITH_TRANSCRIPTS):
        raise InputError(f"cannot backfill from {name!r}; name {', '.join(WITH_TRANSCRIPTS)}")
    report = Backfilled(checkout.view().project.name)
    if switch.is_off_in(checkout, report.project):
        raise InputError(f"capture is off for {report.project}; `branchmem capture on` resumes it")
    start, progress = in_utc(since).timestamp() if since else 0, checkout.progress
    clones = {each: Folders(each.repository, str(each.cwd)) for each in _clones(checkout, report)}
    try:
        progress("Looking for transcripts")
        known = {folder for folders in clones.values() for folder in folders.known}
        found, unreadable = find(dict.fromkeys(clients or WITH_TRANSCRIPTS), known)
        report.failures += [
            f"{path}: it cannot be opened, or is not a transcript" for path in unreadable
        ]
        # A resumed session begins with a copy of the one before, and must come after it.
        found = sorted((t for t in found if t.written >= start), key=lambda t: (t.time, t.written))
        for clone, folders in clones.items():
            own = [each for each in found if folders.holds(each.cwd) or clone is checkout]
            found = [each for each in found if not folders.holds(each.cwd)]
            _Backfill(clone, folders, report, start, dry_run).run(own, progress)
    finally:
        progress("")
    if not (clients or since or dry_run):
        with suppress(StoreError, OSError):  # without it, `install` only offers this again
            settings.private_folder(_MARKS)
            _mark(str(checkout.cwd)).touch(0o600)
    return report


def _clones(checkout: Checkout, report: Backfilled) -> list[Checkout]:
    """The project's other clones on this machine, and last the checkout itself."""
    known = (each for each in projects.summaries(checkout.database) if each.name == report.project)
    paths = (path for each in known for path in each.paths if os.path.exists(f"{path}/.git"))
    here = switch.project_folder(str(checkout.cwd))
    others = (Checkout(checkout.database, p) for p in paths if switch.project_folder(p) != here)
    # A folder may since have been given to another repository.
    return [*(each for each in others if each.view().project.name == report.project), checkout]


class _Backfill:
    """The backfill of one clone. Each session is stored whole or not at all."""

    def __init__(
        self, checkout: Checkout, folders: Folders, report: Backfilled, since: float, dry_run: bool
    ) -> None:
        self._checkout, self._folders, self._report = checkout, folders, report
        self._since, self._dry_run, self._began = since, dry_run, time.time()
        self._project = checkout.view().project.id
        self._seen: set[str] = set()
        # Read before the store is: a drain may move a turn from here to there at any moment.
        self._waiting: dict[str, list[float]] = {}
        for file in (*spool.files(), *spool.files(spool.SET_ASIDE)):
            self._waiting.setdefault(file.session, []).append(file.time)

    def run(self, found: list[Transcript], progress: Callable[[str], None]) -> None:
        folders, repository, history = self._folders, self._checkout.repository, None
        if not (found := [each for each in found if folders.may_hold(each.cwd)]):
            return
        if repository:
            progress("Reading the history")
            history = PastHistory(repository, max(self._since, found[0].time))
            progress("Looking for sessions in removed worktrees")
            folders.learn(history.paths)
            found = without_strangers(found, folders, history)
        anchors, before = Anchors(self._checkout, history), self._report.observations
        for number, transcript in enumerate(found, 1):
            so_far = counted(self._report.observations, "observation")
            progress(f"Session {number:,} of {len(found):,}, {so_far}")
            reader = TurnReader(transcript, folders, history, self._checkout.author)
            try:
                self._add_session(transcript, reader, anchors)
            except Exception as error:
                self._fail(transcript.path, error)
            self._report.damaged_lines += transcript.damaged
        if self._report.observations > before and not self._dry_run:
            progress("Learning where the work has landed")
            self._checkout.view(patient=True)

    def _add_session(self, transcript: Transcript, reader: TurnReader, anchors: Anchors) -> None:
        pieces: list[Distilled] = []
        made: list[Commit] = []
        captured_of, is_read = cache(self._captured), False
        # Turns that are left out are read too, for the secrets that later ones may repeat.
        for turn in reader.turns():
            made += turn.commits
            if turn.is_ours and turn.events[-1]["time"] >= self._since:
                is_read = True
                new = self._distil(turn, captured_of(turn.events[0]["contentSessionId"]))
                pieces += (replace(each, calls=[], key=turn.uid + each.key) for each in new)
        if is_read:
            read, client = self._report.sessions, transcript.client.name
            read[client] = read.get(client, 0) + 1
        pieces = self._without_copies(pieces)
        drafts = anchors.drafts(pieces, made)
        both = [(p, replace(d, uid=p.key)) for p, d in zip(pieces, drafts, strict=True)]
        self._count(pieces, self._store(both, transcript.path))

    def _distil(self, turn: PastTurn, known: Captured) -> list[Distilled]:
        """A turn's pieces. None if it is left out, which the report then says."""
        report, first, last = self._report, turn.events[0], turn.events[-1]
        session = spool.key(first["contentSessionId"])
        # What lies between the first and the last that is known of a session was dealt with.
        times = [*known.times, *self._waiting.get(session, ())]
        end = max(last["time"] + HOOK_DELAY, turn.until - HOOK_DELAY)
        is_within = times and min(times) <= end and first["time"] - HOOK_DELAY <= max(times)
        is_recent = turn.until > self._began and last["time"] > self._began - spool.ABANDONED
        is_copy = turn.uid in self._seen
        self._seen.add(turn.uid)
        if os.path.exists(spool.path_of(session, spool.EXCLUDED)):
            report.excluded += 1
        elif is_within or is_copy:
            report.known += 1
        elif is_recent and (last["kind"] != spool.STOP or last["time"] > self._began):
            report.under_way += 1
        elif not (pieces := distil(turn.events)):
            report.idle += 1
        elif any(_is_repeat(piece, known) for piece in pieces):
            report.known += 1
        else:
            return pieces
        return []

    def _captured(self, session: str) -> Captured:
        with self._checkout.database.reading() as connection:
            return captured(connection, session)

    def _without_copies(self, pieces: list[Distilled]) -> list[Distilled]:
        """The pieces, less the turns that the store has had under another session's name."""
        with self._checkout.database.reading() as connection:
            known = known_among(connection, self._project, [piece.key for piece in pieces])
        turns = set(map(_turn_of, known))
        self._report.known += len(turns)
        return [piece for piece in pieces if _turn_of(piece.key) not in turns]

    def _store(self, pieces: list[tuple[Distilled, Draft]], path: str) -> list[Draft]:
        """The drafts that became observations. One that the database refuses costs no other."""
        if self._dry_run or not pieces:
            return [draft for piece, draft in pieces if not piece.errand]
        project = self._checkout.project().id
        try:
            with self._checkout.database.writing() as connection:
                return [d for p, d in pieces if follow_ups.store(connection, project, p, d)]
        except Exception as error:
            if len(pieces) == 1 or is_outage(error):
                self._fail(path, error)
                return []
        return [draft for each in pieces for draft in self._store([each], path)]

    def _count(self, pieces: list[Distilled], stored: list[Draft]) -> None:
        report, states = self._report, [draft.anchor and draft.anchor.state for draft in stored]
        turns = len({_turn_of(draft.uid) for draft in stored})
        report.turns += turns
        report.idle += len({_turn_of(piece.key) for piece in pieces}) - turns
        report.observations += len(stored)
        report.rules += sum(draft.type == RULE for draft in stored)
        report.never_committed += states.count(State.THROWN_AWAY)
        report.branch_lost += states.count(State.IN_DOUBT)

    def _fail(self, path: str, error: Exception) -> None:
        """Report what went wrong with one transcript, unless it would with every other too."""
        if is_outage(error) or isinstance(error, GitError):
            raise error
        self._report.failures.append(f"{path}: {log.describe(error)}")


def _is_repeat(piece: Distilled, known: Captured) -> bool:
    """True if a session's hook gave the same, by another clock than its transcript's."""
    # An errand may have gone to work that was forgotten since, and would bring its title back.
    return piece.draft.title in known.titles or bool(piece.errand and known.has_forgotten)


def _turn_of(uid: str | None) -> str:
    return (uid or "").split(":")[1]
