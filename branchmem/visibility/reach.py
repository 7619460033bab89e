"""Which of a project's commits are ancestors of HEAD, kept up by walking only what changed."""

from __future__ import annotations

from collections.abc import Set
from typing import NamedTuple

from branchmem.core.errors import GitError
from branchmem.git.ancestry import history
from branchmem.git.commits import Graph, list_commits
from branchmem.git.repository import Repository
from branchmem.visibility.cache import CacheFile

# A whole walk is exact, where a difference trusts commit dates. So a short history gets one.
_SHORT_HISTORY = 2_000
_MANY_NEW = 500


class _Reach(NamedTuple):
    head: str
    length: int
    inside: Set[str]
    outside: Set[str]


def reachable(
    repository: Repository, head: str, commits: Set[str], graph: Graph, cache: CacheFile
) -> Set[str]:
    """Those of `commits` that are ancestors of `head`. What is in `graph` saves asking git."""
    saved = cache.load()
    last = saved and _Reach(saved[0], saved[1], set(saved[2]), set(saved[3]))
    new = commits - last.inside - last.outside if last else commits
    if last and last.head == head and not new:
        return last.inside & commits

    inside = None
    if last and last.length > _SHORT_HISTORY and len(new) < _MANY_NEW:
        inside, length = _by_difference(repository, last, head, new, graph), last.length
    if inside is None:
        walked = history(repository.folder, head)
        inside, length = set(walked), len(walked)
    inside = inside & commits
    cache.save(_Reach(head, length, inside, commits - inside))
    return inside


def _by_difference(
    repository: Repository, last: _Reach, head: str, new: Set[str], graph: Graph
) -> Set[str] | None:
    inside, below = {*last.inside, last.head}, head
    while below != last.head and below in graph and len(graph[below].parents) == 1:
        inside.add(below)
        below = graph[below].parents[0]
    if below != last.head:  # it is not merely that commits were made
        try:
            moves = repository.git("rev-list", "--left-right", f"{last.head}...{head}", "--")
        except GitError:
            return None  # the last HEAD was collected
        for line in moves.split():
            (inside.add if line[0] == ">" else inside.discard)(line[1:])
    unknown = set(list_commits(repository, new - inside, (), "--no-walk"))
    return inside | (unknown - set(list_commits(repository, unknown, [head])))
