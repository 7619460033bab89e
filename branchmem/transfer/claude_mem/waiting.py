"""Attaches imported projects, known by a folder name alone, to the checkouts that they are of."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from sqlalchemy import Connection

from branchmem.checkout import Checkout
from branchmem.core.digests import digest
from branchmem.core.errors import BranchmemError
from branchmem.core.paths import is_inside
from branchmem.core.records import COMMIT_ID
from branchmem.git.commits import present
from branchmem.git.repository import Repository
from branchmem.store import projects
from branchmem.store.projects import WAITING, Waiting
from branchmem.visibility.cache import CacheFile

_SAMPLE = 1_000  # of the newest commits, and of the newest paths
# Unrelated projects have these too.
_COMMONPLACE = re.compile(
    r"\..*|.*\.(lock|toml|mod|sum)|.*(config|-lock|compose)\..*|(make|docker|gem)file"
    r"|(readme|licen[cs]e|changelog|contributing|claude|agents|gemini|todo)(\..*)?"
    r"|(package|requirements|setup|pom|build|index|main|__init__|conftest)\..*",
    re.IGNORECASE,
)


def adopt_waiting(checkout: Checkout) -> None:
    """Costs one query when nothing waits. A failure is left for the read that follows to report."""
    if checkout.project_name:
        return  # the project in use is then not this folder's
    with suppress(BranchmemError):
        with checkout.database.reading() as connection:
            if not (candidates := projects.waiting(connection)):
                return
        folders = _folders(checkout)
        if (repository := checkout.repository) is None:
            _attach(checkout, [c for c in candidates if c.folder in folders], folders)
            return
        # Some projects wait for ever, so git is asked again only after a ref has moved.
        signature = repository.signature()
        asked = digest(signature.digest, candidates, sorted(folders))
        cache = CacheFile("waiting", checkout.database.name, repository.git_dir)
        if cache.load() != asked:
            _attach(checkout, candidates, folders)
            if signature.settled:
                cache.save(asked)


def hints(checkout: Checkout) -> list[str]:
    """What to run for each waiting project that shares a name with this checkout, and no more."""
    with checkout.database.reading() as connection:
        candidates = [c for c in projects.waiting(connection) if still_waits(connection, c)]
    names = {*_folders(checkout), checkout.project_name} if candidates else ()
    return [
        f"claude-mem had a project called {folder}, which is not attached to this checkout; if it "
        f"is the same, run `branchmem projects merge {shlex.join([project.name, own.name])}`"
        for folder, project in candidates
        if folder in names and (own := checkout.view().project).id != project.id
    ]


def still_waits(connection: Connection, candidate: Waiting) -> bool:
    """False once a person has merged or renamed it, which its key outlives."""
    is_attached = projects.has_checkout(connection, candidate.project.id, but=WAITING)
    return not is_attached and candidate.project.name.startswith(candidate.folder)


def free_name(connection: Connection, folder: str) -> str:
    """What to call a waiting project: its folder name, unless another project has that."""
    name, number = folder, 0
    while projects.named(connection, name):
        number += 1
        name = f"{folder}@claude-mem{f'-{number}' if number > 1 else ''}"
    return name


def _attach(checkout: Checkout, candidates: Sequence[Waiting], folders: dict[str, Path]) -> None:
    with checkout.database.reading() as connection:
        attached = [c for c in candidates if not still_waits(connection, c)]
        open_ = [c for c in candidates if c not in attached]
        proven = _proven(connection, checkout.repository, folders, open_)
    name = next(iter(folders))
    in_the_way = [c for c in open_ if c.project.name == name]
    if not (attached or proven or in_the_way):
        return

    # Only observations that are moved into it are a reason to create the checkout's project.
    own_id = (checkout.project() if proven else checkout.view().project).id
    with checkout.database.writing() as connection:
        projects.lock_all(connection)
        unchanged = projects.waiting(connection)  # another process may have been quicker
        for candidate in [*attached, *proven]:
            if candidate in unchanged:
                projects.release_key(connection, candidate.key)
                if candidate in proven and projects.with_id(connection, candidate.project.id):
                    projects.merge(connection, candidate.project.id, own_id)
        if any(candidate in unchanged for candidate in in_the_way):
            _hand_over_name(connection, name, own_id)


def _proven(
    connection: Connection,
    repository: Repository | None,
    folders: Mapping[str, Path],
    candidates: Sequence[Waiting],
) -> list[Waiting]:
    """The candidates with a commit here, or with this folder's name and a file here."""
    commits = {c: projects.newest_commits(connection, c.project.id, _SAMPLE) for c in candidates}
    asked = {sha for shas in commits.values() for sha in shas if COMMIT_ID.fullmatch(sha)}
    here = present(repository, asked) if repository else set()

    def has_files(candidate: Waiting) -> bool:
        top = folders[candidate.folder]
        paths = list(
            filter(_is_telling, projects.newest_paths(connection, candidate.project.id, _SAMPLE))
        )
        found = sum(os.path.isfile(top / path) for path in paths)
        # That it records commits, and none is here, speaks against it.
        return found > (len(paths) // 2 if commits[candidate] else 0)

    return [
        candidate
        for candidate in candidates
        if here.intersection(commits[candidate])
        or (candidate.folder in folders and has_files(candidate))
    ]


def _is_telling(path: str) -> bool:
    parts = PurePosixPath(path).parts
    if not parts or not is_inside(path) or parts[0].startswith("."):
        return False
    return not _COMMONPLACE.fullmatch(parts[-1])


def _hand_over_name(connection: Connection, name: str, own_id: int) -> None:
    """Give the checkout's project, which may be yet to come, the name that a waiting one took."""
    own = projects.with_id(connection, own_id)
    if not own or re.fullmatch(rf"{re.escape(name)}-\d+", own.name):
        if holder := projects.named(connection, name):
            projects.rename(connection, holder.id, free_name(connection, name))
        projects.rename(connection, own_id, name)


def _folders(checkout: Checkout) -> dict[str, Path]:
    """The folders that the checkout is known by: the clone's first, then its worktrees'."""
    repository = checkout.repository
    if repository is None:
        return {checkout.cwd.name: checkout.cwd}
    return {tree.top.name.removesuffix(".git"): tree.top for tree in repository.worktrees()}
