"""Decides which project a checkout belongs to.

Clones that share a root commit are one project, forks included, until someone splits them.
"""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from branchmem.core.digests import digest
from branchmem.core.drafts import storable
from branchmem.core.errors import StoreError
from branchmem.core.machine import machine_id
from branchmem.git import origins
from branchmem.git.commits import list_commits
from branchmem.git.repository import Repository
from branchmem.store import evidence, projects
from branchmem.store.database import Database
from branchmem.store.projects import Clone, ProjectRef

_WITNESSES = 2_000  # commits of a shallow clone that are looked for among the anchors


def of_folder(database: Database, folder: Path) -> ProjectRef:
    """The project of a folder outside git."""
    key = _folder_key(folder)
    with database.reading() as connection:
        if found := projects.with_key(connection, key):
            return found
    with database.writing() as connection:
        projects.lock_all(connection)
        found = projects.with_key(connection, key) or projects.create(connection, _name_for(folder))
        projects.claim_key(connection, key, found.id)
        return found


def of_repository(database: Database, repository: Repository) -> ProjectRef:
    """The clone's project, with what is on record about the clone brought up to date."""
    machine = machine_id()
    clone_id = repository.clone_id(machine)
    with database.reading() as connection:
        known = on_record = projects.find_clone(connection, clone_id)
        project = known and projects.with_id(connection, known.project_id)
    if known and _is_another_clone(repository, known):
        known = None

    root = known.root if known else None
    if not root and not repository.is_shallow:
        root = origins.root_commit(repository)
    remote = origins.remote_address(repository, machine)
    path = storable(str(repository.clone_folder))
    clone = Clone(clone_id, known.project_id if known else 0, machine, path, root, remote)
    if project and clone == known:
        return project

    try:
        with database.writing() as connection:
            projects.lock_all(connection)
            if (latest := projects.find_clone(connection, clone_id)) != on_record:
                known = latest  # another process has just met it
            return _enroll(connection, repository, clone, known)
    except StoreError:
        # A reader that may not write still finds the project, and looks for it again next time.
        with database.reading() as connection:
            if found := _choose(connection, repository, clone, known).project:
                return found
        raise


def split(database: Database, repository: Repository, name: str) -> ProjectRef:
    """Put this clone, and new clones of the same remote, in the project `name` from now on."""
    of_repository(database, repository)
    with database.writing() as connection:
        project = projects.ensure(connection, name)
        clone = projects.find_clone(connection, repository.clone_id(machine_id()))
        assert clone is not None
        projects.save_clone(connection, clone._replace(project_id=project.id))
        if clone.remote:
            projects.release_key(connection, _key("split", clone.remote))
            projects.claim_key(connection, _key("split", clone.remote), project.id)
        return project


def _is_another_clone(repository: Repository, known: Clone) -> bool:
    """Without a birthmark, a new clone can have the id of one that was deleted."""
    if repository.has_birthmark or not known.root:
        return False
    return not list_commits(repository, [known.root], (), "--no-walk")


class _Choice(NamedTuple):
    project: ProjectRef | None
    # The one that it had as an empty repository, or a plain folder, before it got this history.
    outgrown: ProjectRef | None = None


def _choose(
    connection: Connection, repository: Repository, clone: Clone, known: Clone | None
) -> _Choice:
    relative = _relative(connection, repository, clone)
    if known:
        mine = projects.with_id(connection, known.project_id)
    else:
        mine = projects.with_key(connection, _folder_key(repository.clone_folder))
    if (
        mine
        and relative
        and mine.id != relative.id
        and not _is_established(connection, mine, known)
    ):
        return _Choice(relative, outgrown=mine)
    return _Choice(mine or relative)


def _enroll(
    connection: Connection, repository: Repository, clone: Clone, known: Clone | None
) -> ProjectRef:
    chosen, outgrown = _choose(connection, repository, clone, known)
    project = chosen or projects.create(connection, _name_for(repository.clone_folder))
    if outgrown:
        projects.merge(connection, outgrown.id, project.id)
    _record(connection, repository, clone._replace(project_id=project.id))
    return project


def _is_established(connection: Connection, project: ProjectRef, known: Clone | None) -> bool:
    rooted = project.id in projects.keys_of_kind(connection, "root").values()
    split_off = project.id in projects.keys_of_kind(connection, "split").values()
    return rooted or split_off or bool(known and known.root)


def _relative(connection: Connection, repository: Repository, clone: Clone) -> ProjectRef | None:
    """The project of the other clones of this repository."""
    if clone.remote and (found := projects.with_key(connection, _key("split", clone.remote))):
        return found
    if clone.root and (found := projects.with_key(connection, f"root:{clone.root}")):
        return found
    if not clone.root and not repository.is_shallow:
        return None
    return _relative_by_depth(connection, repository, clone)


def _relative_by_depth(
    connection: Connection, repository: Repository, clone: Clone
) -> ProjectRef | None:
    """Where one of two clones is shallow, their oldest commits differ."""
    depths = projects.keys_of_kind(connection, "shallow")
    if shared := list_commits(repository, depths, (), "--no-walk"):
        return projects.with_id(connection, depths[shared[0]])
    found = projects.with_key(connection, _key("remote", clone.remote)) if clone.remote else None
    if not repository.is_shallow:
        rooted = projects.keys_of_kind(connection, "root").values()
        return found if found and found.id not in rooted else None
    if found:
        return found
    witnesses = repository.git("rev-list", "--all", f"--max-count={_WITNESSES}").split()
    holder = evidence.project_anchored_at(connection, witnesses)
    return projects.with_id(connection, holder) if holder else None


def _record(connection: Connection, repository: Repository, clone: Clone) -> None:
    projects.save_clone(connection, clone)
    projects.release_key(connection, _folder_key(repository.clone_folder))
    # A shallow clone made straight from this folder has the folder as its remote.
    addresses = [clone.remote, origins.local_address(repository.clone_folder, clone.machine)]
    for address in filter(None, addresses):
        key = _key("remote", address.removesuffix(".git"))
        projects.release_key(connection, key)
        projects.claim_key(connection, key, clone.project_id)
    if clone.root:
        projects.claim_key(connection, f"root:{clone.root}", clone.project_id)
    elif oldest := origins.root_commit(repository):
        projects.claim_key(connection, f"shallow:{oldest}", clone.project_id)


def _folder_key(folder: Path) -> str:
    return _key("folder", origins.local_address(folder, machine_id()))


def _key(kind: str, value: str) -> str:
    return f"{kind}:{digest(value)}"


def _name_for(folder: Path) -> str:
    return storable(folder.name).removesuffix(".git").strip() or "project"
