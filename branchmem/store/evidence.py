"""Stores what was learned from git, so that it outlives the commits: links and fingerprints."""

from __future__ import annotations

from collections.abc import Iterable

from sqlalchemy import Connection, select

from branchmem.core.anchors import Fingerprint, Link, Step
from branchmem.store.models import fingerprints, links
from branchmem.store.sql import insert_new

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
