"""Decides from the commits and files that a waiting project records whether it is this one."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from sqlalchemy import Connection

from branchmem.core.paths import is_inside
from branchmem.core.records import COMMIT_ID
from branchmem.git.commits import list_commits
from branchmem.git.repository import Repository
from branchmem.store import waiting
from branchmem.store.waiting import Waiting

_SAMPLE = 1_000  # of the newest commits, and of the newest paths
# Unrelated projects have these too.
_COMMONPLACE = re.compile(
    r"\..*|.*\.(lock|toml|mod|sum)|.*(config|-lock|compose)\..*|(make|docker|gem)file"
    r"|(readme|licen[cs]e|changelog|contributing|claude|agents|gemini|todo)(\..*)?"
    r"|(package|requirements|setup|pom|build|index|main|__init__|conftest)\..*",
    re.IGNORECASE,
)


def belongs_here(
    connection: Connection,
    repository: Repository | None,
    folders: Mapping[str, Path],
    candidates: Sequence[Waiting],
) -> list[Waiting]:
    """A commit is proof under any name, such as a worktree's. A file needs the name as well."""
    commits = {c: waiting.newest_commits(connection, c.project.id, _SAMPLE) for c in candidates}
    asked = {sha for shas in commits.values() for sha in shas if COMMIT_ID.fullmatch(sha)}
    present = set(list_commits(repository, asked, (), "--no-walk") if repository else ())

    def has_files(candidate: Waiting) -> bool:
        top = folders[candidate.folder]
        paths = list(
            filter(_is_telling, waiting.newest_paths(connection, candidate.project.id, _SAMPLE))
        )
        found = sum(os.path.isfile(top / path) for path in paths)
        # That it records commits, and none is here, speaks against it.
        return found > (len(paths) // 2 if commits[candidate] else 0)

    return [
        candidate
        for candidate in candidates
        if present.intersection(commits[candidate])
        or (candidate.folder in folders and has_files(candidate))
    ]


def _is_telling(path: str) -> bool:
    parts = PurePosixPath(path).parts
    if not parts or not is_inside(path) or parts[0].startswith("."):
        return False
    return not _COMMONPLACE.fullmatch(parts[-1])
