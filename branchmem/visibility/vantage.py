"""Finds the checkout that answers for a project or a branch, for a process that serves many."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from branchmem.checkout import Checkout
from branchmem.core.errors import GitError, InputError
from branchmem.core.machine import machine_id
from branchmem.git.glance import glance_at_head
from branchmem.store import projects
from branchmem.store.read import clone_paths

# Stands for the folder of a project that has none on this machine.
NO_FOLDER = os.path.abspath("/branchmem-no-folder")

_KEPT = 32


class Vantages:
    """Keeps recent checkouts, so that their verdicts stay warm. Safe to share between threads."""

    def __init__(self, home: Checkout) -> None:
        self.home = home
        self._at = lru_cache(_KEPT)(self._open)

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

    def on(self, checkout: Checkout, revision: str) -> Checkout:
        """The same clone at a revision: in the worktree that has it checked out, if one does."""
        repository, project = checkout.repository, checkout.project_name
        if repository is None:
            raise InputError("there is no clone here to find `revision` in; name one as `cwd`")
        for top in repository.top, *(worktree.top for worktree in repository.worktrees()):
            if top and (top / ".git").exists() and glance_at_head(str(top))[0] == revision:
                return self._at(top, project, None)
        return self._at(checkout.cwd, project, revision)

    def _of_project(self, name: str) -> Checkout:
        machine, home = machine_id(), self.home
        # A fault in the repository here is no reason to refuse another project.
        with suppress(GitError):
            if home.repository and (home.project_name or home.view().project.name) == name:
                return home
        with home.database.reading() as connection:
            project = projects.require(connection, name)
            paths = clone_paths(connection, project.id, machine)
            for path in filter(os.path.isdir, paths):
                # The folder may since have been given to another repository.
                found = self._at(Path(path), project.name, None)
                clone = found.repository and found.repository.clone_id(machine)
                if (
                    clone
                    and (owner := projects.of_clone(connection, clone))
                    and owner.id == project.id
                ):
                    return found
        return self._at(Path(NO_FOLDER), project.name, None)

    def _open(self, cwd: Path, project: str | None, revision: str | None) -> Checkout:
        return Checkout(self.home.database, cwd, project, revision=revision)
