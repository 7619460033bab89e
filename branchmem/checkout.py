"""A folder, its repository and its project: what every read and write starts from."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from branchmem.api import by_ancestry
from branchmem.core import settings
from branchmem.core.errors import BranchmemError, InputError, NotFoundError
from branchmem.core.machine import machine_id
from branchmem.core.paths import relative_paths
from branchmem.core.records import COMMIT_ID, Draft, Filters, Verdict
from branchmem.git import worktree
from branchmem.git.ancestry import resolve_commit
from branchmem.git.repository import Repository
from branchmem.store import projects, read
from branchmem.store.database import Database
from branchmem.store.projects import ProjectRef
from branchmem.store.read import Stored
from branchmem.store.selection import Selection
from branchmem.visibility.cache import CacheFile
from branchmem.visibility.rule import verdict_on
from branchmem.visibility.view import Progress, View

_NO_PROJECT = 0


class Checkout:
    """Follows HEAD for as long as it lives. Safe to share between threads."""

    def __init__(
        self,
        database: Database,
        cwd: str | os.PathLike[str] = ".",
        project: str | None = None,
        *,
        revision: str | None = None,
        patience: float | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.database = database
        try:
            self.cwd = Path(cwd).resolve()
        except (OSError, ValueError) as error:
            raise InputError(f"cannot use the folder {cwd}: {error}; change to another") from error
        self.project_name = project or settings.setting("PROJECT")
        self._revision = revision
        self._patience = patience
        self._progress = progress or (lambda _message: None)
        self._repository: Repository | None = None
        self._view: View | None = None
        self._identified: object = None
        self._refreshing: threading.Thread | None = None

    @property
    def repository(self) -> Repository | None:
        """None outside git."""
        if self._repository is None or not self._repository.git_dir.exists():
            if not self.project_name and not self.cwd.is_dir():
                raise InputError(f"{self.cwd} is not a folder; name one, or name a project")
            self._repository = Repository.locate(self.cwd) if self.cwd.is_dir() else None
        return self._repository

    @cached_property
    def machine(self) -> str:
        return machine_id()

    @property
    def clone_id(self) -> str:
        """Empty outside git."""
        return self.repository.clone_id(self.machine) if self.repository else ""

    @cached_property
    def author(self) -> str | None:
        return worktree.author(self.repository) if self.repository else None

    def project(self) -> ProjectRef:
        """The project to write to, which is created if need be."""
        project = self._find_project(self.repository)
        if project.id != _NO_PROJECT:
            return project
        with self.database.writing() as connection:
            return projects.ensure(connection, project.name)

    def _find_project(self, repository: Repository | None, *, check: bool = False) -> ProjectRef:
        with self.database.reading() as connection:
            if name := self.project_name:
                return projects.named(connection, name) or ProjectRef(_NO_PROJECT, name, "")
            known = repository and projects.of_clone(connection, self.clone_id)
        if repository and known and not check and (self._view or repository.has_birthmark):
            return known

        from branchmem.projects import identity

        if repository:
            return identity.of_repository(self.database, repository)
        return identity.of_folder(self.database, self.cwd)

    def view(self, *, patient: bool = False) -> View:
        """The verdicts as they stand. While no ref moves and nothing is learned, git is not run."""
        repository = self.repository
        project = self._find_project(repository)
        if repository is None or project.id == _NO_PROJECT:
            return View(project)

        signature = repository.signature()
        if self._view and self._view.holds_for(project, signature):
            return self._view
        if view := View.from_cache(self._cache(repository, project).load(), project, signature):
            self._view = view
            return view
        if patient or self._patience is None:
            return self._refresh(repository)
        return self._refresh_within(self._patience, repository, project)

    def _cache(self, repository: Repository, project: ProjectRef) -> CacheFile:
        return CacheFile("view", self.database.name, project.id, repository.git_dir, self._revision)

    def _refresh(self, repository: Repository) -> View:
        from branchmem.visibility.refresh import refresh

        # The remote may have changed, or the first commit have come.
        marks = (repository.config_mark(), repository.history_depth())
        had_commit = self._view and self._view.standpoint and self._view.standpoint.head
        project = self._find_project(repository, check=marks != self._identified or not had_commit)
        self._identified = marks
        clone = self.clone_id
        view = refresh(
            self.database, repository, clone, project, self._revision, self._progress, self._view
        )
        if view.digest:
            self._cache(repository, project).save(view.to_cache())
        self._view = view
        return view

    def _refresh_within(self, seconds: float, repository: Repository, project: ProjectRef) -> View:
        from branchmem.visibility.refresh import glance

        outcome: list[View] = []

        def work() -> None:
            with suppress(BranchmemError):
                outcome.append(self._refresh(repository))

        if not (self._refreshing and self._refreshing.is_alive()):
            self._refreshing = threading.Thread(target=work, daemon=True)
            self._refreshing.start()
            self._refreshing.join(seconds)
        if outcome:
            return outcome[0]
        return glance(self.database, repository, self.clone_id, project)

    @property
    def checking(self) -> bool:
        """Whether a read gave up waiting for git, and showed only what was proven."""
        return bool(self._refreshing and self._refreshing.is_alive())

    def selection(self, filters: Filters, view: View) -> Selection:
        """What a query may return: the project's visible observations that pass `filters`."""
        if not filters.ancestry_only:
            return Selection(view.project.id, filters, mask=view.mask)
        with self.database.reading() as connection:
            return by_ancestry(connection, view.project, self.cwd, filters)

    def find(self, ids: Iterable[int], view: View) -> list[Stored]:
        """This project's observations with these ids, visible or not. An unknown id is an error."""
        ids = list(ids)
        with self.database.reading() as connection:
            found = read.by_ids(connection, ids)
        for missing in sorted(set(ids) - {stored.observation.id for stored in found}):
            raise NotFoundError(
                f"there is no observation {missing}; `branchmem list --all` shows the ids"
            )
        for observation, *_ in found:
            if observation.project != view.project.name:
                raise NotFoundError(
                    f"observation {observation.id} is in the project {observation.project!r}; "
                    "name that with --project"
                )
        return found

    def verdicts(self, found: Sequence[Stored], view: View, *, filtered: bool) -> list[Verdict]:
        """The verdict on each. Those that were `filtered` are known not to be superseded."""
        verdicts = {s.observation.id: verdict_on(s, view.standpoint) for s in found}
        if not filtered:
            with self.database.reading() as connection:
                successors = read.successors(connection, verdicts)
            for successor in successors:
                old, new = successor.observation.supersedes or 0, successor.observation.id
                if verdicts[old].visible and verdict_on(successor, view.standpoint).visible:
                    reason = f"observation {new} supersedes it here"
                    verdicts[old] = replace(verdicts[old], visible=False, reason=reason)
        return [verdicts[stored.observation.id] for stored in found]

    def commit_id(self, revision: str) -> str:
        """The commit that `revision` names. A full id need not be in this clone."""
        if self.repository and (found := resolve_commit(self.cwd, revision)):
            return found
        if COMMIT_ID.fullmatch(revision.lower()):
            return revision.lower()
        raise InputError(
            f"{revision!r} names no commit here; give a branch, a tag or a full commit id"
        )

    def relative(self, paths: Iterable[str]) -> list[str]:
        """Paths as the store has them: from the top of the checkout."""
        return relative_paths(paths, self.cwd, self.repository.top if self.repository else None)

    def record(self, drafts: Iterable[Draft]) -> list[int]:
        """Store drafts in one transaction, then learn about their commits while git has them."""
        from branchmem.store.write import write_observations

        project = self.project()
        with self.database.writing() as connection:
            ids = write_observations(connection, project.id, drafts).ids
        # They are safe now. If git fails, the next read says so and tries again.
        with suppress(BranchmemError):
            self.view()
        return ids
