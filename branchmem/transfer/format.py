"""The records of an exported line: an observation, and what a store needs to be rebuilt.

Evidence is checked all through, since one bad value in it would fail every later read.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from typing import Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict

from branchmem.core.anchors import SUM_MODULUS, Anchor, Fingerprint, Link, Origin, State, Sums
from branchmem.core.digests import digest
from branchmem.core.drafts import MAX_NAME
from branchmem.core.errors import InputError
from branchmem.core.records import (
    COMMIT_ID,
    DEFAULT_TYPE,
    LIST_FIELDS,
    Draft,
    Hit,
    Observation,
    in_utc,
    to_json,
)
from branchmem.store.projects import Clone

KEY = "branchmem"

_STORABLE = r"\A[^\x00\ud800-\udfff]*\Z"
Text = Annotated[str, Meta(pattern=_STORABLE)]
Name = Annotated[str, Meta(pattern=_STORABLE, min_length=1, max_length=MAX_NAME)]
Commit = Annotated[str, Meta(pattern=rf"\A({COMMIT_ID.pattern})\Z")]
Parent = Annotated[str, Meta(pattern=rf"\A({COMMIT_ID.pattern})?\Z")]
Seconds = Annotated[int, Meta(gt=-(2**63), le=2**63 - 1)]
# In hex, because jq and JavaScript round numbers of this size.
Sum = Annotated[str, Meta(pattern=r"\A[0-9a-f]{1,16}\Z")]

_Record = TypeVar("_Record")


class AnchorRecord(Struct, omit_defaults=True):
    state: State
    commit: Commit | None = None
    origin: Origin | None = None

    def __post_init__(self) -> None:
        if self.origin is None and self.state not in (State.COMMITTED, State.EVERYWHERE):
            raise ValueError("it has no origin")
        if self.origin and self.origin.base and not COMMIT_ID.fullmatch(self.origin.base):
            raise ValueError("its base is not a commit")

    @classmethod
    def of(cls, anchor: Anchor | None) -> AnchorRecord | None:
        return anchor and cls(anchor.state, anchor.commit, anchor.origin)

    def to_anchor(self) -> Anchor:
        return Anchor(self.state, self.commit, self.origin)


class LinkRecord(Struct, omit_defaults=True):
    old: Commit
    new: Commit
    kind: Name
    share: Annotated[int, Meta(ge=0, le=100)] | None = None
    witness: Name | None = None

    def to_link(self) -> Link:
        return Link(**asdict(self))


class FingerprintRecord(Struct, omit_defaults=True, rename={"sums": "fingerprint"}):
    commit: Commit
    parent: Parent
    authored: Seconds
    paths: tuple[Text, ...]
    sums: tuple[Sum, Sum | None, Sum | None] | None
    sample: Text | None = None
    author: Text | None = None
    subject_hash: Annotated[int, Meta(ge=0, lt=2**32)] | None = None
    change_id: Text | None = None
    committed: Seconds | None = None

    @classmethod
    def of(cls, fingerprint: Fingerprint) -> FingerprintRecord:
        sums = fingerprint.sums and [n if n is None else f"{n:016x}" for n in fingerprint.sums]
        return cls(**{**fingerprint._asdict(), "sums": sums})

    def to_fingerprint(self) -> Fingerprint:
        sums: list[Any] = [digits and int(digits, 16) % SUM_MODULUS for digits in self.sums or ()]
        return Fingerprint(**{**asdict(self), "sums": Sums(*sums) if sums else None})


class CloneRecord(Struct):
    id: Name
    machine: Name
    path: Text
    root: Commit | None
    remote: Text | None
    other_remotes: tuple[Text, ...] = ()

    @classmethod
    def of(cls, clone: Clone) -> CloneRecord:
        return cls(*(getattr(clone, name) for name in cls.__struct_fields__))

    def to_clone(self, project_id: int) -> Clone:
        return Clone(project_id=project_id, **asdict(self))


class ProjectRecord(Struct):
    """A project, less its sessions and observations."""

    name: Name
    keys: list[Name]
    clones: list[CloneRecord]
    links: list[LinkRecord]
    fingerprints: list[FingerprintRecord]
    # For shallow clones: each commit with its parents, all shortened.
    ancestry: list[Annotated[str, Meta(pattern=r"\A[0-9a-f][0-9a-f ]*\Z")]] = []

    def __post_init__(self) -> None:
        for kind, value in (key.split(":", 1) for key in self.keys):
            if kind in ("root", "shallow") and not COMMIT_ID.fullmatch(value):
                raise ValueError("a key is not a commit")


class SessionStart(Struct):
    agent: Name | None
    started_at: datetime

    def __post_init__(self) -> None:
        in_utc(self.started_at)  # which overflows in the years 1 and 9999


class ForgottenRecord(Struct):
    """What is left of an erased observation, so that no sync or backfill stores it again."""

    uid: Name
    session: Name | None
    created_at: datetime

    def __post_init__(self) -> None:
        in_utc(self.created_at)


class Extras(Struct, omit_defaults=True, frozen=True):
    """The field `branchmem` of a line."""

    uid: Name | None = None
    checkout: Name | None = None
    lines_written: int | None = None
    # When a person last edited it. No turn or model rewrites it after that.
    edited_at: datetime | None = None
    # None where it is simply the observation's own commit.
    anchor: AnchorRecord | None = None
    promotion: AnchorRecord | None = None
    # The uid of what it supersedes, of what that one superseded, and so on.
    corrects: tuple[Name, ...] = ()
    # These two come with the first observation of each.
    session: SessionStart | None = None
    projects: tuple[ProjectRecord, ...] = ()
    # With the first line.
    forgotten: tuple[ForgottenRecord, ...] = ()

    def __post_init__(self) -> None:
        if self.edited_at:
            in_utc(self.edited_at)


class Incoming(NamedTuple):
    """An observation as a source has it. Its ids are the source's, not this store's."""

    draft: Draft
    project: str | None = None
    line: int = 0
    id: int | None = None
    supersedes: int | None = None
    extras: Extras = Extras()


_TEXTS = ("title", "subtitle", "narrative", "session", "agent", "author", "branch", "commit_sha")
# With what `list --json` and `search --json` print.
KNOWN_FIELDS = frozenset((KEY, *Hit.__dataclass_fields__))


def _builtin(value: Any) -> Any:
    if isinstance(value, Struct):
        return msgspec.to_builtins(value, order="deterministic")
    return to_json(value)


# In ASCII, so that no terminal is steered and no platform's encoding matters.
encode = json.JSONEncoder(default=_builtin).encode


def record(value: object, shape: type[_Record]) -> _Record:
    """Parsed JSON as a record, or an InputError that says where it is not one."""
    try:
        return msgspec.convert(value, shape)
    except (msgspec.ValidationError, ValueError, OverflowError) as error:
        raise InputError(f"{error!s:.200}") from None


def parse_line(line: int, fields: object) -> Incoming:
    try:
        return _parse(line, fields)
    except InputError as error:
        raise InputError(f"line {line}: {error}") from None


def is_copy(draft: Draft, stored: Observation) -> bool:
    """Whether a line was printed from `stored`."""
    names = (*_TEXTS, *LIST_FIELDS, "type", "created_at")
    return all(getattr(draft, name) == getattr(stored, name) for name in names)


def _parse(line: int, fields: object) -> Incoming:
    if not isinstance(fields, dict):
        raise InputError('this is not a JSON object; write it like {"title": "What was found"}')
    try:
        extras = record(fields.get(KEY) or {}, Extras)
    except InputError as error:
        raise InputError(
            f'"{KEY}" is not as `branchmem export` writes it ({error}); export again, or remove '
            "that field"
        ) from None
    content: dict[str, Any] = {
        **{name: _text(fields, name) for name in _TEXTS},
        **{name: _texts(fields, name) for name in LIST_FIELDS},
        "type": _text(fields, "type") or DEFAULT_TYPE,
        "created_at": timestamp(fields, "created_at"),
    }
    if not (content["title"] or content["narrative"]):
        raise InputError('there is no "title" or "narrative"; give the observation one of them')
    supersedes = _row_id(fields, "supersedes")
    if fields.get("supersedes") and not supersedes:
        raise InputError('"supersedes" is not an id; give the number of an observation')
    draft = Draft(
        **content,
        uid=extras.uid or f"line:{digest(*[value or None for value in content.values()])}",
        checkout=extras.checkout,
        lines_written=extras.lines_written,
        anchor=extras.anchor.to_anchor() if extras.anchor else None,
        writer=_text(fields, "writer"),
    )
    project = (_text(fields, "project") or "").strip() or None
    return Incoming(draft, project, line, _row_id(fields, "id"), supersedes, extras)


# The fields that people write by hand are read more leniently than a record is.

Fields = Mapping[str, Any]

# As seconds this is the year 5138, and as milliseconds 1973.
_MILLISECONDS_FROM = 10**11
# Python 3.10 reads only 3 or 6 decimals, and a zone only as +HH:MM.
_TIME = re.compile(
    r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(?:[.,](\d+))? ?(?:Z|UTC|([+-]\d\d):?(\d\d)?)?)?",
    re.IGNORECASE,
)


def timestamp(fields: Fields, name: str) -> datetime | None:
    """ISO 8601, in UTC unless it has a zone, or seconds or milliseconds since the epoch."""
    value = fields.get(name)
    if value is None or value == "":
        return None
    try:
        if type(value) in (int, float):
            seconds = value / 1000 if value >= _MILLISECONDS_FROM else value
            return datetime.fromtimestamp(seconds, timezone.utc)
        if isinstance(value, str) and (found := _TIME.fullmatch(value.strip())):
            day, clock, second, decimals, hours, minutes = found.groups()
            time = f"{clock or '00:00'}{second or ':00'}.{decimals or '':0<6.6}"
            return in_utc(datetime.fromisoformat(f"{day}T{time}{hours or '+00'}:{minutes or '00'}"))
    except (ValueError, OverflowError, OSError):
        pass
    raise InputError(f'"{name}" is {value!r:.60}, not a time; write it like "2027-01-31T09:30:00Z"')


def _text(fields: Fields, name: str) -> str | None:
    value = fields.get(name)
    if value is None or isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    raise InputError(f'"{name}" is not text; put it in double quotes')


def _texts(fields: Fields, name: str) -> Sequence[str]:
    """A list of texts. One that stands alone is a list of one."""
    value = fields.get(name)
    if value is None:
        return ()
    try:
        return [value] if isinstance(value, str) else msgspec.convert(value, list[str])
    except msgspec.ValidationError:
        raise InputError(f'"{name}" is not a list of texts; write it like ["one", "two"]') from None


def _row_id(fields: Fields, name: str) -> int | None:
    """An id such as we give out. Other programs' ids, which are of any kind, mean nothing here."""
    value = fields.get(name)
    if isinstance(value, str) and value.isdecimal() and len(value) < 10:
        value = int(value)
    return value if type(value) is int and 0 < value < 2**31 else None
