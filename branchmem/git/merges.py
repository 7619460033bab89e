"""Asks git whether a commit took in all of a branch, by merging the two in a scratch repository.

A merge writes objects and may run the user's merge drivers, so it never runs in theirs.
"""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from branchmem.git import runner
from branchmem.git.commits import Commit
from branchmem.git.repository import Repository

_NO_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
_MERGE = ("merge-tree", "--stdin", "--no-messages", "--name-only")
_RESULT = re.compile(r"([01])\0([0-9a-f]{40,64})\0(?:[^\0]+\0)*\0")


def absorbed(
    repository: Repository, trials: Sequence[tuple[str, Commit]]
) -> list[tuple[str, Commit]]:
    """The (tip, commit) pairs where merging the tip changes the commit's parent, but not it.

    This needs git 2.39. With an older one, or with objects missing, it proves less and no more.
    """
    merges = [(side, tip) for tip, commit in trials for side in (commit.sha, commit.parents[0])]
    if not merges:
        return []
    trees = runner.attempt(
        repository.folder,
        "cat-file",
        "--batch-check=%(objectname)",
        stdin=(f"{side}^{{tree}}" for side, _ in merges),
    ).stdout
    unchanged = [
        clean == "1" and merged == tree
        for (clean, merged), tree in zip(
            _merge_all(repository, merges), runner.decode(trees).split("\n"), strict=False
        )
    ]
    outcomes = zip(trials, unchanged[::2], unchanged[1::2], strict=False)
    return [trial for trial, holds, held_before in outcomes if holds and not held_before]


def _merge_all(repository: Repository, merges: list[tuple[str, str]]) -> list[tuple[str, str]]:
    hashing = "sha256" if len(merges[0][0]) == 64 else "sha1"
    with tempfile.TemporaryDirectory(prefix="branchmem-") as scratch:
        env = {**_NO_CONFIG, "XDG_CONFIG_HOME": scratch, "GIT_DIR": scratch}
        runner.attempt(
            scratch, "init", "--bare", "--template=", f"--object-format={hashing}", env=env
        )
        objects = os.fsencode((repository.common_dir / "objects").as_posix())
        Path(scratch, "objects", "info", "alternates").write_bytes(objects + b"\n")
        if repository.is_shallow:
            shutil.copy(repository.common_dir / "shallow", scratch)
        options = (*_MERGE, "--allow-unrelated-histories")
        output = runner.attempt(scratch, *options, stdin=map(" ".join, merges), env=env).stdout
    return _RESULT.findall(runner.decode(output))
