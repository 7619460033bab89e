"""Writes a store as JSON Lines in which every line is an observation."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TextIO

from sqlalchemy import Connection

from branchmem.checkout import Checkout
from branchmem.core.anchors import State
from branchmem.store import evidence, forgotten, projects, transfer
from branchmem.store.projects import ProjectRef
from branchmem.transfer.format import (
    KEY,
    AnchorRecord,
    CloneRecord,
    Extras,
    FingerprintRecord,
    ForgottenRecord,
    LinkRecord,
    ProjectRecord,
    SessionStart,
    encode,
)

_OF_A_CHECKOUT = ("visible", "reason", "stale", "dropped")


def export(checkout: Checkout, output: TextIO, project: str | None = None) -> int:
    """Write the whole store or one project, a line at a time. Returns the number of lines."""
    written = 0
    with checkout.database.reading() as connection:
        transfer.hold_snapshot(connection)
        only = None if project is None else projects.require(connection, project)
        for line in _lines(connection, only):
            output.write(f"{encode(line)}\n")
            written += 1
    return written


def _lines(connection: Connection, only: ProjectRef | None) -> Iterator[dict[str, Any]]:
    # Projects without observations have no line of their own, and travel on the first.
    to_describe = [] if only else transfer.empty_projects(connection)
    erased = forgotten.of_project(connection, only.id) if only else forgotten.every(connection)
    gone = tuple(ForgottenRecord(**row._asdict()) for row in erased)
    sessions_in: dict[str, set[str | None]] = {}
    for (observation, anchor, promotion, _), row in transfer.each_observation(
        connection, only and only.id
    ):
        if observation.project not in sessions_in:
            to_describe.insert(0, projects.require(connection, observation.project))
        seen = sessions_in.setdefault(observation.project, {None})
        if anchor and anchor[:3] == (State.COMMITTED, observation.commit_sha, None):
            anchor = None
        extras = Extras(
            uid=row.uid,
            checkout=row.checkout,
            lines_written=row.lines_written,
            edited_at=row.edited_at,
            anchor=AnchorRecord.of(anchor),
            promotion=AnchorRecord.of(promotion),
            corrects=tuple(row.corrects or ()),
            session=None if observation.session in seen else SessionStart(*row[-2:]),
            projects=tuple(_describe(connection, project) for project in to_describe),
            forgotten=gone,
        )
        line = {name: v for name, v in vars(observation).items() if name not in _OF_A_CHECKOUT}
        yield {**line, KEY: extras}
        seen.add(observation.session)
        to_describe, gone = [], ()


def _describe(connection: Connection, project: ProjectRef) -> ProjectRecord:
    fingerprints = sorted(evidence.fingerprints_of(connection, project.id), key=lambda f: f[:2])
    return ProjectRecord(
        project.name,
        projects.keys_of(connection, project.id),
        list(map(CloneRecord.of, projects.clones_by_project(connection).get(project.id, ()))),
        [LinkRecord(*link) for link in evidence.links_of(connection, project.id)],
        list(map(FingerprintRecord.of, fingerprints)),
        sorted(evidence.graph_of(connection, project.id)),
    )
