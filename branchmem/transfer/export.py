"""Writes a store as JSON Lines in which every line is an observation."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any, TextIO

from sqlalchemy import Connection

from branchmem.checkout import Checkout
from branchmem.core.anchors import State
from branchmem.core.records import to_json
from branchmem.store import projects, transfer
from branchmem.store.projects import ProjectRef
from branchmem.transfer.format import KEY, Extras, dump_extras

_OF_A_CHECKOUT = ("visible", "reason", "stale")
# In ASCII, so that no terminal is steered and no platform's encoding matters.
_encode = json.JSONEncoder(default=to_json).encode


def export(checkout: Checkout, output: TextIO, project: str | None = None) -> int:
    """Write the whole store or one project, a line at a time. Returns the number of lines."""
    written = 0
    with checkout.database.reading() as connection:
        transfer.hold_snapshot(connection)
        only = None if project is None else projects.require(connection, project)
        for line in _lines(connection, only):
            output.write(f"{_encode(line)}\n")
            written += 1
    return written


def _lines(connection: Connection, only: ProjectRef | None) -> Iterator[dict[str, Any]]:
    # Projects without observations have no line of their own, and travel on the first.
    to_describe = [] if only else transfer.empty_projects(connection)
    sessions_in: dict[str, set[str | None]] = {}
    for stored, uid, checkout, start in transfer.each_observation(connection, only and only.id):
        observation, anchor, promotion = stored
        if observation.project not in sessions_in:
            to_describe.insert(0, projects.require(connection, observation.project))
        seen = sessions_in.setdefault(observation.project, set())
        if anchor and anchor[:3] == (State.COMMITTED, observation.commit_sha, None):
            anchor = None
        described = tuple(transfer.dump_project(connection, project) for project in to_describe)
        start = None if observation.session in seen else start
        extras = Extras(uid, checkout, anchor, promotion, start, described)

        line = {name: v for name, v in vars(observation).items() if name not in _OF_A_CHECKOUT}
        yield {**line, KEY: dump_extras(extras)}
        seen.add(observation.session)
        to_describe.clear()
