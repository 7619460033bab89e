"""Works out from an editing tool's payload which lines it changed, before that is redacted."""

from __future__ import annotations

import os

from branchmem.core.edits import Edit
from branchmem.core.redaction import redact

TYPE_CHECKING = False
if TYPE_CHECKING:
    from branchmem.capture.spool import Event

# Past this many characters, the content of an edit counts as unknown.
_LENGTH = 2_000_000
_HASHES = 500
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


def of_file(path: str, given: Event, response: object) -> Edit:
    """What a tool that replaces text in a file, or writes it whole, did to it."""
    result = response if isinstance(response, dict) else {}
    if isinstance(shown := result.get("returnDisplay"), dict) and "newContent" in shown:
        return _between(shown.get("originalContent") or "", shown["newContent"])
    before = result.get("originalFile")
    if isinstance(given.get("content"), str):
        known = isinstance(before, str) or result.get("type") == "create"
        return _between(before or "", given["content"]) if known else Edit()
    steps = given["edits"] if isinstance(given.get("edits"), list) else [given]
    if not all(_is_replacement(step) for step in steps):
        return Edit()
    # A replacement may be part of a line, and only whole lines can be found in a commit.
    if isinstance(before, str):
        after = before
        for step in steps:
            after = _replace(after, step["old_string"], step["new_string"], step)
    else:
        after = before = _text_of(path)
        for step in reversed(steps):
            if not step["new_string"] or after.count(step["new_string"]) > 1:
                return Edit()
            before = _replace(before, step["new_string"], step["old_string"], step)
    return _between(before, after)


def of_patch(patch: str) -> dict[str, Edit]:
    """What a patch in Codex's format does to each file that it names."""
    sides: dict[str, tuple[list[str], list[str]]] = {}
    old: list[str] = []
    new: list[str] = []
    for line in patch.split("\n"):
        if line.startswith(_PATCH_HEADERS):
            old, new = sides.setdefault(line.partition(": ")[2].strip(), ([], []))
        if line.startswith((" ", "-")):
            old.append(line[1:])
        if line.startswith((" ", "+")):
            new.append(line[1:])
    return {path: _between("\n".join(old), "\n".join(new)) for path, (old, new) in sides.items()}


def to_json(edit: Edit) -> list[list[int]]:
    return [sorted(hashes)[:_HASHES] for hashes in edit]


def from_json(hashes: list[list[int]]) -> Edit:
    return Edit(*map(frozenset, hashes))


def _between(before: object, after: object) -> Edit:
    if not isinstance(before, str) or not isinstance(after, str):
        return Edit()
    if len(before) + len(after) > _LENGTH:
        return Edit()
    edit = Edit.between(before, after)
    # A short hash of a line would give away a weak password in it to anyone who tries guesses.
    differing = "\n".join(set(before.split("\n")) ^ set(after.split("\n")))
    if (redacted := redact(differing)) != differing:
        secret = Edit.between(differing, redacted).removed
        return Edit(*(hashes - secret for hashes in edit))
    return edit


def _is_replacement(step: object) -> bool:
    return isinstance(step, dict) and all(
        isinstance(step.get(name), str) for name in ("old_string", "new_string")
    )


def _replace(text: str, old: str, new: str, step: Event) -> str:
    return text.replace(old, new, -1 if step.get("replace_all") and old else 1)


def _text_of(path: str) -> str:
    if not os.path.isfile(path) or os.path.getsize(path) > _LENGTH:
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""
