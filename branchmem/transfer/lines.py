"""Turns one line of JSON into an observation to import."""

from __future__ import annotations

from typing import NamedTuple

from branchmem.core.digests import digest
from branchmem.core.errors import InputError
from branchmem.core.records import DEFAULT_TYPE, Draft, Observation
from branchmem.transfer.extras import KEY, NO_EXTRAS, Extras, load_extras
from branchmem.transfer.fields import row_id, text, texts, timestamp

TEXTS = ("title", "subtitle", "narrative", "session", "agent", "author", "branch", "commit_sha")
LISTS = ("facts", "concepts", "files_read", "files_modified")
# The last five are in what `list --json` and `search --json` print.
KNOWN_FIELDS = frozenset(
    (*TEXTS, *LISTS, "id", "project", "type", "created_at", "supersedes", KEY)
).union(("promoted", "visible", "reason", "stale", "snippet"))


class Entry(NamedTuple):
    """An observation as a source has it. Its ids are the source's, not this store's."""

    draft: Draft
    project: str | None = None
    line: int = 0
    id: int | None = None
    supersedes: int | None = None
    extras: Extras = NO_EXTRAS


def parse_line(line: int, fields: object) -> Entry:
    try:
        return _parse(line, fields)
    except InputError as error:
        raise InputError(f"line {line}: {error}") from None


def _parse(line: int, fields: object) -> Entry:
    if not isinstance(fields, dict):
        raise InputError('this is not a JSON object; write it like {"title": "What was found"}')
    extras = load_extras(fields[KEY]) if fields.get(KEY) else NO_EXTRAS
    content = {
        **{name: text(fields, name) for name in TEXTS},
        **{name: texts(fields, name) for name in LISTS},
        "type": text(fields, "type") or DEFAULT_TYPE,
        "created_at": timestamp(fields, "created_at"),
    }
    if not (content["title"] or content["narrative"]):
        raise InputError('there is no "title" or "narrative"; give the observation one of them')
    supersedes = row_id(fields, "supersedes")
    if fields.get("supersedes") and not supersedes:
        raise InputError('"supersedes" is not an id; give the number of an observation')
    draft = Draft(
        **content,  # type: ignore[arg-type]
        uid=extras.uid or f"line:{digest(*[value or None for value in content.values()])}",
        checkout=extras.checkout,
        anchor=extras.anchor,
    )
    project = (text(fields, "project") or "").strip() or None
    return Entry(draft, project, line, row_id(fields, "id"), supersedes, extras)


def is_copy(draft: Draft, stored: Observation) -> bool:
    """Whether a line was printed from `stored`."""
    names = (*TEXTS, "type", "created_at")
    return all(getattr(draft, name) == getattr(stored, name) for name in names) and all(
        tuple(getattr(draft, name)) == getattr(stored, name) for name in LISTS
    )
