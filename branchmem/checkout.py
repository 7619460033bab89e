"""A folder, its repository and its project: what every read and write starts from."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timezone
from functools import cached_property
from pathlib import Path

from branchmem.api import by_ancestry
from branchmem.core import settings
from branchmem.core.anchors import Anchor, Origin, State
from branchmem.core.digests import digest
from branchmem.core.edits import Edit
from branchmem.core.errors import InputError, NotFoundError
from branchmem.core.machine import machine_id
from branchmem.core.paths import relative_paths
from branchmem.core.records import COMMIT_ID, Draft, Filters, Verdict
from branchmem.git import worktree
from branchmem.git.ancestry import resolve_commit
from branchmem.git.head import head_at
from branchmem.git.refs import read_refs
from branchmem.git.repository import Repository
from branchmem.git.runner import QUICK
from branchmem.stale.marks import Marks
from branchmem.store import projects, read
from branchmem.store.database import Database
from branchmem.store.projects import NO_PROJECT, ProjectRef
from branchmem.store.read import Stored
from branchmem.store.selection import Selection
from branchmem.visibility.anchors import assign
from branchmem.visibility.cache import locate, survey_lock
from branchmem.visibility.rule import verdict_on
from branchmem.visibility.view import Progress, Target, View
from branchmem.visibility.view_cache import ViewCache

# Seconds that a background survey waits for the hook that gave up on its own, and may be ending.
_HANDOVER = 2


class Checkout:
    """Follows HEAD for as long as it lives. Safe to share between threads."""

    def __init__(
        self,
        database: Database,
        cwd: str | os.PathLike[str] = ".",
        project: str | None = None,
        *,
        revision: str | None = None,
        timeout: float | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.database = database
        try:
            self.cwd = Path(cwd).resolve()
        except (OSError, ValueError) as error:
            raise InputError(f"cannot use the folder {cwd}: {error}; change to another") from error
        self.project_name = project or settings.setting("PROJECT")
        self._revision = revision
        self._timeout = timeout
        self.progress = progress or (lambda _message: None)
        self._repository: Repository | None = None
        self._views = ViewCache(database, self.progress)
        self._marks: Marks | None = None
        self._identified: object = None

    @property
    def repository(self) -> Repository | None:
        """None outside git."""
        if self._repository is None or not os.path.exists(self._repository.git_dir):
            if not self.project_name and not self.cwd.is_dir():
                raise InputError(f"{self.cwd} is not a folder; name one, or name a project")
            self._repository = locate(self.cwd) if self.cwd.is_dir() else None
        return self._repository

    @cached_property
    def machine(self) -> str:
        return machine_id()

    @property
    def clone_id(self) -> str:
        """Empty outside git."""
        return self._id_of(self.repository)

    def _id_of(self, repository: Repository | None) -> str:
        return repository.clone_id(self.machine) if repository else ""

    @cached_property
    def author(self) -> str | None:
        return worktree.author(self.repository) if self.repository else None

    def project(self) -> ProjectRef:
        """The project to write to, which is created if need be. A read creates none."""
        project = self._find_project(self.repository, self.clone_id, create=True)
        if project.id != NO_PROJECT:
            return project
        with self.database.writing() as connection:
            return projects.ensure(connection, project.name)

    def _find_project(
        self,
        repository: Repository | None,
        clone: str,
        *,
        check: bool = False,
        create: bool = False,
    ) -> ProjectRef:
        with self.database.reading() as connection:
            if name := self.project_name:
                return projects.named(connection, name) or ProjectRef(NO_PROJECT, name, "")
            known = repository and projects.of_clone(connection, clone)
        if repository and known and not check and (self._views.last or repository.created):
            return known

        from branchmem.projects import identity

        if repository:
            return identity.of_repository(self.database, repository, create=create)
        return identity.of_folder(self.database, self.cwd, create=create)

    def _identify(self) -> ProjectRef:
        """The project, looked for again if the remote has changed or the first commit may come."""
        repository, last = self._repository, self._views.last
        marks = repository and (repository.config_mark(), repository.history_depth())
        has_commit = last and last.facts and last.facts.head
        check = marks != self._identified or not has_commit
        project = self._find_project(repository, self._id_of(repository), check=check)
        self._identified = marks
        return project

    def merge_advice(self) -> str | None:
        """What to run if another project, with this one's history, is the same product."""
        from branchmem.projects import identity

        if self.project_name or not (repository := self.repository):
            return None
        return identity.merge_advice(self.database, repository, self.view().project)

    def view(self, *, patient: bool = False) -> View:
        """The verdicts as they stand. Git runs only after a ref, an edit or the store changed."""
        repository = self.repository
        clone = self._id_of(repository)
        project = self._find_project(repository, clone)
        if repository is None or project.id == NO_PROJECT:
            return View(project)

        target = Target(repository, clone, self._revision)
        return self._views.get(target, project, self._identify, None if patient else self._timeout)

    def learn(self) -> bool:
        """Bring the view and the stale marks up to date. False if another process is at it."""
        if self.repository is None:
            return True
        with survey_lock(self.clone_id, _HANDOVER) as is_free:
            pass
        if is_free:
            self.judge_ahead()
        return is_free

    @property
    def checking(self) -> bool:
        """Whether a read gave up waiting for git, and showed only what was proven."""
        return self._views.gave_a_part

    def selection(self, filters: Filters, view: View) -> Selection:
        """What a query may return: the project's visible observations that pass `filters`."""
        selection = Selection(view.project.id, filters, mask=view.mask)
        if filters == Filters():
            return selection
        with self.database.reading() as connection:
            if filters.ancestry_only:
                tip = self._revision and view.facts and view.facts.head
                selection = by_ancestry(connection, view.project, self.cwd, filters, tip or None)
            # The newest on a file have a quicker way of their own.
            return selection if filters.files else selection.narrowed(connection)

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

    def verdicts(self, found: Sequence[Stored], view: View) -> list[Verdict]:
        """The verdict on each."""
        verdicts = {s.observation.id: verdict_on(s, view.facts) for s in found}
        if superseded := [s.observation.id for s in found if s.has_successor]:
            with self.database.reading() as connection:
                successors = read.successors(connection, superseded)
            for successor in successors:
                old, new = successor.observation.supersedes or 0, successor.observation.id
                if verdicts[old].visible and verdict_on(successor, view.facts).visible:
                    reason = f"observation {new} supersedes it here"
                    verdicts[old] = replace(verdicts[old], visible=False, reason=reason)
        return [verdicts[stored.observation.id] for stored in found]

    def stale(self, judged: Iterable[tuple[Stored, Verdict]], view: View) -> dict[int, str]:
        """What is gone, by id, for each of these that is visible and stale."""
        if not (view.facts and self._repository):
            return {}
        return self._marks_of(self._repository).of(judged, view.facts)

    def judge_ahead(self, seconds: float = 0) -> None:
        """Work out the stale marks that reads will need. Waits `seconds` for another at it."""
        view = self.view(patient=True)
        if view.facts and (repository := self._repository):
            with survey_lock(f"{self.clone_id}-stale", seconds) as is_free:
                if is_free:
                    selection = self.selection(Filters(), view)
                    self._marks_of(repository).judge_ahead(self.database, selection, view.facts)

    def _marks_of(self, repository: Repository) -> Marks:
        if not (self._marks and self._marks.repository is repository):
            self._marks = Marks(repository, self._revision)
        return self._marks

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

    def anchor_here(self, draft: Draft) -> Draft:
        """For work that was done at HEAD just now."""
        draft, repository = self._signed(draft), self.repository
        return assign.anchor_now(draft, repository, self.clone_id) if repository else draft

    def anchor_at(self, draft: Draft, revision: str | None) -> Draft:
        """For a commit that the caller chose or, with None, for every branch."""
        draft = self._signed(draft)
        if revision is None:
            return draft
        commit, branch = self.commit_id(revision), None
        if repository := self.repository:
            head = head_at(str(repository.folder), QUICK)
            if read_refs(repository).local.get(revision) == commit:
                branch = revision
            elif head.commit_sha == commit:
                branch = head.branch
        # The same words about two commits are two observations.
        return replace(
            draft, branch=branch, commit_sha=commit, checkout=digest(draft.checkout, commit)
        )

    def anchor_captured(
        self, draft: Draft, edits: Mapping[str, Edit], *, git_failed: bool
    ) -> Draft:
        """For a draft with the branch, commit and time of its capture, when `edits` were new."""
        draft, repository = self._signed(draft), self.repository
        if repository is None:
            return draft
        if git_failed:
            origin = Origin(self.clone_id, repository.worktree_id)
            return replace(draft, anchor=Anchor(State.UNPLACED, None, origin))
        edits = {path: edit for raw, edit in edits.items() for path in self.relative([raw])}
        return assign.anchor_captured(draft, edits, repository, self.clone_id)

    def _signed(self, draft: Draft) -> Draft:
        repository = self.repository
        return replace(
            draft,
            files_read=self.relative(draft.files_read),
            files_modified=self.relative(draft.files_modified),
            author=draft.author or self.author,
            checkout=digest(self.machine, repository.git_dir if repository else self.cwd),
            created_at=draft.created_at or datetime.now(timezone.utc),
        )
