"""Checks, tidies and redacts an observation before it is stored."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from datetime import datetime, timezone
from functools import lru_cache
from itertools import chain

from branchmem.core.errors import InputError
from branchmem.core.records import COMMIT_ID, DEFAULT_TYPE, Draft, in_utc
from branchmem.core.redaction import PRIVATE, redact

# In characters. Names are indexed, and an index entry in PostgreSQL holds 2,704 bytes.
MAX_NAME = 500
MAX_TITLE = 10_000
MAX_TEXT = 1_000_000
_MOST_LINES = 1_000_000

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def compute_observation_content_hash(
    session_id: str | None, branch: str | None, title: str | None, narrative: str | None
) -> str:
    """The first 16 hex digits of the SHA-256 of the four, joined by NUL."""
    parts = ("" if part is None else str(part) for part in (session_id, branch, title, narrative))
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:16]


def prepare(draft: Draft) -> Draft:
    """The draft as it will be stored, or an InputError that says why it cannot be."""
    lists = [draft.facts, draft.concepts, draft.files_read, draft.files_modified]
    if str in map(type, lists):
        raise InputError("facts, concepts and files are lists; put a single one in brackets")
    _check_length("title", len(draft.title or ""), MAX_TITLE)
    size = len(draft.subtitle or "") + len(draft.narrative or "")
    _check_length("text", size + sum(map(len, chain(*lists))), MAX_TEXT)

    title, narrative = _text(draft.title), _text(draft.narrative)
    if not f"{title or ''}{narrative or ''}".replace(PRIVATE, "").strip():
        raise InputError("the observation is empty, or all <private>; give it a title")
    return Draft(
        title=title,
        subtitle=_text(draft.subtitle),
        narrative=narrative,
        type=_name("type", draft.type.lower()) or DEFAULT_TYPE,
        facts=_texts(draft.facts),
        concepts=_texts(draft.concepts),
        files_read=_texts(draft.files_read),
        files_modified=_texts(draft.files_modified),
        lines_written=draft.lines_written and max(0, min(draft.lines_written, _MOST_LINES)),
        session=_name("session", draft.session),
        agent=_name("agent", draft.agent),
        author=_name("author", draft.author),
        branch=_name("branch", draft.branch),
        uid=_name("uid", draft.uid),
        commit_sha=_commit(draft.commit_sha),
        created_at=in_utc(draft.created_at or datetime.now(timezone.utc)),
        supersedes=draft.supersedes,
        checkout=draft.checkout,
        anchor=draft.anchor,
        writer=_name("writer", draft.writer),
    )


def clean_name(what: str, name: str) -> str:
    """The name of a project, session or the like, as it is stored."""
    if cleaned := _name(what, name):
        return cleaned
    raise InputError(f"the {what} name is empty; give one")


def storable(text: str) -> str:
    """`text` without NUL and lone surrogates, which the databases refuse."""
    if text.isascii() and "\0" not in text:
        return text
    return _UNSTORABLE.sub("\ufffd", text)


@lru_cache(1_000)
def _name(what: str, name: str | None) -> str | None:
    if not name:
        return None
    _check_length(f"{what} name", len(name), MAX_NAME)
    return storable(name).strip() or None


def _text(text: str | None) -> str | None:
    return (redact(storable(text)).strip() or None) if text else None


def _texts(texts: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(_text, texts)))) if texts else ()


@lru_cache(1_000)
def _commit(commit: str | None) -> str | None:
    """Any name is kept, since other tools abbreviate. Only a full id can be visible."""
    name = _name("commit", commit)
    return name.lower() if name and COMMIT_ID.fullmatch(name.lower()) else name


def _check_length(what: str, length: int, limit: int) -> None:
    if length > limit:
        raise InputError(f"the {what} is over the limit of {limit:,} characters; shorten it")
