"""Finds the transcripts that clients keep of past sessions, and reads them as a hook's events.

Each client's file knows its own records. This one has what they share: files, lines, times,
answers and subagents. Transcripts are only read, one line at a time.
"""

from __future__ import annotations

import glob
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, suppress
from datetime import datetime, timezone
from functools import partial
from heapq import heappop, heappush
from time import time as now
from typing import TYPE_CHECKING, TextIO

from branchmem.clients import MESSAGE, PROMPT, START, STOP, TOOL, Call, Event, named
from branchmem.clients.client import Client, objects_in, text_in
from branchmem.core.limits import DAY

if TYPE_CHECKING:
    from branchmem.clients.client import Payload

_LONGEST_RECORD = 64 << 20  # characters. A longer one counts as damaged.
_DEEPEST = 100  # levels of JSON in a tool call


class Transcript:
    """The file of one session or subagent. Its fields say where the reading of it has got to."""

    def __init__(self, client: Client, path: str, folders: Collection[str] = ()) -> None:
        self.client, self.path = client, path
        # Folders that it may be from, for a client that records only a hash of the folder.
        self.folders = folders
        self.subagents: list[Transcript] = []
        self._rewind()

    def _rewind(self) -> None:
        self.session = self.cwd = self.branch = self.commit = ""
        # For a subagent, the session that it works for.
        self.parent = self.agent_type = ""
        self.time = 0.0
        # Lines that are not a record.
        self.damaged = 0

    @property
    def written(self) -> float:
        """When the file was last written."""
        return os.path.getmtime(self.path) if os.path.exists(self.path) else 0

    def again(self) -> Transcript:
        """The same transcript, for a reading that leaves this one at its start."""
        return Transcript(self.client, self.path, self.folders)

    def records(self) -> Iterator[Payload]:
        """Each record. A file that is one JSON object gives that, and then its `messages`."""
        with open(self.path, encoding="utf-8-sig", errors="replace") as file:
            for record in self._whole(file) if self.path.endswith(".json") else self._lines(file):
                self.note_time(record)
                yield record

    def note_time(self, record: Payload) -> None:
        """Move on to the time of a record, if it has one that could be true."""
        # Python 3.10 reads neither "Z" nor nanoseconds.
        written = re.sub(r"Z$|(?<=\.\d{6})\d+", "", text_in(record, "timestamp", "startTime"))
        with suppress(ValueError, OverflowError):
            time = datetime.fromisoformat(written)
            seconds = time.replace(tzinfo=time.tzinfo or timezone.utc).timestamp()
            self.time = seconds if 0 < seconds < now() + DAY else self.time

    def event(self, kind: str, text: str = "") -> Event:
        """An event at the location and time of the last record."""
        event = Event(kind, self.client.name, self.session, self.cwd)
        event.time, event.text = self.time, text
        event.head = {"branch": self.branch or None, "commit_sha": self.commit or None}
        return event

    def message(self, text: str, *, is_final: bool = True) -> Event:
        """What the agent says. An empty message shows that the one before was not its answer."""
        event = self.event(MESSAGE, text)
        event.continued = not is_final
        return event

    def prompt(self, text: str, *, midway: bool = False) -> Event:
        event = self.event(PROMPT)
        event.continued = midway
        self.client.read_prompt(event, text)
        return event

    def call(
        self, name: str, given: object, response: object, *, failed: bool, began: float = 0
    ) -> Event:
        """The event of a tool call that has just ended."""
        event = self.event(TOOL)
        given, response = (each if _is_shallow(each) else None for each in (given, response))
        event.call = self.client.read_call(name, given, response, failed=failed)
        event.call.seconds = max(0, self.time - began) if began else None
        return event

    def answer_of_subagent(self, answer: str, agent_type: str) -> Event:
        event = self.event(TOOL)
        event.call, event.agent_type = Call.of_subagent(answer), agent_type or None
        return event

    def events(self) -> Iterator[Event]:
        """Its prompts, calls and stops, with its subagents' calls among them by their times."""
        # A stream waits under its starting time, so that a file is open only while its agent works.
        streams = [
            (0.0, self._own_events()),
            *((s.time, self._events_of(s)) for s in self.subagents),
        ]
        heap: list[tuple[float, int, Event | None, Iterator[Event]]] = sorted(
            (time, number, None, stream) for number, (time, stream) in enumerate(streams)
        )
        while heap:
            _, number, event, stream = heappop(heap)
            if event:
                yield event
            if event := next(stream, None):
                heappush(heap, (event.time or 0, number, event, stream))

    def _own_events(self) -> Iterator[Event]:
        """The agent has stopped where a message is followed by a new prompt, or by nothing."""
        self._rewind()
        answer: list[Event] = []
        damaged = 0
        for event in self.client.read_transcript(self):
            if event.kind == START or not (event.time and event.session and event.cwd):
                continue
            has_gap, damaged = self.damaged > damaged, self.damaged
            if has_gap and answer and not answer[0].continued and event.kind != PROMPT:
                yield from (answer.pop(), self.prompt(""))  # the damaged line was the next prompt
            if event.kind == MESSAGE:
                event.kind, answer = STOP, [event] if event.text.strip() else []
            elif event.kind == TOOL:
                answer = answer if event.agent_id else []
                yield event
            else:
                if not event.continued:
                    yield from answer
                    answer = []
                if event.text:
                    yield event
        yield from answer

    def _events_of(self, subagent: Transcript) -> Iterator[Event]:
        has_worked = False
        try:
            for event in subagent.events():
                # One that calls no tool is the client's own, and suggests prompts or the like.
                if event.kind == TOOL or (event.kind == STOP and has_worked):
                    has_worked = True
                    event.kind, event.call = TOOL, event.call or Call.of_subagent(event.text)
                    event.session, event.agent_id = self.session, os.path.basename(subagent.path)
                    event.agent_type = event.agent_type or subagent.agent_type or None
                    yield event
        except OSError:
            self.damaged += 1
        self.damaged += subagent.damaged

    def _lines(self, file: TextIO) -> Iterator[Payload]:
        for line in iter(partial(file.readline, _LONGEST_RECORD), ""):
            if not line.isspace():
                yield from self._parse(line)

    def _whole(self, file: TextIO) -> Iterator[Payload]:
        for record in self._parse(file.read(_LONGEST_RECORD)):
            yield record
            yield from objects_in(record.get("messages"))

    def _parse(self, text: str) -> list[Payload]:
        with suppress(ValueError, RecursionError):
            if isinstance(record := json.loads(text, strict=False), dict):
                return [record]
        self.damaged += 1
        return []


def find(names: Iterable[str], folders: Collection[str]) -> tuple[list[Transcript], list[str]]:
    """The sessions of these clients in any folder, each read up to its start, with its subagents.

    Also the files that could not be opened, or have no record that says whose they are.
    """
    found, unreadable = [], []
    for client in map(named, names):
        patterns = (os.path.join(glob.escape(client.folder()), each) for each in client.transcripts)
        paths = (path for pattern in patterns for path in glob.iglob(pattern, recursive=True))
        for path in filter(os.path.isfile, paths):
            transcript = Transcript(client, path, folders)
            try:
                with closing(client.read_transcript(transcript)) as events:
                    if any(each.time and each.session and each.cwd for each in events):
                        found.append(transcript)
                    elif transcript.damaged:
                        unreadable.append(path)
            except OSError:
                unreadable.append(path)
    # A resumed session's file may begin with the records of the one before.
    by_name = {each.session: each for each in found}
    by_name |= {os.path.basename(each.path).partition(".")[0]: each for each in found}
    for each in found:
        if each.parent in by_name and by_name[each.parent] is not each:
            by_name[each.parent].subagents.append(each)
    return [each for each in found if not each.parent], unreadable


def _is_shallow(value: object, depth: int = _DEEPEST) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    nested = (item for item in items if isinstance(item, (dict, list)))
    return depth > 0 and all(_is_shallow(item, depth - 1) for item in nested)
