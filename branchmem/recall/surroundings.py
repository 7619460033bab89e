"""What the briefing needs to know of a checkout: its default branch, and the files in hand."""

from __future__ import annotations

import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import PurePosixPath

from branchmem.core.errors import GitError
from branchmem.git.refs import default_branch, read_refs
from branchmem.git.repository import Repository
from branchmem.git.versions import changed_on_branch
from branchmem.git.worktree import changed_paths
from branchmem.visibility.view import View

_PATIENCE = 1.0  # seconds: in a huge checkout, the briefing does without `git status`
_MOST_FILES = 300


class Surroundings:
    """`git status` takes as long as all the rest, so it runs while the store is being read."""

    def __init__(self, repository: Repository | None, view: View) -> None:
        self.default_branch: str | None = None
        self._uncommitted: list[str] = []
        self._committed: list[str] = []
        self._asking: threading.Thread | None = None
        if repository is None or (at := view.standpoint) is None:
            return
        # The view from the tip of another branch has no worktree.
        if at.worktree:
            self._asking = threading.Thread(target=self._ask, args=[repository], daemon=True)
            self._asking.start()
        with suppress(GitError):
            self.default_branch, tips = _default(repository, view.digest or object())
            if at.head and tips and at.head not in tips:
                self._committed = _changed_on_branch(repository, at.head, tips)

    def files_in_hand(self) -> set[str]:
        """The files that are uncommitted or that this branch changed, and their folders."""
        if self._asking:
            self._asking.join(_PATIENCE)
        paths = [*self._uncommitted[:_MOST_FILES], *self._committed[:_MOST_FILES]]
        return {*paths, *(str(up) for path in paths for up in PurePosixPath(path).parents[:-1])}

    def _ask(self, repository: Repository) -> None:
        with suppress(GitError):
            self._uncommitted = changed_paths(repository)


@lru_cache(maxsize=16)
def _default(repository: Repository, _state_of_refs: object) -> tuple[str | None, tuple[str, ...]]:
    """The default branch's name, and its tips here and on the remotes."""
    refs = read_refs(repository)
    name = default_branch(repository, refs)
    if name is None:
        return None, ()
    tips = [refs.local.get(name), *(refs.remote[remote] for remote in refs.namesakes(name))]
    return name, tuple(filter(None, tips))


_changed_on_branch = lru_cache(maxsize=16)(changed_on_branch)
