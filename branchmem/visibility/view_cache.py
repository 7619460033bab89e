"""Keeps a checkout's last view, in memory and on disk, and has it refreshed when it expires."""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from branchmem.core.errors import BranchmemError
from branchmem.store.database import Database
from branchmem.store.projects import ProjectRef
from branchmem.visibility.cache import CacheFile, survey_lock
from branchmem.visibility.view import Progress, Target, View

if TYPE_CHECKING:
    from branchmem.visibility.refresh import Known

# Looks again for the clone's project. It is not kept, or its checkout would outlive its last use.
_Identify = Callable[[], ProjectRef]

_LONGEST_SURVEY = 120  # seconds, after which another process's is taken for hung


class ViewCache:
    """Safe to share between threads."""

    def __init__(self, database: Database, progress: Progress) -> None:
        self.last: View | None = None
        # The last read gave up on a survey that was slow, or that failed.
        self.gave_a_part = False
        self._database = database
        self._progress = progress
        # What the store held at the last view's stamp, which saves reading it again.
        self._known: Known | None = None
        self._survey: threading.Thread | None = None

    def get(
        self, target: Target, project: ProjectRef, identify: _Identify, timeout: float | None
    ) -> View:
        """The view or, if git needs over `timeout` seconds, the part of it that is proven."""
        if not (view := self._saved(target, project)):
            with self._database.sharing(False):
                if timeout is None:
                    view = self._refresh(target, identify)
                else:
                    view = self._refresh_within(timeout, target, project, identify)
        self.gave_a_part = not view.complete
        return view

    def _refresh_within(
        self, timeout: float, target: Target, project: ProjectRef, identify: _Identify
    ) -> View:
        from branchmem.visibility.refresh import partial_view

        views: list[View] = []

        def survey() -> None:
            with suppress(BranchmemError):
                views.append(self._refresh(target, identify))

        if not (self._survey and self._survey.is_alive()):
            self._survey = threading.Thread(target=survey, daemon=True)
            self._survey.start()
            self._survey.join(timeout)
        return views[0] if views else partial_view(self._database, target, project)

    def _saved(self, target: Target, project: ProjectRef) -> View | None:
        """The last view of this process or, failing that, of any, if it still holds."""
        repository = target.repository
        if (view := self.last) and view.holds_for(project, repository):
            return view
        view = self.last = self._cache(target, project).load(View) or self.last
        return view if view and view.holds_for(project, repository) else None

    def _refresh(self, target: Target, identify: _Identify) -> View:
        with survey_lock(target.clone, _LONGEST_SURVEY):
            project = identify()
            # Whoever had the lock may have done our work.
            if view := self._saved(target, project):
                return view
            self.last = view = self._after_edits(target, project) or self._surveyed(target, project)
            if view.digest:
                self._cache(target, project).save(view)
        return view

    def _after_edits(self, target: Target, project: ProjectRef) -> View | None:
        if not (self.last and self.last.has_refs_of(project, target.repository)):
            return None

        from branchmem.visibility.refresh import after_edits

        view = after_edits(self._database, target, self.last)
        return view if view and view.holds_for(project, target.repository) else None

    def _surveyed(self, target: Target, project: ProjectRef) -> View:
        from branchmem.visibility.refresh import read_known, refresh

        known = self._known
        if not (known and known.project == project):
            known = read_known(self._database, project)
        view, self._known = refresh(self._database, target, known, self._progress)
        return view

    def _cache(self, target: Target, project: ProjectRef) -> CacheFile:
        git_dir = target.repository.git_dir
        return CacheFile("view", self._database.name, project.id, git_dir, target.revision)
