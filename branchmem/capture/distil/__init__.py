"""Turns the events of one turn into the observations that the next agent would want.

It reads no clock, disk or git, so an old turn gives what it would have given at the time.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from typing import TYPE_CHECKING, NamedTuple

from branchmem.capture.distil import activity, filler, lines, remarks, runs, titles
from branchmem.capture.distil.pieces import Piece, commits_of, names_of, net_edits, said_of, split
from branchmem.capture.distil.titles import Title
from branchmem.capture.events import top_of
from branchmem.capture.privacy import TRIMMED
from branchmem.capture.rules import rules_in
from branchmem.capture.spool import CALLS, PROMPT, STOP
from branchmem.clients import FAILED, PLAN, REJECTED, SUBAGENT
from branchmem.core.edits import Edit
from branchmem.core.parts import BUGFIX, CHANGE, DECISION, RULE, Parts
from branchmem.core.paths import relative
from branchmem.core.records import DEFAULT_TYPE, Draft
from branchmem.core.text import one_line
from branchmem.core.words import is_pleasantry

if TYPE_CHECKING:
    from branchmem.capture.spool import Event

_GOAL = 200  # characters of a request in the subtitle
_ANSWERS = 4  # of a turn that stopped several times: its first, and its last ones
_MOST_FACTS = 12  # commits, and subagents' reports


class Errand(NamedTuple):
    """A turn that only committed or opened a pull request."""

    facts: list[str]
    # HEAD as the turn began.
    base: str | None
    branch: str | None


@dataclass(frozen=True)
class Distilled:
    """An observation of a turn, where it belongs, and what it was made from."""

    draft: Draft
    # The event whose checkout and project it is stored in, and the edits a commit must carry.
    location: Event
    edits: dict[str, Edit] = field(default_factory=dict)
    # All redacted, and narrowed to this observation.
    prompt: str = ""
    conclusion: str = ""
    calls: list[Event] = field(default_factory=list)
    # Its facts go to the work that it finishes, and the draft is stored only if there is none.
    errand: Errand | None = None
    # False if its title cannot be understood without the turns before it.
    stands_alone: bool = True
    # True if the person only said yes to what the turn before it proposed.
    was_agreed: bool = False
    # The end of its uid, which stays the same when the turn goes on.
    key: str = ""


@dataclass(frozen=True)
class _Talk:
    """What was said in a turn."""

    # The request, and then what the person typed midway.
    prompts: list[str]
    answers: list[str]
    # A plan that came as the prompt. The agent wrote it, and the person approved it.
    plan: str = ""

    @property
    def request(self) -> str:
        return "\n".join(self.prompts)

    @property
    def conclusion(self) -> str:
        return "\n\n".join(self.answers)


def distil(events: list[Event]) -> list[Distilled]:
    """The person's rules, then an observation for each line of work. An idle turn has none."""
    prompts = [event for event in events if event["kind"] == PROMPT and event["prompt"]]
    typed = [event for event in prompts if not event.get("approved_plan")]
    stops = [event for event in events if event["kind"] == STOP]
    answers = [*dict.fromkeys(filter(None, (stop["last_assistant_message"] for stop in stops)))]
    del answers[1 : 1 - _ANSWERS]
    talk = _Talk(
        [event["prompt"] for event in typed if not is_pleasantry(event["prompt"])],
        answers,
        next((event["prompt"] for event in prompts if event.get("approved_plan")), ""),
    )
    rules = {rule: event for event in typed for rule in rules_in(event["prompt"])}
    calls = [event for event in events if event["kind"] in CALLS]
    was_agreed = len(typed) == 1 and filler.is_agreement(typed[0]["prompt"])
    work = [
        replace(described, was_agreed=was_agreed, key=str(number))
        for number, (piece, share) in enumerate(_pieces(calls, stops, talk))
        if (described := _describe(piece, share, list(rules), events))
    ]
    found = []
    for number, (rule, event) in enumerate(rules.items()):
        # A session may start in the folder above the repository that it is about.
        location = work[0].location if work and not event.get("repository") else event
        found.append(Distilled(_draft(location, RULE, rule), location, key=f"rule{number}"))
    return found + work


def _pieces(calls: list[Event], stops: list[Event], talk: _Talk) -> list[tuple[Piece, _Talk]]:
    """Each piece of work in a turn, with what was said of it."""
    has_words = bool(talk.prompts or talk.answers or talk.plan)
    pieces = split(calls, by_commit=not has_words)
    subjects = (
        [piece for piece in pieces if piece.modified]
        or [piece for piece in pieces if piece.commits]
        or [piece for piece in pieces if piece.did_something]
    )
    if not subjects:
        is_exchange = talk.answers and (talk.prompts or talk.plan)
        return [(Piece([*calls, stops[-1]]), talk)] if is_exchange else []
    others = [piece for piece in pieces if piece not in subjects and piece.did_something]
    if has_words:
        others = _kept_apart(others, subjects[0])
    told = zip(subjects, _talk_of_each(subjects, talk), strict=True)
    return [*told, *((piece, _Talk([], [])) for piece in others)]


def _kept_apart(others: list[Piece], subject: Piece) -> list[Piece]:
    """The pieces that keep an observation of their own, which only a commit is worth.

    A look around before the work, at the commit that it began from, becomes part of `subject`.
    So do the person's decisions, wherever they were made.
    """
    first = subject.events[0]
    for piece in reversed(others):
        last = piece.events[-1]
        if not piece.commits:
            is_here = all(last.get(n) == first.get(n) for n in ("repository", "commit_sha"))
            subject.events[:0] = [e for e in piece.events if is_here or _holds_decision(e)]
    return [piece for piece in others if piece.commits]


def _talk_of_each(pieces: list[Piece], talk: _Talk) -> list[_Talk]:
    """What was said of each piece."""
    if len(pieces) == 1:
        return [talk]
    names = names_of(pieces)
    everyone = range(len(pieces))
    requests = said_of(talk.request, names, everyone)
    conclusions = said_of(talk.conclusion, names, everyone[-1:])
    plans = said_of(talk.plan, names, everyone)
    return [
        _Talk([request] if request else [], [conclusion] if conclusion else [], plan)
        for request, conclusion, plan in zip(requests, conclusions, plans, strict=True)
    ]


def _describe(piece: Piece, talk: _Talk, rules: list[str], turn: list[Event]) -> Distilled | None:
    """The observation of one piece of work, or None if it has nothing to tell."""
    location, edits = piece.anchor()
    calls = [event for event in piece.events if event["kind"] != STOP]
    roots = {top_of(event) for event in piece.events}
    modified = [relative(path, *roots) for path in piece.modified]
    read = list(dict.fromkeys(relative(p, *roots) for call in calls for p in call.get("read", ())))
    plan = next((call["subject"] for call in reversed(calls) if _is_approved(call)), talk.plan)
    request, changed = talk.request, bool(modified or piece.commits)

    ran = runs.runs_of(calls)
    receipts = [*map(str, piece.commits[-_MOST_FACTS:]), *runs.pull_requests_in(calls)]
    parts = _parts(talk, calls, ran, receipts)
    if piece.undone and not (changed or parts.tried):
        undone = ", ".join(relative(path, *roots) for path in piece.undone[:3])
        parts = replace(parts, tried=[f"an edit of {undone}, which was undone"])
    is_errand = not (plan or parts.said) and filler.is_errand(request, talk.conclusion, calls)
    has_result = changed or receipts or plan or remarks.decided_in(calls)
    if not has_result and (
        (is_errand and not parts.failures)
        or filler.is_recap(request)
        or (not calls and filler.holds_only(rules, request))
    ):
        return None

    # A commit that is amended keeps the subject of the work before.
    made = (call for call in calls if "--amend" not in call.get("command", ""))
    subjects = [commit.subject for call in made for commit in commits_of(call)]
    if is_errand and not subjects:
        subjects = [receipt.partition(": ")[2] for receipt in receipts]
    title, is_clear = _title(talk, plan, calls, parts, subjects, modified)
    if title.endswith("?") and not (has_result or talk.answers or parts.facts):
        return None  # a question that was never answered
    if not (title or has_result):
        has_news = talk.answers and (parts.facts or len(talk.conclusion) > lines.WIDTH)
        is_whole_turn = (turn[0]["kind"], turn[-1]["kind"]) == (PROMPT, STOP)
        if not calls or (is_whole_turn and not has_news):
            return None  # a look around that came to nothing
    if not title:
        done = activity.summary(modified, read, parts.facts, calls)
        title, is_clear = titles.for_request(
            done, request, location["branch"] if modified else None
        )
    if request.lower() in title.lower() or request in parts.said:
        parts = replace(parts, goal="")
    narrative = [
        talk.conclusion or "\n".join(activity.steps(calls)),
        f"Asked: {request}" if len(request) > _GOAL else "",
        f"Approved plan:\n{plan}" if plan else "",
    ]
    change = BUGFIX if runs.mends_a_bug(ran) else CHANGE
    draft = replace(
        _draft(location, DECISION if plan or parts.said else change if changed else DEFAULT_TYPE),
        title=title,
        subtitle=parts.subtitle,
        narrative="\n\n".join(filter(None, narrative)) or None,
        facts=parts.facts,
        files_read=read,
        files_modified=modified,
        lines_written=sum(len(edit.added) for edit in net_edits(calls).values()) or None,
    )
    edits = {relative(path, *roots): edit for path, edit in edits.items()}
    prompt = "\n\n".join(filter(None, (plan, request)))
    start = turn[0]["commit_sha"], turn[0]["branch"]
    errand = Errand(receipts, *start) if is_errand and receipts else None
    return Distilled(draft, location, edits, prompt, talk.conclusion, calls, errand, is_clear)


def _parts(talk: _Talk, calls: list[Event], ran: list[runs.Run], receipts: list[str]) -> Parts:
    edits = sum(bool(call.get("edits")) for call in calls)
    corrections = (remarks.correction_in(prompt, talk.conclusion) for prompt in talk.prompts)
    reports = [_report(call) for call in calls if call.get("action") == SUBAGENT]
    return Parts(
        goal=one_line(talk.request, _GOAL),
        said=[*filter(None, corrections), *remarks.decided_in(calls)],
        tried=remarks.tried_in(talk.conclusion),
        left=remarks.left_in("".join(talk.answers[-1:])),
        failures=runs.failures_in(ran, edits),
        other=[*receipts, *filter(None, reports[-_MOST_FACTS:]), *runs.results_in(ran, edits)],
    )


def _title(
    talk: _Talk, plan: str, calls: list[Event], parts: Parts, subjects: list[str], files: list[str]
) -> Title:
    """The first clear title of those that a turn offers, or else the first. It may be empty."""
    choice = titles.of_choices([pair for call in calls for pair in call.get("answers", ())])
    # Where nothing was changed, what was tried is the finding itself.
    apart = [*parts.left, *(parts.tried if files else ())]
    said = lines.shortened("".join(parts.said[:1]))
    asked = talk.request if talk.answers and (files or not calls) else ""
    offered = [
        Title(titles.heading_of(plan), True),
        Title("" if files else choice, True),
        titles.title_of(talk.request, talk.answers, commits=subjects, files=files, apart=apart),
        Title(choice, True),
        Title(said, lines.is_specific(said) and not lines.leans(lines.bare(said))),
        Title(titles.any_line_of("" if files else talk.conclusion, asked, subjects=2)),
    ]
    return max(offered, key=lambda title: (bool(title.text), title.is_clear))


def _draft(location: Event, kind: str, title: str | None = None) -> Draft:
    return Draft(
        type=kind,
        title=title,
        session=location["contentSessionId"],
        agent=location.get("platformSource"),
        branch=location["branch"],
        commit_sha=location["commit_sha"],
        created_at=datetime.fromtimestamp(location["time"], timezone.utc),
    )


def _is_approved(call: Event) -> bool:
    is_plan = call.get("action") == PLAN and bool(call.get("subject"))
    return is_plan and call.get("status") not in (FAILED, REJECTED)


def _holds_decision(call: Event) -> bool:
    return bool(call.get("answers") or call.get("reason")) or _is_approved(call)


def _report(call: Event) -> str:
    head, cut, _ = call["tool_response"].partition(TRIMMED)
    line = titles.gist_of(head.rsplit("\n", 1)[0] if cut else head)
    return line and f"{call.get('agentType') or 'A'} subagent: {line}"
