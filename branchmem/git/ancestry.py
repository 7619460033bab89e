"""Plain ancestry: which commits are in a commit's history."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from branchmem.core.records import COMMIT_ID
from branchmem.git import runner
from branchmem.git.head import read_head

if TYPE_CHECKING:
    from branchmem.git.runner import Folder

# One is-ancestor can cost half a walk of the whole history, so only a few are worth asking.
_FEW = 4


def resolve_ancestor_commits(head: str, shas: Iterable[str], cwd: Folder = ".") -> list[str]:
    """Those of `shas` that are ancestors of `head`, itself included, in the order given.

    A missing or malformed one is left out. A repository that git cannot read is a GitError.
    """
    candidates = [sha for sha in shas if isinstance(sha, str) and COMMIT_ID.fullmatch(sha.lower())]
    if not candidates or not (tip := resolve_commit(cwd, head)):
        return []
    distinct = {sha.lower() for sha in candidates if len(sha) == len(tip)}
    found = _ask_each(cwd, tip, distinct) if len(distinct) <= _FEW else set(history(cwd, tip))
    return [sha for sha in candidates if sha.lower() in found]


def resolve_visible_commit_shas(shas: Iterable[str], cwd: Folder = ".") -> list[str] | None:
    """The ancestors of HEAD among `shas`. None, outside a repository, means "do not filter"."""
    head = read_head(cwd)
    if head is None:
        return None
    return resolve_ancestor_commits(head.commit_sha, shas, cwd) if head.commit_sha else []


def resolve_commit(cwd: Folder, revision: str) -> str | None:
    """The full id of the commit that `revision` names here, if it names one."""
    if not revision.isprintable() or revision.startswith(("-", "^")):
        return None
    # In two steps for ":/text", which would take a suffix as part of the text.
    if revision.startswith(":/"):
        revision = _verify(cwd, revision) or ""
    return _verify(cwd, f"{revision}^{{commit}}")


def history(cwd: Folder, tip: str) -> list[str]:
    """Every ancestor of `tip`, itself included."""
    return runner.git(cwd, "rev-list", tip, "--").split()


def _verify(cwd: Folder, revision: str) -> str | None:
    result = runner.attempt(cwd, "rev-parse", "--quiet", "--verify", revision, timeout=runner.QUICK)
    if result.returncode == 0:
        return runner.decode(result.stdout).strip()
    read_head(cwd)  # raises if the fault is the repository's and not the revision's
    return None


def _ask_each(cwd: Folder, tip: str, shas: set[str]) -> set[str]:
    from concurrent.futures import ThreadPoolExecutor

    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
    from git import Git, GitCommandError, Repo

    # GitPython would go by these, and open another repository.
    if any(name in os.environ for name in runner.INHERITED):
        return set(history(cwd, tip))
    git_dir = runner.git(cwd, "rev-parse", "--absolute-git-dir").rstrip("\n")

    class WatchedGit(Git):
        """GitPython's own timeout needs Linux's `ps`, and a git that it kills reads as a "no"."""

        def execute(self, command: list[str], **_options: object) -> str:  # type: ignore[override]
            result = runner.attempt(cwd, *command[1:])
            if result.returncode:
                raise GitCommandError(command, result.returncode)
            return runner.decode(result.stdout)

    def is_ancestor(sha: str) -> bool:
        with Repo(git_dir, expand_vars=False) as repository:
            repository.git = WatchedGit(git_dir)
            try:
                return repository.is_ancestor(sha, tip)  # type: ignore[arg-type]
            except GitCommandError:
                return False

    with ThreadPoolExecutor(_FEW) as pool:
        return {sha for sha, yes in zip(shas, pool.map(is_ancestor, shas), strict=True) if yes}
