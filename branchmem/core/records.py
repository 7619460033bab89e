"""The records that pass between the layers and out to callers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass
from datetime import MAXYEAR, MINYEAR, date, datetime, timedelta, timezone
from typing import Any, TypeVar

from branchmem.core.anchors import Anchor
from branchmem.core.errors import InputError

DEFAULT_TYPE = "finding"
# The fields of an observation that hold several texts.
LIST_FIELDS = ("facts", "concepts", "files_read", "files_modified")
COMMIT_ID = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True, kw_only=True)
class Observation:
    """A finding, decision or change, as stored and as this checkout sees it."""

    id: int
    project: str
    session: str | None
    type: str
    title: str | None
    subtitle: str | None
    narrative: str | None
    facts: tuple[str, ...]
    concepts: tuple[str, ...]
    files_read: tuple[str, ...]
    files_modified: tuple[str, ...]
    branch: str | None
    commit_sha: str | None
    created_at: datetime
    agent: str | None = None
    author: str | None = None
    supersedes: int | None = None
    promoted: bool = False
    # Who sent it through `sync`. None for one that was made in this store.
    writer: str | None = None
    # The rest depends on the checkout, and is None where no checkout was asked.
    visible: bool | None = None
    reason: str | None = None
    stale: str | None = None
    # Its edit was thrown away in this clone before any commit had it.
    dropped: bool = False

    @property
    def headline(self) -> str:
        """The title or, where an import brought none, the start of the narrative."""
        return self.title or (self.narrative or "").strip().partition("\n")[0][:200]

    @property
    def teammate(self) -> str | None:
        """The name of its author, if it came through `sync`."""
        return (self.author or "a teammate").partition(" <")[0] if self.writer else None


@dataclass(frozen=True, kw_only=True)
class Hit(Observation):
    """An observation that a search found, with the passage that matched."""

    snippet: str


_Kind = TypeVar("_Kind", bound=Observation)


def with_fields(kind: type[_Kind], observation: Observation, **values: object) -> _Kind:
    """A copy as `kind`, with other values. `dataclasses.replace` would take ten times as long."""
    copy = object.__new__(kind)
    vars(copy).update(vars(observation), **values)
    return copy


@dataclass(frozen=True, kw_only=True)
class Draft:
    """An observation on its way to the store."""

    title: str | None = None
    subtitle: str | None = None
    narrative: str | None = None
    type: str = DEFAULT_TYPE
    facts: Sequence[str] = ()
    concepts: Sequence[str] = ()
    files_read: Sequence[str] = ()
    files_modified: Sequence[str] = ()
    # The size of its edit, where that was seen. The turn that wrote the code ranks first.
    lines_written: int | None = None
    session: str | None = None
    agent: str | None = None
    author: str | None = None
    branch: str | None = None
    commit_sha: str | None = None
    created_at: datetime | None = None
    supersedes: int | None = None
    # A project stores each uid once, which makes imports and drains repeatable.
    uid: str | None = None
    # Where it was made. The same content is stored once in 30 seconds in one checkout.
    checkout: str | None = None
    # None anchors it at `commit_sha`.
    anchor: Anchor | None = None
    # Who sent it through `sync`. None for one that was made in this store.
    writer: str | None = None


@dataclass(frozen=True, kw_only=True)
class Filters:
    """What a read is limited to. Values of one filter are alternatives; none means any."""

    branches: tuple[str, ...] = ()
    commits: tuple[str, ...] = ()
    # The anchors whose work those commits hold. An observation passes by either.
    anchors: tuple[int, ...] = ()
    types: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    sessions: tuple[str, ...] = ()
    since: datetime | None = None
    until: datetime | None = None
    # Every branch of the project, or plain ancestry, in place of the full rule.
    all: bool = False
    ancestry_only: bool = False

    @property
    def by_rule(self) -> bool:
        """Whether the full rule selects what is read."""
        return not (self.all or self.ancestry_only)


@dataclass(frozen=True)
class Verdict:
    """Whether an observation is visible in a checkout, and the evidence."""

    id: int
    visible: bool
    reason: str
    # The commit in HEAD's history that holds its work, where there is one.
    held_by: str | None = None

    def __str__(self) -> str:
        return f"{'visible' if self.visible else 'hidden'}: {self.reason}"


@dataclass(frozen=True)
class Recall:
    """What an agent is told at one point of its session."""

    # Framed and safe to hand over. Empty if there is nothing worth telling.
    text: str = ""
    # The observations in it.
    ids: tuple[int, ...] = ()
    # With a briefing, one line for the person.
    notice: str = ""


@dataclass(frozen=True)
class Branch:
    """A line of work that holds observations."""

    name: str | None  # None gathers those made on no branch
    state: str  # here, landed, open or gone
    observations: int
    visible: int
    last_at: datetime
    landed_as: str | None = None


@dataclass(frozen=True)
class Project:
    """A repository, with all its clones and worktrees."""

    name: str
    observations: int
    # The clones on this machine that have been used with it.
    paths: tuple[str, ...] = ()


def in_utc(time: datetime) -> datetime:
    """The same instant in UTC. A time without a zone is taken to be in UTC already."""
    if time.tzinfo is None:
        return time.replace(tzinfo=timezone.utc)
    return time.astimezone(timezone.utc)


def local(time: datetime) -> datetime:
    """The same instant in local time, as every date is shown outside JSON."""
    return time.astimezone() if 1971 <= time.year < 3000 else time  # Windows knows no others


def to_json(value: Any) -> Any:
    """A record or a time as JSON has it. Pass this to `json.dumps` as `default`."""
    if isinstance(value, datetime):
        return in_utc(value).isoformat().replace("+00:00", "Z")
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    raise TypeError(f"{type(value).__name__} has no JSON form")


_DAYS_IN = {"h": 1 / 24, "d": 1, "w": 7, "y": 365}


def parse_time(value: datetime | date | str, *, end_of_day: bool = False) -> datetime:
    """The instant of an age such as "30d", or of a date or time: local, if it has no zone."""
    text = str(value).strip()
    try:
        if isinstance(value, datetime):
            return value.astimezone(timezone.utc)
        if age := re.fullmatch(r"(\d+) ?([hdwy])", text.lower()):
            return datetime.now(timezone.utc) - timedelta(days=int(age[1]) * _DAYS_IN[age[2]])
        parsed = datetime.fromisoformat(re.sub("[zZ]$", "+00:00", text))
        if parsed.year in (MINYEAR, MAXYEAR) and not parsed.tzinfo:
            return in_utc(parsed)  # it stands for "no limit", and any shift could overflow
        if end_of_day and len(text) <= len("YYYY-MM-DD"):
            parsed += timedelta(days=1)
        return parsed.astimezone(timezone.utc)
    except (ValueError, OverflowError, OSError):
        raise InputError(
            f"{text[:60]!r} is not a time; write it like 2027-01-31, 2027-01-31T09:30 or 30d"
        ) from None
