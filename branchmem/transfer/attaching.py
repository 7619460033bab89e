"""Merges waiting projects into a checkout's, and keeps them out of its way where proof lacks."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import Connection

from branchmem.core.digests import digest
from branchmem.store import dumping, projects, waiting
from branchmem.store.projects import ProjectRef
from branchmem.store.waiting import MARK, Waiting
from branchmem.transfer.witnesses import belongs_here
from branchmem.visibility.cache import CacheFile
from branchmem.visibility.checkout import Checkout


def attach(checkout: Checkout, candidates: Sequence[Waiting]) -> None:
    """Some projects wait for ever, so git is asked again only after a ref has moved."""
    repository = checkout.repository
    folders = _folders(checkout)
    if repository is None:
        _attach(checkout, [c for c in candidates if c.folder in folders], folders)
        return
    signature = repository.signature()
    asked = {"asked": digest(signature.digest, candidates, sorted(folders))}
    cache = CacheFile("waiting", checkout.database.name, repository.git_dir)
    if cache.load() != asked:
        _attach(checkout, candidates, folders)
        if signature.settled:
            cache.save(asked)


def _attach(checkout: Checkout, candidates: Sequence[Waiting], folders: dict[str, Path]) -> None:
    with checkout.database.reading() as connection:
        placed = [c for c in candidates if not still_waits(connection, c)]
        open_ = [c for c in candidates if c not in placed]
        proven = belongs_here(connection, checkout.repository, folders, open_)
    name = next(iter(folders))
    in_the_way = [c for c in open_ if c.project.name == name]
    if not (placed or proven or in_the_way):
        return

    own_id = checkout.project().id
    with checkout.database.writing() as connection:
        projects.lock_all(connection)
        unchanged = waiting.marked(connection)  # another process may have been quicker
        for candidate in [*placed, *proven]:
            if candidate in unchanged:
                projects.release_key(connection, candidate.mark)
                if candidate in proven and projects.with_id(connection, candidate.project.id):
                    projects.merge(connection, candidate.project.id, own_id)
        if any(candidate in unchanged for candidate in in_the_way):
            _hand_over_name(connection, name, own_id)


def still_waits(connection: Connection, candidate: Waiting) -> bool:
    """A mark follows its project through a merge or a rename, which is a person's decision."""
    keys = dumping.keys_of(connection, candidate.project.id)
    only_marks = all(key.startswith(MARK) for key in keys)
    return only_marks and candidate.project.name.startswith(candidate.folder)


def _hand_over_name(connection: Connection, name: str, own_id: int) -> None:
    """The checkout's project was numbered because the waiting one came first."""
    own = projects.with_id(connection, own_id)
    if own and re.fullmatch(rf"{re.escape(name)}-\d+", own.name):
        if holder := projects.named(connection, name):
            projects.rename(connection, holder.id, free_name(connection, name))
        projects.rename(connection, own_id, name)


def free_name(connection: Connection, folder: str) -> str:
    """What to call a waiting project: its folder name, unless another project has that."""
    name, number = folder, 0
    while projects.named(connection, name):
        number += 1
        name = f"{folder}@claude-mem{f'-{number}' if number > 1 else ''}"
    return name


def merge_advice(checkout: Checkout, candidates: Sequence[Waiting]) -> list[str]:
    names = {*_folders(checkout), checkout.project_name}
    with checkout.database.reading() as connection:
        namesakes = [c for c in candidates if c.folder in names and still_waits(connection, c)]
    if not namesakes:
        return []
    own = checkout.project()
    return [_advice(c, own) for c in namesakes if c.project.id != own.id]


def _advice(candidate: Waiting, own: ProjectRef) -> str:
    command = shlex.join(["branchmem", "projects", "merge", candidate.project.name, own.name])
    return (
        f"claude-mem had a project called {candidate.folder}, which is not attached to this "
        f"checkout; if it is the same, run `{command}`"
    )


def _folders(checkout: Checkout) -> dict[str, Path]:
    """The folders that the checkout is known by: the clone's first, then its worktrees'."""
    repository = checkout.repository
    if repository is None:
        return {checkout.cwd.name: checkout.cwd}
    return {tree.top.name.removesuffix(".git"): tree.top for tree in repository.worktrees()}
