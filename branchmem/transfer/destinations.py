"""Finds the project in this store that a project of another store is."""

from __future__ import annotations

from collections.abc import Iterable

from sqlalchemy import Connection

from branchmem.store import dumping, evidence, loading, projects
from branchmem.store.dumping import ProjectDump
from branchmem.store.projects import ProjectRef
from branchmem.store.waiting import MARK


def restore_project(connection: Connection, dump: ProjectDump, first_uid: str | None) -> ProjectRef:
    """The same repository's project, or a new one, with the keys and evidence of `dump` added."""
    waits = _has(dump.keys, MARK)
    if waits and first_uid and (holder := loading.holders(connection, [first_uid]).get(first_uid)):
        project, keys = projects.with_id(connection, holder), []  # it may have been attached since
    else:
        project, keys = _by_keys(connection, dump) or _by_name(connection, dump), list(dump.keys)
    project = (
        _take_name(connection, project, dump) if project else projects.create(connection, dump.name)
    )

    for key in keys:
        projects.claim_key(connection, key, project.id)
    for clone in dump.clones:
        if _has(keys, "split:") or not projects.find_clone(connection, clone.id):
            projects.save_clone(connection, clone._replace(project_id=project.id))
    evidence.add_links(connection, project.id, dump.links)
    evidence.add_steps(connection, project.id, dump.steps)
    projects.restamp(connection, project.id)
    return project


def _by_keys(connection: Connection, dump: ProjectDump) -> ProjectRef | None:
    # A project that was split off shares its other keys with the one that it left.
    proofs = [key for key in dump.keys if key.startswith("split:")]
    if proofs:
        return _owner(connection, proofs)
    if found := _owner(connection, (key for key in dump.keys if key.startswith("root:"))):
        return found
    found = _owner(connection, dump.keys)
    # A folder or an address can be reused by another repository; a root commit cannot.
    if found and _has(dump.keys, "root:") and _has(dumping.keys_of(connection, found.id), "root:"):
        return None
    return found


def _by_name(connection: Connection, dump: ProjectDump) -> ProjectRef | None:
    """Where both have keys and share none, they are two projects with one name."""
    found = projects.named(connection, dump.name)
    return None if found and dump.keys and dumping.keys_of(connection, found.id) else found


def _take_name(connection: Connection, project: ProjectRef, dump: ProjectDump) -> ProjectRef:
    """An empty project was named after its folder on first sight, and a chosen name is better."""
    if projects.named(connection, dump.name) or project not in dumping.empty_projects(connection):
        return project
    projects.rename(connection, project.id, dump.name)
    return project._replace(name=dump.name)


def _owner(connection: Connection, keys: Iterable[str]) -> ProjectRef | None:
    return next(filter(None, (projects.with_key(connection, key) for key in keys)), None)


def _has(keys: Iterable[str], kind: str) -> bool:
    return any(key.startswith(kind) for key in keys)
