"""An exported line: an observation, and what a store needs beside it to be rebuilt."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timezone
from typing import Any, NamedTuple, TypeVar

from branchmem.core.anchors import SUM_MODULUS, Anchor, Fingerprint, Link, State, Sums
from branchmem.core.digests import digest
from branchmem.core.drafts import clean_name, storable
from branchmem.core.errors import InputError
from branchmem.core.records import COMMIT_ID, DEFAULT_TYPE, Draft, Observation, in_utc
from branchmem.store.evidence import dump_origin, load_origin
from branchmem.store.projects import Clone
from branchmem.store.transfer import ProjectDump, SessionStart

Fields = Mapping[str, Any]

# As seconds this is the year 5138, and as milliseconds 1973.
_MILLISECONDS_FROM = 10**11
# Python 3.10 reads only 3 or 6 decimals, and a zone only as +HH:MM.
_TIME = re.compile(
    r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(?:[.,](\d+))? ?(?:Z|UTC|([+-]\d\d):?(\d\d)?)?)?",
    re.IGNORECASE,
)


def text(fields: Fields, name: str) -> str | None:
    value = fields.get(name)
    if value is None or isinstance(value, str):
        return value
    if type(value) is int:
        return str(value)
    raise InputError(f'"{name}" is not text; put it in double quotes')


def texts(fields: Fields, name: str) -> Sequence[str]:
    """A list of texts. One that stands alone is a list of one."""
    value = fields.get(name)
    if value is None:
        return ()
    if isinstance(value, str):
        return [value]
    if isinstance(value, list):
        for item in value:
            if not isinstance(item, str):
                break
        else:
            return value
    raise InputError(f'"{name}" is not a list of texts; write it like ["one", "two"]')


def row_id(fields: Fields, name: str) -> int | None:
    """An id such as we give out. Other programs' ids, which are of any kind, mean nothing here."""
    value = fields.get(name)
    if isinstance(value, str) and value.isdecimal() and len(value) < 10:
        value = int(value)
    return value if type(value) is int and 0 < value < 2**31 else None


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


KEY = "branchmem"
_T = TypeVar("_T")


class Extras(NamedTuple):
    uid: str | None = None
    checkout: str | None = None
    # None where it is simply the observation's own commit.
    anchor: Anchor | None = None
    promotion: Anchor | None = None
    # These two come with the first observation of each.
    session: SessionStart | None = None
    projects: tuple[ProjectDump, ...] = ()


NO_EXTRAS = Extras()


def dump_extras(extras: Extras) -> dict[str, Any]:
    fields = {
        "uid": extras.uid,
        "checkout": extras.checkout,
        "anchor": extras.anchor and _dump_anchor(extras.anchor),
        "promotion": extras.promotion and _dump_anchor(extras.promotion),
        "session": extras.session and extras.session._asdict(),
        "projects": [_dump_project(project) for project in extras.projects],
    }
    return {name: value for name, value in fields.items() if value}


def load_extras(fields: Fields) -> Extras:
    """Checked all through, since one bad value in the evidence would fail every later read."""
    try:
        return Extras(
            _optional(str, fields.get("uid")),
            _name(checkout) if (checkout := fields.get("checkout")) else None,
            _load_anchor(anchor) if (anchor := fields.get("anchor")) else None,
            _load_anchor(promotion) if (promotion := fields.get("promotion")) else None,
            _load_session(session) if (session := fields.get("session")) else None,
            tuple(map(_load_project, fields.get("projects", ()))),
        )
    except (AttributeError, LookupError, TypeError, ValueError):
        raise InputError(
            f'"{KEY}" is not as `branchmem export` writes it; export again, or remove that field'
        ) from None


def _dump_anchor(anchor: Anchor) -> dict[str, Any]:
    origin = {"origin": json.loads(dump_origin(anchor.origin))} if anchor.origin else {}
    return {"state": anchor.state.value, "commit": anchor.commit, **origin}


def _load_anchor(fields: Fields) -> Anchor:
    state, commit, origin = State(fields["state"]), fields.get("commit"), None
    if fields.get("origin"):
        origin = load_origin(json.dumps(fields["origin"]))
        _each(str, [origin.clone, origin.worktree, origin.branch or "", origin.email or ""])
        _each(int, [origin.time, origin.millisecond, origin.position or 0])
        _each(int, (line for edit in origin.edits.values() for lines in edit for line in lines))
        _commit(origin.base or commit or "0" * 40)
    elif state not in (State.COMMITTED, State.EVERYWHERE):
        raise ValueError(state)
    return Anchor(state, None if commit is None else _commit(commit), origin)


def _load_session(fields: Fields) -> SessionStart:
    if started_at := timestamp(fields, "started_at"):
        return SessionStart(_name(fields["agent"]) if fields.get("agent") else None, started_at)
    raise ValueError(fields)


def _dump_project(project: ProjectDump) -> dict[str, Any]:
    return {
        "name": project.name,
        "keys": project.keys,
        "clones": [
            {name: value for name, value in clone._asdict().items() if name != "project_id"}
            for clone in project.clones
        ],
        "links": [link._asdict() for link in project.links],
        "fingerprints": [_dump_fingerprint(each) for each in project.fingerprints],
    }


def _load_project(fields: Fields) -> ProjectDump:
    return ProjectDump(
        _name(fields["name"]),
        [_key(key) for key in _of(list, fields["keys"])],
        [_load_clone(clone) for clone in fields["clones"]],
        [_load_link(link) for link in fields["links"]],
        [_load_fingerprint(each) for each in fields["fingerprints"]],
    )


def _key(key: str) -> str:
    kind, value = key.split(":", 1)
    return f"{_name(kind)}:{_commit(value) if kind in ('root', 'shallow') else _name(value)}"


def _load_clone(fields: Fields) -> Clone:
    root, remote = fields["root"], fields["remote"]
    identity = (_name(fields["id"]), 0, _name(fields["machine"]), storable(fields["path"]))
    others = tuple(map(storable, fields.get("other_remotes", ())))
    return Clone(*identity, _commit(root) if root else None, remote and storable(remote), others)


def _load_link(fields: Fields) -> Link:
    ends = _commit(fields["old"]), _commit(fields["new"])
    share, witness = _below(101, fields.get("share")), _text(fields.get("witness"))
    return Link(*ends, _name(fields["kind"]), share, witness)


def _dump_fingerprint(fingerprint: Fingerprint) -> dict[str, Any]:
    """The sums are in hex, because jq and JavaScript round numbers of this size."""
    fields = fingerprint._asdict()
    sums = fields.pop("sums")
    return {**fields, "fingerprint": sums and [None if n is None else f"{n:016x}" for n in sums]}


def _load_fingerprint(fields: Fields) -> Fingerprint:
    sums: list[Any] = [
        None if digits is None else int(digits, 16) % SUM_MODULUS
        for digits in fields["fingerprint"] or ()
    ]
    if abs(_of(int, fields["authored"])) >= 2**63:
        raise ValueError(fields)
    return Fingerprint(
        _commit(fields["commit"]),
        fields["parent"] if fields["parent"] == "" else _commit(fields["parent"]),
        fields["authored"],
        tuple(map(storable, _of(list, fields["paths"]))),
        Sums(*sums) if sums else None,
        _text(fields.get("sample")),
        _text(fields.get("author")),
        _below(2**32, fields.get("subject_hash")),
        _text(fields.get("change_id")),
    )


def _below(limit: int, value: object) -> int | None:
    number = _optional(int, value)
    if number is not None and not 0 <= number < limit:
        raise ValueError(value)
    return number


def _text(value: object) -> str | None:
    return None if value is None else storable(_of(str, value))


def _of(kind: type[_T], value: object) -> _T:
    if isinstance(value, kind):
        return value
    raise TypeError(value)


def _optional(kind: type[_T], value: object) -> _T | None:
    return None if value is None else _of(kind, value)


def _each(kind: type, values: Iterable[object]) -> None:
    for value in values:
        _of(kind, value)


def _name(value: object) -> str:
    return clean_name(KEY, _of(str, value))


def _commit(value: str) -> str:
    if COMMIT_ID.fullmatch(value):
        return value
    raise ValueError(value)


TEXTS = ("title", "subtitle", "narrative", "session", "agent", "author", "branch", "commit_sha")
LISTS = ("facts", "concepts", "files_read", "files_modified")
# The last five are in what `list --json` and `search --json` print.
KNOWN_FIELDS = frozenset(
    (*TEXTS, *LISTS, "id", "project", "type", "created_at", "supersedes", KEY)
).union(("promoted", "visible", "reason", "stale", "snippet"))


class Entry(NamedTuple):
    """An observation as a source has it. Its ids are the source's, not this store's."""

    draft: Draft
    project: str | None = None
    line: int = 0
    id: int | None = None
    supersedes: int | None = None
    extras: Extras = NO_EXTRAS


def parse_line(line: int, fields: object) -> Entry:
    try:
        return _parse(line, fields)
    except InputError as error:
        raise InputError(f"line {line}: {error}") from None


def _parse(line: int, fields: object) -> Entry:
    if not isinstance(fields, dict):
        raise InputError('this is not a JSON object; write it like {"title": "What was found"}')
    extras = load_extras(fields[KEY]) if fields.get(KEY) else NO_EXTRAS
    content = {
        **{name: text(fields, name) for name in TEXTS},
        **{name: texts(fields, name) for name in LISTS},
        "type": text(fields, "type") or DEFAULT_TYPE,
        "created_at": timestamp(fields, "created_at"),
    }
    if not (content["title"] or content["narrative"]):
        raise InputError('there is no "title" or "narrative"; give the observation one of them')
    supersedes = row_id(fields, "supersedes")
    if fields.get("supersedes") and not supersedes:
        raise InputError('"supersedes" is not an id; give the number of an observation')
    draft = Draft(
        **content,  # type: ignore[arg-type]
        uid=extras.uid or f"line:{digest(*[value or None for value in content.values()])}",
        checkout=extras.checkout,
        anchor=extras.anchor,
    )
    project = (text(fields, "project") or "").strip() or None
    return Entry(draft, project, line, row_id(fields, "id"), supersedes, extras)


def is_copy(draft: Draft, stored: Observation) -> bool:
    """Whether a line was printed from `stored`."""
    names = (*TEXTS, "type", "created_at")
    return all(getattr(draft, name) == getattr(stored, name) for name in names) and all(
        tuple(getattr(draft, name)) == getattr(stored, name) for name in LISTS
    )
