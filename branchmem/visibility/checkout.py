"""A folder, its repository and its project: what every read and write starts from."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timezone
from functools import cached_property
from pathlib import Path

from branchmem.core import settings
from branchmem.core.anchors import Anchor, Origin, State
from branchmem.core.digests import digest
from branchmem.core.edits import Edit
from branchmem.core.errors import BranchmemError, InputError, NotFoundError
from branchmem.core.machine import machine_id
from branchmem.core.records import COMMIT_ID, Draft, Filters, Verdict
from branchmem.git import worktree
from branchmem.git.ancestry import resolve_commit
from branchmem.git.head import NOWHERE, BranchInfo, read_head
from branchmem.git.refs import read_refs
from branchmem.git.repository import Repository
from branchmem.store import projects, reading
from branchmem.store.database import Database
from branchmem.store.projects import ProjectRef
from branchmem.store.reading import Stored
from branchmem.store.selection import Selection
from branchmem.visibility.cache import CacheFile
from branchmem.visibility.plain import by_ancestry
from branchmem.visibility.reasons import verdict_on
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
    def _machine(self) -> str:
        return machine_id()

    @cached_property
    def author(self) -> str | None:
        return worktree.author(self.repository) if self.repository else None

    def project(self) -> ProjectRef:
        """The project to write to, which is created if need be."""
        project = self._find_project(self.repository)
        if project.id != _NO_PROJECT:
            return project
        with self.database.writing() as session:
            return projects.ensure(session, project.name)

    def _find_project(self, repository: Repository | None, *, check: bool = False) -> ProjectRef:
        with self.database.reading() as session:
            if name := self.project_name:
                return projects.named(session, name) or ProjectRef(_NO_PROJECT, name, "")
            known = repository and projects.of_clone(session, repository.clone_id(self._machine))
        if repository and known and not check and (self._view or repository.has_birthmark):
            return known

        from branchmem.visibility import identity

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
        saved = self._cache(repository, project).load()
        if saved and (view := View.from_cache(saved)).holds_for(project, signature):
            self._view = view
            return view
        if patient or self._patience is None:
            return self._refresh(repository)
        return self._refresh_within(self._patience, repository, project)

    def _cache(self, repository: Repository, project: ProjectRef) -> CacheFile:
        return CacheFile("view", self.database.name, project.id, repository.git_dir, self._revision)

    def _refresh(self, repository: Repository) -> View:
        from branchmem.visibility.refresh import refresh

        project = self._find_project(repository, check=True)
        clone = repository.clone_id(self._machine)
        view = refresh(self.database, repository, clone, project, self._revision, self._progress)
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
        return glance(self.database, repository, repository.clone_id(self._machine), project)

    @property
    def checking(self) -> bool:
        """Whether a read gave up waiting for git, and showed only what was proven."""
        return bool(self._refreshing and self._refreshing.is_alive())

    def selection(self, filters: Filters, view: View) -> Selection:
        """What a query may return: the project's visible observations that pass `filters`."""
        if not filters.ancestry_only:
            return Selection(view.project.id, filters, mask=view.mask)
        with self.database.reading() as session:
            return by_ancestry(session, view.project, self.cwd, filters)

    def find(self, ids: Iterable[int], view: View) -> list[Stored]:
        """This project's observations with these ids, visible or not. An unknown id is an error."""
        ids = list(ids)
        with self.database.reading() as session:
            found = reading.by_ids(session, ids)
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
            with self.database.reading() as session:
                successors = reading.successors(session, verdicts)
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
        from branchmem.visibility.placing import relative_paths

        return relative_paths(paths, self.cwd, self.repository.top if self.repository else None)

    def place_here(self, draft: Draft) -> Draft:
        """`draft`, made at HEAD just now, with its branch, commit and anchor."""
        head = (read_head(self.cwd) if self.repository else None) or NOWHERE
        return self._place(replace(draft, branch=head.branch, commit_sha=head.commit_sha), None)

    def place(
        self, draft: Draft, edits: Mapping[str, Edit] | None = None, git_failed: bool = False
    ) -> Draft:
        """`draft`, captured earlier at its own branch, commit and time, with its anchor."""
        placed = self._place(draft, edits or {})
        if git_failed and (repository := self.repository):
            origin = Origin(repository.clone_id(self._machine), repository.worktree_id)
            return replace(placed, anchor=Anchor(State.UNPLACED, None, origin))
        return placed

    def place_at(self, draft: Draft, revision: str | None) -> Draft:
        """`draft` anchored at a commit that the caller chose or, with None, everywhere."""
        if revision is None:
            return self._sign(draft)
        commit = self.commit_id(revision)
        branch = None
        if self.repository:
            head = read_head(self.cwd) or NOWHERE
            if read_refs(self.repository).local.get(revision) == commit:
                branch = revision
            elif head.commit_sha == commit:
                branch = head.branch
        signed = self._sign(replace(draft, branch=branch, commit_sha=commit))
        # The same words about two commits are two observations.
        return replace(signed, checkout=digest(signed.checkout, commit))

    def _sign(self, draft: Draft) -> Draft:
        """`draft` with its author and checkout, and with paths as the store has them."""
        folder = self.repository.git_dir if self.repository else self.cwd
        return replace(
            draft,
            files_read=self.relative(draft.files_read),
            files_modified=self.relative(draft.files_modified),
            author=draft.author or self.author,
            checkout=digest(self._machine, folder),
            created_at=draft.created_at or datetime.now(timezone.utc),
        )

    def _place(self, draft: Draft, captured: Mapping[str, Edit] | None) -> Draft:
        from branchmem.visibility.placing import anchor_for, is_inside

        draft, repository = self._sign(draft), self.repository
        if repository is None or not COMMIT_ID.fullmatch(draft.commit_sha or ""):
            return draft
        if captured is None:
            inside = list(filter(is_inside, draft.files_modified))
            edits = worktree.uncommitted_edits(repository, inside)
        else:
            edits = {path: edit for raw, edit in captured.items() for path in self.relative([raw])}
            kept = set(filter(is_inside, edits))
            edits = {path: edits[path] for path in kept - worktree.ignored(repository, kept)}
        assert draft.created_at is not None
        anchor = anchor_for(
            repository,
            repository.clone_id(self._machine),
            BranchInfo(draft.branch, draft.commit_sha),
            edits,
            draft.author,
            moment=draft.created_at,
            live=captured is None,
        )
        return replace(draft, anchor=anchor)

    def record(self, drafts: Iterable[Draft]) -> list[int]:
        """Store drafts in one transaction, then learn about their commits while git has them."""
        from branchmem.store.writing import write_observations

        project = self.project()
        with self.database.writing() as session:
            ids = write_observations(session, project.id, drafts).ids
        # They are safe now. If git fails, the next read says so and tries again.
        with suppress(BranchmemError):
            self.view()
        return ids
