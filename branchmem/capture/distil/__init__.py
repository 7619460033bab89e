"""Turns the events of one turn into the observation that the next agent would want."""

from __future__ import annotations

import json
import os
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import TYPE_CHECKING

from branchmem.capture.distil import prose
from branchmem.capture.distil.commands import outcome, runs_of
from branchmem.capture.distil.pieces import Piece, commits_of, split
from branchmem.capture.events import top_of
from branchmem.capture.privacy import WITHHELD
from branchmem.capture.spool import CALLS, PROMPT, STOP
from branchmem.clients import SEARCH, SUBAGENT
from branchmem.core.edits import Edit
from branchmem.core.paths import relative
from branchmem.core.records import DEFAULT_TYPE, Draft
from branchmem.core.text import counted, one_line

if TYPE_CHECKING:
    from branchmem.capture.spool import Event

_SUBTITLE = 200
_FACTS = 12
_SUBJECT_FIELDS = ("pattern", "query", "url", "plan", "prompt", "description")
# Words of branch names, paths and commit subjects that any sentence might use.
_COMMON = prose.words_of(
    "a add an and as at by feat feature fix for from in is it md new of on py js ts src test "
    "the to txt update use with"
)


@dataclass(frozen=True)
class Distilled:
    """One piece of a turn: its plain observation, where that belongs, and what it was made from."""

    draft: Draft
    # The event whose checkout and project it is stored in, and the edits a commit must carry.
    place: Event
    edits: dict[str, Edit]
    # All redacted, and narrowed to this piece.
    prompt: str
    conclusion: str
    calls: list[Event]


def distil(events: list[Event]) -> list[Distilled]:
    """One observation for a turn. Several if it worked on several branches, none if it was idle."""
    start = next((event for event in events if event["kind"] == PROMPT), None)
    prompt = start["prompt"] if start and not prose.is_pleasantry(start["prompt"]) else ""
    stop = next((event for event in reversed(events) if event["kind"] == STOP), None)
    conclusion = stop["last_assistant_message"] if stop else ""
    calls = [event for event in events if event["kind"] in CALLS]

    pieces = split(calls, by_commit=not (prompt or conclusion))
    subjects = (
        [piece for piece in pieces if piece.modified]
        or [piece for piece in pieces if piece.commits]
        or [piece for piece in pieces if piece.did_something]
    )
    if not subjects:
        # Talk alone is kept where there was a question and an answer, or an instruction taken.
        if stop and prompt and conclusion and prose.headline(f"{prompt}\n{conclusion}"):
            return [_describe(Piece([stop]), prompt, conclusion)]
        return []

    others = [piece for piece in pieces if piece not in subjects and piece.did_something]
    if prompt or conclusion:
        others = _absorb(others, subjects[0])
    shares = zip(subjects, *_share_out(subjects, prompt, conclusion), strict=True)
    told = [*shares, *((piece, "", "") for piece in others)]
    return [_describe(*each) for each in told]


def _absorb(others: list[Piece], subject: Piece) -> list[Piece]:
    """A look around before the work, at the commit that it began from, is part of the work.

    Elsewhere it is dropped, and only a commit is still worth an observation.
    """
    first = subject.events[0]
    for piece in others:
        last = piece.events[-1]
        if not piece.commits and all(
            last.get(name) == first.get(name) for name in ("repository", "commit_sha")
        ):
            subject.events[:0] = piece.events
    return [piece for piece in others if piece.commits]


def _share_out(pieces: list[Piece], prompt: str, conclusion: str) -> tuple[list[str], list[str]]:
    """What was said of one branch's work must not be recalled on another."""
    if len(pieces) == 1:
        return [prompt], [conclusion]
    words = [prose.words_of(" ".join(_labels(piece))) - _COMMON for piece in pieces]
    uses = Counter(word for own in words for word in own)
    names = [{word for word in own if uses[word] == 1} for own in words]
    everyone = range(len(pieces))
    return prose.share_out(prompt, names, everyone), prose.share_out(
        conclusion, names, everyone[-1:]
    )


def _labels(piece: Piece) -> list[str]:
    return [
        piece.events[-1]["branch"] or "",
        *(os.path.basename(path) for path in piece.modified),
        *(commit.subject for commit in piece.commits),
    ]


def _describe(piece: Piece, prompt: str, conclusion: str) -> Distilled:
    place, edits = piece.anchorage()
    calls = [event for event in piece.events if event["kind"] != STOP]
    roots = {top_of(event) for event in piece.events}
    modified = [relative(path, *roots) for path in piece.modified]
    read = list(dict.fromkeys(relative(p, *roots) for call in calls for p in call.get("read", ())))

    runs = runs_of(piece.events)
    commits = [commit for event in calls for commit in commits_of(event)]
    facts = [
        *(str(run) for run in runs if run.cause is not None),
        *map(str, commits),
        *(_report(event) for event in calls if event.get("action") == SUBAGENT),
        *(str(run) for run in runs if run.cause is None),
    ]
    # With no conclusion to speak for it, what it looked at is all there is to go by.
    steps = [] if conclusion else _steps(calls, told=[run.command for run in runs])
    activity = _activity("Changed", modified) or next(iter(facts), "") or _activity("Read", read)
    title = (
        prose.headline(conclusion)
        or (commits[-1].subject if commits else None)
        or prose.exchange(prompt, conclusion)
        or one_line(activity or next(iter(steps), "") or conclusion or prompt, 140)
        or f"Used {place.get('tool_name')}"
    )
    narrative = [conclusion or "\n".join(steps)]
    if len(prompt) > _SUBTITLE:
        narrative.append(f"Asked: {prompt}")
    if len(facts) > _FACTS:
        narrative.append("\n".join(facts[_FACTS:]))

    changed = bool(piece.modified or piece.commits)
    mended = changed and any(run.mended for run in runs)
    draft = Draft(
        type="bugfix" if mended else "change" if changed else DEFAULT_TYPE,
        title=title,
        subtitle=f"Asked: {one_line(prompt, _SUBTITLE)}" if prompt not in title else None,
        narrative="\n\n".join(filter(None, narrative)) or None,
        facts=facts[:_FACTS],
        files_read=read,
        files_modified=modified,
        session=place["contentSessionId"],
        agent=place.get("platformSource"),
        branch=place["branch"],
        commit_sha=place["commit_sha"],
        created_at=datetime.fromtimestamp(place["time"], timezone.utc),
    )
    edits = {relative(path, *roots): edit for path, edit in edits.items()}
    return Distilled(draft, place, edits, prompt, conclusion, calls)


def _report(event: Event) -> str:
    kind = event.get("agentType") or "A"
    return f"{kind} subagent: {one_line(event['tool_response'], 400)}"


def _steps(calls: list[Event], told: list[str]) -> list[str]:
    """A line for each call that neither the files nor the facts tell of."""
    steps = []
    for event in calls:
        command = " ".join(event.get("command", "").split())
        if event.get("edits") and (written := _written(event)):
            names = ", ".join(map(os.path.basename, event["edits"]))
            steps.append(f"Wrote in {names}: {one_line(written, 160)}")
        if event.get("edits") or event.get("read") or event.get("action") == SUBAGENT:
            continue
        if commits_of(event) or command == WITHHELD or any(each in command for each in told):
            continue
        action = f"Ran `{one_line(command, 160)}`" if command else _use(event)
        # The last of a search's matches tells nothing.
        result = "" if event.get("action") == SEARCH else outcome(event["tool_response"])
        steps.append(f"{action} ({one_line(result, 200)})" if result else action)
    return list(dict.fromkeys(steps))


def _written(event: Event) -> str:
    given = event.get("tool_input")
    text = (given.get("new_string") or given.get("content")) if isinstance(given, dict) else None
    return text if isinstance(text, str) else ""


def _use(event: Event) -> str:
    given = event.get("tool_input")
    fields = given if isinstance(given, dict) else {}
    subject = next((fields[name] for name in _SUBJECT_FIELDS if fields.get(name)), given)
    if not subject or subject == WITHHELD:
        return f"Used {event['tool_name']}"
    shown = subject if isinstance(subject, str) else json.dumps(subject, ensure_ascii=False)
    return f"{event['tool_name']}: {one_line(shown, 160)}"


def _activity(verb: str, paths: list[str]) -> str:
    more = f" and {counted(len(paths) - 3, 'more file')}" if paths[3:] else ""
    return f"{verb} {', '.join(paths[:3])}{more}" if paths else ""
