"""Keeps a view when only working files have changed, and no edit has come or gone by that.

An agent changes such files at every step, and this takes no longer as the store grows.
"""

from __future__ import annotations

import time
from dataclasses import replace

from branchmem.git.repository import is_settled
from branchmem.store import evidence
from branchmem.store.database import Database
from branchmem.visibility.anchors.resolve import resolve
from branchmem.visibility.cache import CacheFile
from branchmem.visibility.history import History
from branchmem.visibility.reflogs import Reflogs
from branchmem.visibility.view import Target, View


def rechecked(database: Database, target: Target, view: View) -> View | None:
    """`view` with the files' new stamps, or None if it takes a survey to tell."""
    started = time.time_ns()
    saved = CacheFile("survey", *target.key(database.name, view.project)).load()
    if not (saved and view.facts):
        return None
    with database.reading() as connection:
        anchors = evidence.of_project(connection, view.project.id, uncommitted=True)
    edits = [anchor for anchor in anchors if anchor.origin and anchor.origin.edits]
    history = History(Reflogs.read(target.repository, saved["reflogs"]), saved["history"])
    found = resolve(edits, (), set(saved["compared"]), target.clone, history)
    held = view.facts.pending_here & {anchor.id for anchor in edits}
    is_same = found.held == held and not (found.changed or found.links or history.diffs.has_failed)
    if is_same and all(is_settled(written, started) for written, _ in found.stamps.values()):
        return replace(view, stamps={**view.stamps, **found.stamps})
    return None
