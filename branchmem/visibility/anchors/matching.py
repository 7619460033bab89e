"""Tells how much of an uncommitted edit a change has. It knows neither git nor the files."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Set

from branchmem.core import limits
from branchmem.core.edits import Edit

Edits = Mapping[str, Edit]  # by path
Lines = Set[tuple[str, int]]  # each as its path and hash


def lines_of(edits: Edits) -> Lines:
    """The lines that make up the edits. Where none is known, each file counts as one."""
    lines = {(path, line) for path, edit in edits.items() for line in edit.substance}
    return lines or {(path, 0) for path in edits}


def is_distinctive(edits: Edits) -> bool:
    """True if the edits are too long for anyone else to have made them by chance."""
    return sum(len(edit.substance) for edit in edits.values()) >= limits.DISTINCTIVE_EDIT


def is_enough(lines: Lines, edits: Edits) -> bool:
    """True if `lines` are half of the edits, with or without new files, which may be scratch."""
    everything = lines_of(edits)
    in_old_files = {line for line in everything if not edits[line[0]].may_be_new_file}
    return any(0 < len(whole) <= 2 * len(whole & lines) for whole in (everything, in_old_files))


def is_copy(edits: Edits, change: Edits) -> bool:
    """True if a change that was made elsewhere has nearly all the lines, in the same files."""
    # Any rival that rewrites some lines takes them out, as an edit that only deletes them does.
    comparable = {
        path: change[path]
        for path, edit in edits.items()
        if path in change and (edit.added or not change[path].added)
    }
    found = sum(len(edits[path].found_in(other)) for path, other in comparable.items())
    return found >= limits.COPIED_EDIT * len(lines_of(edits))


def found_lines(edits: Edits, change: Edits, restored: Container[str] = ()) -> Lines:
    """The lines that `change` has, in their own file or in one that they moved to.

    In a file that was `restored` since, a few lines in common are its replacement's own.
    """
    lines = set()
    for path, edit in edits.items():
        found = edit.found_in(change.get(path, Edit()))
        if not _is_most(found, edit):
            found = _moved(path, edit, change) or (frozenset() if path in restored else found)
        lines |= {(path, line) for line in found}
    return lines


def is_reworked(edit: Edit, other: Edit) -> bool:
    """True if `other` has a fair share of the edit's lines, or is at a short edit's place."""
    size = len(edit.substance)
    if size < limits.DISTINCTIVE_EDIT and (
        edit.context & other.context or edit.removed & other.removed
    ):
        return True
    return len(edit.found_in(other)) >= limits.REWORKED_EDIT * size


def sequel(edit: Edit, steps: Iterable[Edit]) -> Edit | None:
    """What an agent's later edits to the file have made of this one, if any touched it.

    That is `Edit()` if they undid it, or started again from what it had changed.
    """
    latest = edit
    for step in steps:
        starts_again = edit.removed <= step.removed if edit.removed else edit.context & step.context
        if latest.added & step.removed:
            latest = latest.then(step)
        elif starts_again and latest is edit and 2 * len(edit.found_in(step)) < len(edit.substance):
            return Edit()
    if latest is edit:
        return None
    return latest if latest.substance else Edit()


def _moved(path: str, edit: Edit, change: Edits) -> frozenset[int]:
    """The edit's lines in another file. A short edit moves only with its whole file."""
    is_deleted = path in change and change[path].removed and not change[path].added
    name = path.rpartition("/")[2]
    for other_path, other in change.items():
        is_renamed = other.may_be_new_file and (
            is_deleted or (edit.may_be_new_file and other_path.rpartition("/")[2] == name)
        )
        may_have_it = is_renamed or len(edit.added) >= limits.DISTINCTIVE_EDIT
        if may_have_it and _is_most(found := edit.added & other.added, edit):
            return found
    return frozenset()


def _is_most(found: Set[int], edit: Edit) -> bool:
    return len(found) >= limits.COPIED_EDIT * len(edit.substance)
