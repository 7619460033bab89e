"""Finds the checkout that a read is for, by its project, folder or revision."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from branchmem.checkout import Checkout
from branchmem.core.errors import GitError, InputError
from branchmem.core.machine import machine_id
from branchmem.git.head import head_at
from branchmem.store import projects, read

# Stands for the folder of a project that has none on this machine.
NO_FOLDER = os.path.abspath("/branchmem-no-folder")

_CHECKOUTS_KEPT = 32


class Checkouts:
    """Keeps recent checkouts, so that their verdicts stay warm. Safe to share between threads."""

    def __init__(self, home: Checkout) -> None:
        self.home = home
        self._at = lru_cache(_CHECKOUTS_KEPT)(self._open)

    def checkout(
        self, project: str | None = None, cwd: str | None = None, revision: str | None = None
    ) -> Checkout:
        """What an agent would see there. With no clone on this machine, nothing is filtered."""
        if cwd and not (os.path.isabs(cwd) and os.path.isdir(cwd)):
            raise InputError("cwd must be the absolute path of a folder on this machine")
        if cwd:
            found = self._at(Path(cwd), project, None)
        else:
            found = self._of_project(project) if project else self.home
        return self.on(found, revision) if revision else found

    def named(self, here: Checkout, name: str) -> Checkout:
        """`here` as the project `name` or, from another project's repository, its own clone."""
        own = here.repository and next(self._stored_clones(name), None)
        if own and here.view().project.name != name:
            return own
        return self._at(here.cwd, name, None)

    def on(self, checkout: Checkout, revision: str) -> Checkout:
        """The same clone at a revision: in the worktree that has it checked out, if one does."""
        repository, project = checkout.repository, checkout.project_name
        if repository is None:
            raise InputError(f"there is no clone here to find {revision!r} in; read from one")
        for top in repository.top, *(other.top for other in repository.worktrees()):
            if top and (top / ".git").exists() and head_at(str(top))[0] == revision:
                return self._at(top, project, None)
        return self._at(checkout.cwd, project, revision)

    def clones(self, name: str) -> list[Checkout]:
        """A project's clones on this machine: the home one, then the most recently used."""
        found = {each.clone_id: each for each in self._stored_clones(name)}
        if self._is_home(name):
            found.pop(self.home.clone_id, None)
            return [self.home, *found.values()]
        return list(found.values())

    def _of_project(self, name: str) -> Checkout:
        if self._is_home(name):
            return self.home
        with self.home.database.reading() as connection:
            projects.require(connection, name)
        return next(self._stored_clones(name), None) or self._at(Path(NO_FOLDER), name, None)

    def _is_home(self, name: str) -> bool:
        home = self.home
        # A repository here that is broken or gone is no reason to refuse another.
        with suppress(GitError, InputError):
            return bool(home.repository) and (home.project_name or home.view().project.name) == name
        return False

    def _stored_clones(self, name: str) -> Iterator[Checkout]:
        """The clones that the store knows and that are still there, most recently used first."""
        with self.home.database.reading() as connection:
            project = projects.named(connection, name)
            stored = read.clone_paths(connection, project.id, machine_id()) if project else {}
        paths = {path for path in stored.values() if os.path.isdir(path)}
        for path in sorted(paths, key=_last_used, reverse=True):
            found = self._at(Path(path), name, None)
            # The folder may since have been given to another repository.
            if found.repository and found.clone_id in stored:
                yield found

    def _open(self, cwd: Path, project: str | None, revision: str | None) -> Checkout:
        home = self.home
        return Checkout(home.database, cwd, project, revision=revision, progress=home.progress)


def _last_used(clone: str) -> float:
    """When git last wrote to a clone. Nearly every such command makes a lock file in `.git`."""
    git_dir = os.path.join(clone, ".git")
    return os.path.getmtime(git_dir if os.path.exists(git_dir) else clone)
