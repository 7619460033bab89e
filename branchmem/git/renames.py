"""Guesses the names that a file had before, since git records a rename as a delete and an add."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from branchmem.git.commits import closure
from branchmem.git.patches import FileChange

_LARGEST_RENAME = 25  # deleted times added files


class EarlierNames:
    """Called with a path, gives that and its earlier names in the commits that it was made from."""

    def __init__(self, commits: Iterable[Sequence[FileChange]]) -> None:
        self._before: dict[str, list[str]] = {}
        for files in commits:
            if not (deleted := [file for file in files if file.is_deleted]):
                continue
            added = [file for file in files if file.is_new]
            by_blob = {file.old_blob: file.path for file in deleted}
            by_name = {file.path.rpartition("/")[2]: file.path for file in deleted}
            few = len(deleted) * len(added) <= _LARGEST_RENAME
            for file in added:
                twin = by_blob.get(file.new_blob) or by_name.get(file.path.rpartition("/")[2])
                olds = [twin] if twin else [old.path for old in deleted if few]
                self._before.setdefault(file.path, []).extend(olds)
        self._found: dict[str, set[str]] = {}

    def __call__(self, path: str) -> set[str]:
        if path not in self._found:
            self._found[path] = closure([path], lambda name: self._before.get(name, ()))
        return self._found[path]
