"""Stores anchors and what was learned from git about them, so that it outlives the commits."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace

from sqlalchemy import Connection, bindparam, case, insert, select, update

from branchmem.core.anchors import Anchor, Fingerprint, Link, Origin, State, Step
from branchmem.core.digests import digest
from branchmem.core.edits import Edit
from branchmem.store import projects
from branchmem.store.dialect import insert_new, one_of
from branchmem.store.models import anchors, fingerprints, links, observations

_STATES = {state.value: state for state in State}


def intern(
    connection: Connection, project_id: int, wanted: Sequence[Anchor | None]
) -> list[int | None]:
    """The id of each anchor, stored now if it is new. The caller holds the project's lock."""
    keys = [anchor and _key(anchor) for anchor in wanted]
    by_key = {key: anchor for key, anchor in zip(keys, wanted, strict=True) if key and anchor}
    if not by_key:
        return [None] * len(keys)
    query = select(anchors.c.key, anchors.c.id).where(
        anchors.c.project_id == project_id, one_of(connection, anchors.c.key, by_key)
    )
    ids = dict(map(tuple, connection.execute(query)))
    if new := [
        {
            "project_id": project_id,
            "key": key,
            "state": anchor.state.value,
            "commit_sha": anchor.commit,
            "origin": anchor.origin and dump_origin(anchor.origin),
        }
        for key, anchor in by_key.items()
        if key not in ids
    ]:
        connection.execute(insert(anchors), new)
        projects.restamp(connection, project_id)
        ids = dict(map(tuple, connection.execute(query)))
    return [ids[key] if key else None for key in keys]


def of_project(connection: Connection, project_id: int) -> list[Anchor]:
    """Every anchor. Those that have their commit come without the origin, which is history."""
    origin = case((anchors.c.state != State.COMMITTED.value, anchors.c.origin))
    query = select(anchors.c.id, anchors.c.state, anchors.c.commit_sha, origin)
    rows = connection.execute(query.where(anchors.c.project_id == project_id)).all()
    return [from_columns(*row) for row in rows]


def projects_anchored_at(connection: Connection, commits: Sequence[str]) -> list[int]:
    """The ids of the projects with an anchor at one of `commits`, in the order of those."""
    query = select(anchors.c.commit_sha, anchors.c.project_id).distinct()
    rows = connection.execute(query.where(one_of(connection, anchors.c.commit_sha, commits)))
    order = {commit: place for place, commit in enumerate(commits)}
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
    return Anchor(_STATES[state], commit, load_origin(origin) if origin else None, anchor_id)


def dump_origin(origin: Origin) -> str:
    edits = {path: [sorted(hashes) for hashes in edit] for path, edit in origin.edits.items()}
    return json.dumps({**vars(origin), "edits": edits}, sort_keys=True, separators=(",", ":"))


def load_origin(text: str) -> Origin:
    fields = json.loads(text)
    edits = {path: Edit(*map(frozenset, edit)) for path, edit in fields.pop("edits").items()}
    return Origin(**fields, edits=edits)


def _key(anchor: Anchor) -> str:
    """What an anchor is recognised by, whatever becomes of it later."""
    origin = anchor.origin
    if origin is None:
        return anchor.commit or anchor.state.value
    # While HEAD has not moved, the time tells nothing that the position does not.
    identity = replace(origin, time=0, millisecond=0) if origin.position else origin
    return digest(dump_origin(identity))


_BETWEEN_PATHS = "//"  # no path in git holds it


def links_of(connection: Connection, project_id: int) -> list[Link]:
    query = select(links.c.old_sha, links.c.new_sha, links.c.kind)
    return sorted(
        map(Link._make, connection.execute(query.where(links.c.project_id == project_id)))
    )


def add_links(connection: Connection, project_id: int, new_links: Iterable[Link]) -> None:
    if rows := [
        {"project_id": project_id, "old_sha": old, "new_sha": new, "kind": kind}
        for old, new, kind in new_links
    ]:
        connection.execute(insert_new(connection, links), rows)


def steps_of(connection: Connection, project_id: int) -> list[Step]:
    rows = connection.execute(select(fingerprints).where(fingerprints.c.project_id == project_id))
    return [
        Step(
            commit,
            parent,
            authored,
            tuple(paths.split(_BETWEEN_PATHS)) if paths else (),
            None if blobs is None else Fingerprint(blobs, pairs, lines),
        )
        for _, commit, parent, authored, paths, blobs, pairs, lines in rows.all()
    ]


def add_steps(connection: Connection, project_id: int, steps: Iterable[Step]) -> None:
    if rows := [
        {
            "project_id": project_id,
            "commit_sha": step.commit,
            "parent_sha": step.parent,
            "authored": step.authored,
            "paths": _BETWEEN_PATHS.join(step.paths),
            **dict(zip(Fingerprint._fields, step.fingerprint or (None,) * 3, strict=True)),
        }
        for step in steps
    ]:
        connection.execute(insert_new(connection, fingerprints), rows)


def ids_on_branch(connection: Connection, project_id: int, branch: str) -> list[int]:
    query = select(observations.c.id).order_by(observations.c.id)
    on_branch = (observations.c.project_id == project_id, observations.c.branch == branch)
    return list(connection.scalars(query.where(*on_branch)))


def set_promotion(
    connection: Connection, project_id: int, ids: list[int], to: Anchor | None
) -> None:
    """Give the observations a second anchor or, with None, take it away."""
    projects.lock(connection, project_id)
    [anchor_id] = intern(connection, project_id, [to])
    chosen = one_of(connection, observations.c.id, ids)
    connection.execute(update(observations).where(chosen).values(promotion_id=anchor_id))
