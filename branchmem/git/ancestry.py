"""Walks the commit graph, in memory or by asking git: which commits are in which history."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import inf
from typing import TYPE_CHECKING

from branchmem.core.records import COMMIT_ID
from branchmem.git import runner
from branchmem.git.commits import Graph, list_commits
from branchmem.git.head import read_head
from branchmem.git.repository import Repository

if TYPE_CHECKING:
    from branchmem.git.runner import Folder

# One is-ancestor can cost half a walk of the whole history, so only a few are worth asking.
_FEW = 4
# Commits whose parents are read. What is older is drawn as coming from beyond the edge.
_MOST_DRAWN = 50_000

Parents = Mapping[str, list[str]]


def closure(
    starts: Iterable[str], neighbours: Callable[[str], Iterable[str]], most: float = inf
) -> set[str]:
    """`starts` and all that they lead to, nearest first, until there are over `most`."""
    seen = set(starts)
    for here in (pending := list(seen)):
        if len(seen) > most:
            break
        for other in neighbours(here):
            if other not in seen:
                seen.add(other)
                pending.append(other)
    return seen


def ancestors(graph: Graph, tips: Iterable[str]) -> set[str]:
    """`tips` and their ancestors, as far as they are in `graph`."""
    starts = (sha for sha in tips if sha in graph)
    return closure(starts, lambda sha: (p for p in graph[sha].parents if p in graph))


def children_in(graph: Graph) -> dict[str, list[str]]:
    """The children of each commit that has any in `graph`."""
    children: dict[str, list[str]] = {}
    for commit in graph.values():
        for parent in commit.parents:
            children.setdefault(parent, []).append(commit.sha)
    return children


def resolve_ancestor_commits(head: str, shas: Iterable[str], cwd: Folder = ".") -> list[str]:
    """The ids among `shas` that are ancestors of `head`, itself included, in the order given.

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


def merge_base(repository: Repository, one: str, other: str) -> str | None:
    """The newest commit in both histories, or None if they are unrelated."""
    result = runner.attempt(repository.folder, "merge-base", one, other)
    return runner.decode(result.stdout).strip() or None


def read_parents(repository: Repository, tips: Collection[str], without: list[str]) -> Parents:
    """The parents of each commit in the history of `tips`, less that of `without`."""
    lines = list_commits(repository, tips, without, "--parents", f"--max-count={_MOST_DRAWN}")
    return {commit: parents for commit, *parents in map(str.split, lines)}


@dataclass(frozen=True)
class FirstParents:
    """A tip's chain of first parents. A depth counts the steps back from the tip."""

    chain: list[str]
    # For each commit in the tip's history, the depth at which it arrived.
    arrival: Mapping[str, int]
    parents: Parents

    @classmethod
    def of(cls, tip: str, parents: Parents) -> FirstParents:
        """The chain from `tip`, as far as `parents` reaches."""
        chain = [tip]
        while (first := parents[chain[-1]][:1]) and first[0] in parents:
            chain += first
        arrival: dict[str, int] = {}

        def unmet(commit: str) -> Iterable[str]:
            return (sha for sha in parents[commit] if sha in parents and sha not in arrival)

        for depth in reversed(range(len(chain))):
            arrival |= dict.fromkeys(closure([chain[depth]], unmet), depth)
        return cls(chain, arrival, parents)

    def depth(self, commit: str) -> int | None:
        """The depth of a commit that is on the chain itself, or else None."""
        depth = self.arrival.get(commit)
        return depth if depth is not None and self.chain[depth] == commit else None

    def fork(self, commit: str, others: Parents) -> int | None:
        """The depth at which `commit`'s first parents reach the chain, by way of `others`."""
        seen = set()
        while (depth := self.depth(commit)) is None and commit not in seen:
            seen.add(commit)
            commit = (self.parents.get(commit) or others.get(commit) or [commit])[0]
        return depth


def read_unmerged(repository: Repository, tips: Collection[str], base: str) -> Parents:
    """As `read_parents`, remembered: for one old branch, git walks `base` back to its time."""
    return _read_unmerged(repository, frozenset(tips), base, repository.history_depth())


@lru_cache(2)
def _read_unmerged(repository: Repository, tips: frozenset[str], base: str, _depth: int) -> Parents:
    return read_parents(repository, tips, [base])


def read_first_parents(repository: Repository, tip: str) -> FirstParents:
    return _read_first_parents(repository, tip, repository.history_depth())


@lru_cache(2)
def _read_first_parents(repository: Repository, tip: str, _history_depth: int) -> FirstParents:
    return FirstParents.of(tip, read_parents(repository, [tip], []))
