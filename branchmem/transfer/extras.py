"""What an exported line holds beside the observation, so that a store can be rebuilt from it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

from branchmem.core.anchors import FINGERPRINT_MODULUS, Anchor, Fingerprint, Link, State, Step
from branchmem.core.drafts import clean_name, storable
from branchmem.core.errors import InputError
from branchmem.core.records import COMMIT_ID
from branchmem.store.anchors import dump_origin, load_origin
from branchmem.store.dumping import ProjectDump, SessionStart
from branchmem.store.projects import Clone
from branchmem.transfer.fields import Fields, timestamp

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
        "fingerprints": [_dump_step(step) for step in project.steps],
    }


def _load_project(fields: Fields) -> ProjectDump:
    return ProjectDump(
        _name(fields["name"]),
        [_key(key) for key in _of(list, fields["keys"])],
        [_load_clone(clone) for clone in fields["clones"]],
        [Link(_commit(f["old"]), _commit(f["new"]), _name(f["kind"])) for f in fields["links"]],
        [_load_step(step) for step in fields["fingerprints"]],
    )


def _key(key: str) -> str:
    kind, value = key.split(":", 1)
    return f"{_name(kind)}:{_commit(value) if kind in ('root', 'shallow') else _name(value)}"


def _load_clone(fields: Fields) -> Clone:
    root, remote = fields["root"], fields["remote"]
    identity = (_name(fields["id"]), 0, _name(fields["machine"]), storable(fields["path"]))
    return Clone(*identity, _commit(root) if root else None, storable(remote) if remote else None)


def _dump_step(step: Step) -> dict[str, Any]:
    """The sums are in hex, because jq and JavaScript round numbers of this size."""
    sums = step.fingerprint and [None if n is None else f"{n:016x}" for n in step.fingerprint]
    return {**step._asdict(), "fingerprint": sums}


def _load_step(fields: Fields) -> Step:
    sums: list[Any] = [
        None if digits is None else int(digits, 16) % FINGERPRINT_MODULUS
        for digits in fields["fingerprint"] or ()
    ]
    if abs(_of(int, fields["authored"])) >= 2**63:
        raise ValueError(fields)
    return Step(
        _commit(fields["commit"]),
        fields["parent"] if fields["parent"] == "" else _commit(fields["parent"]),
        fields["authored"],
        tuple(map(storable, _of(list, fields["paths"]))),
        Fingerprint(*sums) if sums else None,
    )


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
