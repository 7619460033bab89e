"""Asks in one process which of many names lead to an object."""

from __future__ import annotations

import re
from collections.abc import Iterable

from branchmem.git.repository import Repository

_HEX = re.compile("[0-9a-fA-F]{4,64}")


def full_commit_ids(repository: Repository, ids: Iterable[str]) -> dict[str, str]:
    """The full id for each whole or abbreviated one that names a commit in this clone."""
    asked = sorted(set(filter(_HEX.fullmatch, ids)))
    if not asked:
        return {}
    questions = (f"{id_}^{{commit}}" for id_ in asked)
    answers = repository.git("cat-file", "--batch-check=%(objectname)", stdin=questions)
    return {
        id_: answer
        for id_, answer in zip(asked, answers.splitlines(), strict=True)
        # A branch can have a name that looks like an id.
        if _HEX.fullmatch(answer) and answer.startswith(id_.lower())
    }
