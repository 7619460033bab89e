"""Turns what a tool did to a file into hashes of the lines that changed."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from branchmem.core.edits import Edit

if TYPE_CHECKING:
    from branchmem.clients import Change

# Past this many characters, the content of an edit counts as unknown.
_LENGTH = 2_000_000
_HASHES = 500


def edit_of(change: Change, path: str | None) -> Edit:
    """The lines that a change wrote and removed. `path` is its file, if that is still as left."""
    before, after, steps = change.before, change.after, change.replacements
    # A replacement may be part of a line, and only whole lines can be found in a commit.
    if steps and before is not None:
        after = before
        for old, new, everywhere in steps:
            after = after.replace(old, new, -1 if everywhere and old else 1)
    elif steps and path is None:
        before, after = "\n".join(step[0] for step in steps), "\n".join(step[1] for step in steps)
    elif steps and path:
        after = before = _text_of(path)
        for old, new, everywhere in reversed(steps):
            if not new or after.count(new) > 1:
                return Edit()
            before = before.replace(new, old, -1 if everywhere else 1)
    if before is None or after is None or len(before) + len(after) > _LENGTH:
        return Edit()
    return Edit.to_store(before, after)


def to_json(edit: Edit) -> list[list[int]]:
    return [sorted(hashes)[:_HASHES] for hashes in edit]


def from_json(hashes: list[list[int]]) -> Edit:
    return Edit(*map(frozenset, hashes))


def _text_of(path: str) -> str:
    if not os.path.isfile(path) or os.path.getsize(path) > _LENGTH:
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
