"""Tells whether a commit's files hold all that a branch changed.

`git merge-tree` could tell too, but it writes objects, and touches those that exist already.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from branchmem.git.blobs import read_blobs
from branchmem.git.diffs import Diffs
from branchmem.git.repository import Repository


class Trial(NamedTuple):
    """Does `commit` hold the change from `base` to `tip`?"""

    base: str
    tip: str
    commit: str


def contained(repository: Repository, diffs: Diffs, trials: Sequence[Trial]) -> list[Trial]:
    """The trials where the answer is yes."""
    files = diffs.files((trial.tip, trial.base) for trial in trials)
    names = {
        trial: [[f"{sha}:{file.path}" for sha in trial] for file in files[trial.tip, trial.base]]
        for trial in trials
        if files.get((trial.tip, trial.base))
    }
    blobs = read_blobs(repository, (name for its in names.values() for row in its for name in row))
    return [
        trial
        for trial, rows in names.items()
        if all(set(row) <= blobs.keys() and _holds(*(blobs[name] for name in row)) for row in rows)
    ]


def _holds(before: bytes, after: bytes, landed: bytes) -> bool:
    """Lines that the branch made neighbours are neighbours there, and those it parted are not."""
    if landed == after:
        return before != after  # or else only the mode changed, which contents cannot show
    old, new, theirs = (
        set(pairwise([b"\0", *content.split(b"\n"), b"\0"])) for content in (before, after, landed)
    )
    return old != new and new - old <= theirs and theirs.isdisjoint(old - new)
