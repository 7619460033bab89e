"""Tells whether a commit's files hold all that a branch changed.

`git merge-tree` could tell too, but it writes objects, and touches those that exist already.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from branchmem.git.blobs import read_blobs
from branchmem.git.diffs import Diffs
from branchmem.git.repository import Repository

_FIRST_FILES = 8


class Trial(NamedTuple):
    """Does `commit` hold the change from `base` to `tip`?"""

    base: str
    tip: str
    commit: str


def contained(repository: Repository, diffs: Diffs, trials: Sequence[Trial]) -> list[Trial]:
    """The trials where the answer is yes."""
    files = diffs.files((trial.tip, trial.base) for trial in trials)
    paths = {
        trial: [file.path for file in its]
        for trial in trials
        if (its := files.get((trial.tip, trial.base)))
    }
    # Most trials fail at their first files, so the rest are read only for those that go on.
    start, end = 0, _FIRST_FILES
    while due := {trial: its[start:end] for trial, its in paths.items() if len(its) > start}:
        for trial in _failing(repository, due):
            del paths[trial]
        start, end = end, end * 4
    return list(paths)


def _failing(repository: Repository, paths: Mapping[Trial, Sequence[str]]) -> list[Trial]:
    names = {
        trial: [[f"{sha}:{path}" for sha in trial] for path in its] for trial, its in paths.items()
    }
    blobs = read_blobs(repository, (name for its in names.values() for row in its for name in row))

    def holds(row: Sequence[str]) -> bool:
        return all(name in blobs for name in row) and _holds(*map(blobs.__getitem__, row))

    return [trial for trial, rows in names.items() if not all(map(holds, rows))]


def _holds(before: bytes, after: bytes, landed: bytes) -> bool:
    """Lines that the branch made neighbours are neighbours there, and those it parted are not."""
    if landed == after:
        return before != after  # or else only the mode changed, which contents cannot show
    old, new, theirs = (
        set(pairwise([b"\0", *content.split(b"\n"), b"\0"])) for content in (before, after, landed)
    )
    return old != new and new - old <= theirs and theirs.isdisjoint(old - new)
