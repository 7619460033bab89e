"""Decides which project a clone, a plain folder or an exported project belongs to.

A known clone keeps its project. A new one joins a project when they share their history and a
remote, or share their history and one of them has no remote. History alone is not enough: every
product that was made from one template has the same first commit.
"""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection

from branchmem.core.digests import digest
from branchmem.core.drafts import storable
from branchmem.core.errors import GitError, StoreError
from branchmem.core.machine import machine_id
from branchmem.git import origins
from branchmem.git.commits import present, read_commits
from branchmem.git.refs import read_refs
from branchmem.git.repository import Repository
from branchmem.store import evidence, projects
from branchmem.store.database import Database
from branchmem.store.projects import NO_PROJECT, Clone, ProjectRef

_RECENT_COMMITS = 2_000  # of a new clone, which are looked for among the anchors


def of_folder(database: Database, folder: Path, *, create: bool = True) -> ProjectRef:
    """The project of a folder outside git. Without `create`, its id may be NO_PROJECT."""
    key = _folder_key(folder)
    with database.reading() as connection:
        if found := projects.with_key(connection, key):
            return found
        if not create:
            return _not_created(connection, folder)
    with database.writing() as connection:
        projects.lock_all(connection)
        found = projects.with_key(connection, key) or projects.create(connection, _name_for(folder))
        projects.claim_key(connection, key, found.id)
        return found


def of_repository(database: Database, repository: Repository, *, create: bool = True) -> ProjectRef:
    """The project of a clone, whose record is brought up to date. `create` is as above."""
    with database.reading() as connection:
        clone = _describe(connection, repository, find_root=create)
        project = projects.with_id(connection, clone.project_id)
        if project and clone == projects.find_clone(connection, clone.id):
            return project
        project = projects.with_id(connection, _choose(connection, repository, clone)[0])
        if not project and not create:
            return _not_created(connection, repository.clone_folder)
    try:
        with database.writing() as connection:
            projects.lock_all(connection)
            return _enroll(connection, repository, clone)
    except StoreError:
        if project:  # a reader that may not write looks for it again next time
            return project
        raise


def split(database: Database, repository: Repository, name: str) -> None:
    """Put this clone, and new clones of its origin, in the project `name` from now on."""
    with database.writing() as connection:
        projects.lock_all(connection)
        project = projects.ensure(connection, name)
        clone = _describe(connection, repository, find_root=True)._replace(project_id=project.id)
        _record(connection, repository, clone)
        projects.release_key(connection, _split_key(clone))
        projects.claim_key(connection, _split_key(clone), project.id)


def merge_advice(database: Database, repository: Repository, own: ProjectRef) -> str | None:
    """What to run if an older project with this clone's history is the same product."""
    with database.reading() as connection:
        clone = projects.find_clone(connection, repository.clone_id(machine_id()))
        if own.id == NO_PROJECT:
            clone = _describe(connection, repository, find_root=False)
        if not (clone and clone.root) or projects.with_key(connection, _split_key(clone)):
            return None
        oldest = projects.oldest_with_root(connection, clone.root)
    if oldest is None or oldest.id == own.id:
        return None
    return (
        f"this repository shares its history with the project {oldest.name}, but no remote; if "
        f"they are one product, run `{_command('merge', own.name, oldest.name)}`, and if not, "
        f"`{_command('split', own.name)}`"
    )


def of_export(
    connection: Connection, clones: Sequence[Clone], keys: Sequence[str], others: Collection[int]
) -> int:
    """The id of the project that an exported one is, or NO_PROJECT.

    `others` came from the same file as separate projects, so a missing remote does not join them.
    """

    def owner(kinds: tuple[str, ...]) -> int:
        found = (projects.with_key(connection, key) for key in keys if key.startswith(kinds))
        return next((project.id for project in found if project), NO_PROJECT)

    # A project that was split off shares all else with the one that it left.
    if any(key.startswith("split:") for key in keys):
        return owner(("split:",))
    known = projects.clones_by_project(connection)
    ids = {clone.id for clone in clones}
    for project_id, theirs in known.items():
        if any(clone.id in ids for clone in theirs):
            return project_id
    related = [id_ for id_, theirs in known.items() if _roots(theirs) & _roots(clones)]
    joinable = [id_ for id_ in related if id_ not in others]
    found = _sharing_a_remote(known, clones, related) or _lacking_a_remote(known, clones, joinable)
    return found[0] if found else owner(("folder:", projects.WAITING))


def _describe(connection: Connection, repository: Repository, *, find_root: bool) -> Clone:
    """The clone as it is now, with the project that it is known in, or NO_PROJECT.

    Finding the root walks the whole history. Without `find_root` that is done only if it could
    lead to a project.
    """
    machine = machine_id()
    clone_id = repository.clone_id(machine)
    known = projects.find_clone(connection, clone_id)
    # Without a stable id, a new clone can have the id of one that was deleted.
    if known and known.root and not repository.created:
        known = known if present(repository, [known.root]) else None
    root = known and known.root
    if not (root or repository.is_shallow) and (
        known or find_root or present(repository, projects.roots(connection))
    ):
        root = origins.root_commit(repository)
    path = storable(str(repository.clone_folder))
    project_id = known.project_id if known else NO_PROJECT
    return Clone(clone_id, project_id, machine, path, root, *origins.remotes(repository))


def _choose(connection: Connection, repository: Repository, clone: Clone) -> tuple[int, int]:
    """The id of the clone's project, and of one to merge into it. Either may be NO_PROJECT.

    The second is the project that it had as a plain folder or an empty repository.
    """
    known = projects.clones_by_project(connection)
    as_folder = projects.with_key(connection, _folder_key(repository.clone_folder))
    own = clone.project_id or (as_folder.id if as_folder else NO_PROJECT)
    if _roots(known.pop(own, ())) or own in projects.keys_of_kind(connection, "split").values():
        return own, NO_PROJECT
    joined = _project_to_join(connection, repository, clone, known)
    return (joined, own) if joined else (own, NO_PROJECT)


def _project_to_join(
    connection: Connection, repository: Repository, clone: Clone, known: dict[int, list[Clone]]
) -> int:
    if split_off := projects.with_key(connection, _split_key(clone)):
        return split_off.id
    related = {id_ for id_, theirs in known.items() if clone.root in _roots(theirs)}
    # Where one of two clones is shallow, their oldest commits differ.
    shallow = projects.keys_of_kind(connection, "shallow")
    related.update(shallow[commit] for commit in present(repository, shallow))
    if repository.is_shallow:
        related.update(_by_anchors(connection, repository))
    if not related:
        related.update(_rewritten(connection, repository, _sharing_a_remote(known, [clone], known)))
    related &= known.keys()
    known |= {id_: list(map(_with_current_remotes, known[id_])) for id_ in related}

    found = _sharing_a_remote(known, [clone], related) or _lacking_a_remote(known, [clone], related)
    if len(found) > 1:
        found = [id_ for id_ in _by_anchors(connection, repository) if id_ in found] or found
    return found[0] if found else NO_PROJECT


def _sharing_a_remote(
    known: dict[int, list[Clone]], ours: Sequence[Clone], related: Collection[int]
) -> list[int]:
    """The ids of the projects with a remote in common, and with no other history than ours.

    Those with the same origin come alone, since a fork and its upstream may be two projects.
    """
    remotes, origin = _remotes(ours), {clone.origin for clone in ours} - {None}
    found = [
        id_
        for id_, theirs in known.items()
        if (id_ in related or not (_roots(ours) and _roots(theirs)))
        and (remotes & (_remotes(theirs) | _paths(theirs)) or _paths(ours) & _remotes(theirs))
    ]
    return [id_ for id_ in found if any(c.origin in origin for c in known[id_])] or found


def _lacking_a_remote(
    known: dict[int, list[Clone]], ours: Sequence[Clone], related: Collection[int]
) -> list[int]:
    """The ids of the related projects that no remote tells apart from ours."""
    return [id_ for id_ in sorted(related) if not (_remotes(ours) and _remotes(known[id_]))]


def _by_anchors(connection: Connection, repository: Repository) -> list[int]:
    """The ids of the projects with an anchor at a recent commit, newest commit first."""
    commits = repository.git("rev-list", "--all", f"--max-count={_RECENT_COMMITS}").split()
    return evidence.projects_anchored_at(connection, commits)


def _rewritten(connection: Connection, repository: Repository, ids: Sequence[int]) -> list[int]:
    """The ids among these whose commits this clone has copies of, as after a history filter."""
    if not ids:
        return []
    recent = read_commits(repository, read_refs(repository).tips(), (), f"-{_RECENT_COMMITS}")
    ours = {(commit.authored, commit.subject_hash) for commit in recent.values()}
    theirs = {id_: evidence.fingerprints_of(connection, id_) for id_ in ids}
    return [id_ for id_ in ids if any((f.authored, f.subject_hash) in ours for f in theirs[id_])]


def _with_current_remotes(clone: Clone) -> Clone:
    """A known clone's record, less out of date: it may have a new remote since we last ran."""
    with suppress(GitError, OSError):
        here = clone.machine == machine_id() and Path(clone.path).is_dir()
        repository = Repository.locate(clone.path) if here else None
        if repository and repository.clone_id(clone.machine) == clone.id:
            remote, others = origins.remotes(repository)
            return clone._replace(remote=remote, other_remotes=others)
    return clone


def _enroll(connection: Connection, repository: Repository, clone: Clone) -> ProjectRef:
    latest = projects.find_clone(connection, clone.id)
    if not (clone.root or repository.is_shallow) or (latest and not clone.project_id):
        # Another process may have just met it.
        clone = _describe(connection, repository, find_root=True)
    chosen, outgrown = _choose(connection, repository, clone)
    project = projects.with_id(connection, chosen)
    project = project or projects.create(connection, _name_for(repository.clone_folder))
    if outgrown:
        projects.merge(connection, outgrown, project.id)
    _record(connection, repository, clone._replace(project_id=project.id))
    return project


def _record(connection: Connection, repository: Repository, clone: Clone) -> None:
    projects.save_clone(connection, clone)
    projects.release_key(connection, _folder_key(repository.clone_folder))
    if not clone.root and (oldest := origins.root_commit(repository)):
        projects.claim_key(connection, f"shallow:{oldest}", clone.project_id)


def _not_created(connection: Connection, folder: Path) -> ProjectRef:
    return ProjectRef(NO_PROJECT, projects.free_name(connection, _name_for(folder)), "")


def _roots(clones: Iterable[Clone]) -> set[str]:
    return {clone.root for clone in clones if clone.root}


def _remotes(clones: Iterable[Clone]) -> set[str]:
    return {address for c in clones for address in (c.origin, *c.other_remotes) if address}


def _paths(clones: Iterable[Clone]) -> set[str]:
    return {origins.address_of(Path(clone.path).as_posix()) for clone in clones}


def _split_key(clone: Clone) -> str:
    return f"split:{digest(clone.remote or clone.id)}"


def _folder_key(folder: Path) -> str:
    return f"folder:{digest(f'{machine_id()}/{folder.resolve().as_posix()}')}"


def _name_for(folder: Path) -> str:
    return storable(folder.name).removesuffix(".git").strip() or "project"


def _command(*words: str) -> str:
    return shlex.join(["branchmem", "projects", *words])
