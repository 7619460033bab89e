"""Stores anchors and what was learned from git about them, so that it outlives the commits."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields, replace

from sqlalchemy import Connection, bindparam, case, delete, func, insert, select, update

from branchmem.core.anchors import (
    Ancestry,
    Anchor,
    Fingerprint,
    Link,
    Origin,
    State,
    Sums,
    made_up_id,
)
from branchmem.core.digests import digest
from branchmem.core.edits import Edit
from branchmem.store import projects
from branchmem.store.dialect import insert_new, one_of
from branchmem.store.models import ancestry, anchors, fingerprints, links, observations

_STATES = {state.value: state for state in State}
_KEYS = select(anchors.c.key, anchors.c.id).where(anchors.c.project_id == bindparam("project"))
_BY_KEY = _KEYS.where(anchors.c.key == bindparam("key"))
_NEWEST_TIPS = 100
_NEVER = 2**62
_SINCE_0_3 = ("name", "created", "refs", "change_id", "undoes")


def intern(
    connection: Connection, project_id: int, wanted: Sequence[Anchor | None]
) -> list[int | None]:
    """The id of each anchor, stored now if it is new. The caller holds the project's lock."""
    keys = [anchor and _key(anchor) for anchor in wanted]
    by_key = {key: anchor for key, anchor in zip(keys, wanted, strict=True) if key and anchor}
    if not by_key:
        return [None] * len(keys)
    ids = _ids_by_key(connection, project_id, list(by_key))
    if new := [
        {
            "project_id": project_id,
            "key": key,
            "state": anchor.state.value,
            "commit_sha": anchor.commit,
            "origin": anchor.origin and _dump_origin(anchor.origin),
        }
        for key, anchor in by_key.items()
        if key not in ids
    ]:
        connection.execute(insert(anchors), new)
        projects.restamp(connection, project_id)
        ids = _ids_by_key(connection, project_id, list(by_key))
    return [ids[key] if key else None for key in keys]


def _ids_by_key(connection: Connection, project_id: int, keys: Sequence[str]) -> dict[str, int]:
    query = _BY_KEY if len(keys) == 1 else _KEYS.where(one_of(connection, anchors.c.key, keys))
    return dict(connection.execute(query, {"project": project_id, "key": keys[0]}).all())


def of_project(
    connection: Connection, project_id: int, *, uncommitted: bool = False
) -> list[Anchor]:
    """Every anchor, or the `uncommitted` ones.

    Those that have their commit come without the origin, which is history.
    """
    is_uncommitted = anchors.c.state != State.COMMITTED.value
    origin = case((is_uncommitted, anchors.c.origin))
    query = select(anchors.c.id, anchors.c.state, anchors.c.commit_sha, origin)
    query = query.where(is_uncommitted) if uncommitted else query
    rows = connection.execute(query.where(anchors.c.project_id == project_id)).all()
    return [from_columns(*row) for row in rows]


def projects_anchored_at(connection: Connection, commits: Sequence[str]) -> list[int]:
    """The ids of the projects with an anchor at one of `commits`, in the order of those."""
    query = select(anchors.c.commit_sha, anchors.c.project_id).distinct()
    rows = connection.execute(query.where(one_of(connection, anchors.c.commit_sha, commits)))
    order = {commit: number for number, commit in enumerate(commits)}
    return list(dict.fromkeys(id_ for _, id_ in sorted((order[c], id_) for c, id_ in rows)))


def advance(connection: Connection, changed: Iterable[Anchor]) -> None:
    """Record what became of anchors. One that has its commit keeps it."""
    statement = (
        update(anchors)
        .where(anchors.c.id == bindparam("anchor"), anchors.c.state != State.COMMITTED.value)
        .values(state=bindparam("new_state"), commit_sha=bindparam("commit"))
    )
    if rows := [{"anchor": a.id, "new_state": a.state.value, "commit": a.commit} for a in changed]:
        connection.execute(statement, rows)


def from_columns(anchor_id: int, state: str, commit: str | None, origin: str | None) -> Anchor:
    return Anchor(_STATES[state], commit, _load_origin(origin) if origin else None, anchor_id)


def _dump_origin(origin: Origin) -> str:
    edits = {path: [sorted(hashes) for hashes in edit] for path, edit in origin.edits.items()}
    values = {field.name: getattr(origin, field.name) for field in fields(origin)}
    # An origin that 0.2.0 stored must keep its text, which its anchor is known by.
    known = {name: v for name, v in values.items() if v is not None or name not in _SINCE_0_3}
    return json.dumps(known | {"edits": edits}, sort_keys=True, separators=(",", ":"))


def _load_origin(text: str) -> Origin:
    values = json.loads(text)
    edits = {path: Edit.from_lists(edit) for path, edit in values.pop("edits").items()}
    return Origin(**values, edits=edits)


def _key(anchor: Anchor) -> str:
    """What an anchor is recognised by, whatever becomes of it later."""
    origin = anchor.origin
    if origin is None:
        return anchor.commit or anchor.state.value
    # While no ref has moved, findings share their fate. An edit may be restored and made again.
    is_timeless = origin.position and not (origin.edits and origin.created)
    identity = replace(origin, time=0, millisecond=0) if is_timeless else origin
    return digest(_dump_origin(identity))


# How much a fingerprint tells. A partial clone's has no lines, and 0.2.0's has no sample.
_WORTH = {"lines": 8, "blobs": 4, "sample": 2, "author": 1}
_BETWEEN_PATHS = "//"  # no path in git holds it


def links_of(connection: Connection, project_id: int) -> list[Link]:
    """The project's links, in the order of their commits."""
    query = select(links.c.old_sha, links.c.new_sha, links.c.kind, links.c.share, links.c.witness)
    rows = connection.execute(query.where(links.c.project_id == project_id))
    return sorted(map(Link._make, rows))


def add_links(connection: Connection, project_id: int, new_links: Iterable[Link]) -> None:
    names = ("old_sha", "new_sha", "kind", "share", "witness")
    if rows := [dict(zip(names, link, strict=True), project_id=project_id) for link in new_links]:
        connection.execute(insert_new(connection, links), rows)


def fingerprints_of(connection: Connection, project_id: int) -> list[Fingerprint]:
    rows = connection.execute(select(fingerprints).where(fingerprints.c.project_id == project_id))
    return [
        Fingerprint(
            commit,
            parent,
            authored,
            tuple(paths.split(_BETWEEN_PATHS)) if paths else (),
            None if blobs is None else Sums(blobs, pairs, lines),
            *rest,
        )
        for _, commit, parent, authored, paths, blobs, pairs, lines, *rest in rows.all()
    ]


def add_fingerprints(connection: Connection, project_id: int, new: Iterable[Fingerprint]) -> None:
    """A fingerprint replaces one of the same commit and parent only if it tells more."""
    rows = [
        {
            "project_id": project_id,
            "commit_sha": each.commit,
            "parent_sha": each.parent,
            "authored": each.authored,
            "paths": _BETWEEN_PATHS.join(each.paths),
            **dict(zip(Sums._fields, each.sums or (None,) * 3, strict=True)),
            "sample": each.sample,
            "author": each.author,
            "subject_hash": each.subject_hash,
            "change_id": each.change_id,
            "committed": each.committed,
        }
        for each in new
    ]
    if not rows:
        return
    key = ("project_id", "commit_sha", "parent_sha")
    stored = sum(case((fingerprints.c[name].is_(None), 0), else_=n) for name, n in _WORTH.items())
    poorer = delete(fingerprints).where(
        *(fingerprints.c[name] == bindparam(name) for name in key), bindparam("worth") > stored
    )
    worths = (sum(n for name, n in _WORTH.items() if row[name] is not None) for row in rows)
    connection.execute(poorer, [dict(row, worth=n) for row, n in zip(rows, worths, strict=True)])
    connection.execute(insert_new(connection, fingerprints), rows)


def ancestry_since(connection: Connection, project_id: int) -> int | None:
    """The time that the stored commit graph goes back to."""
    query = select(func.min(ancestry.c.since)).where(ancestry.c.project_id == project_id)
    since: int | None = connection.scalar(query)
    return None if since == _NEVER else since


def ancestry_tips(
    connection: Connection, project_id: int, since: int, among: Collection[str]
) -> set[str]:
    """The tips whose history is stored back to `since`: the newest, and any in `among`."""
    tip = ancestry.c.tip
    query = select(tip).where(ancestry.c.project_id == project_id, ancestry.c.since == since)
    newest = query.order_by(ancestry.c.committed.desc()).limit(_NEWEST_TIPS)
    named = query.where(one_of(connection, tip, among))
    return {*connection.scalars(newest), *connection.scalars(named)}


def graph_of(connection: Connection, project_id: int) -> set[str]:
    """The lines of the stored commit graph."""
    query = select(ancestry.c.graph).where(ancestry.c.project_id == project_id)
    return {line for graph in connection.scalars(query) for line in graph.splitlines()}


def import_graph(connection: Connection, project_id: int, lines: Collection[str]) -> None:
    """Add lines from another store, which are the whole history of no tip."""
    if lines and (new := "\n".join(sorted(set(lines) - graph_of(connection, project_id)))):
        add_ancestry(connection, project_id, [Ancestry(made_up_id(new), _NEVER, 0, new)])


def add_ancestry(connection: Connection, project_id: int, new: Iterable[Ancestry]) -> None:
    if rows := [dict(each._asdict(), project_id=project_id) for each in new]:
        connection.execute(insert_new(connection, ancestry), rows)


def ids_on_branch(connection: Connection, project_id: int, branch: str) -> list[int]:
    query = select(observations.c.id).order_by(observations.c.id)
    on_branch = (observations.c.project_id == project_id, observations.c.branch == branch)
    return list(connection.scalars(query.where(*on_branch)))


def set_promotion(
    connection: Connection, project_id: int, ids: list[int], to: Anchor | None
) -> None:
    """Give the observations a second anchor or, with None, take it away."""
    projects.restamp(connection, project_id)
    [anchor_id] = intern(connection, project_id, [to])
    chosen = one_of(connection, observations.c.id, ids)
    connection.execute(update(observations).where(chosen).values(promotion_id=anchor_id))
