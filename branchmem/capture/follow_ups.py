"""Stores a turn in the light of earlier ones, which it may finish, repeat or continue."""

from __future__ import annotations

from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from branchmem.capture.distil import titles
from branchmem.core.parts import COMMITTED, DECISION, RULE, Parts
from branchmem.core.records import DEFAULT_TYPE, Draft
from branchmem.core.settings import setting
from branchmem.core.words import GENERAL, words_of
from branchmem.store import turns, write

if TYPE_CHECKING:
    from collections.abc import Sequence

    from sqlalchemy import Connection, Row

    from branchmem.capture.distil import Distilled, Errand

# A longer pause ends a conversation's topic.
_SAME_TALK = timedelta(hours=1)
_JOINED = 12_000  # characters of a narrative to which no more turns are joined


def store(connection: Connection, project_id: int, piece: Distilled, draft: Draft) -> int | None:
    """The id of the observation for a piece and its anchored draft. None if it needs none."""
    if draft.type == RULE:
        is_known = turns.has_rule(connection, project_id, draft)
        return None if is_known else turns.save(connection, project_id, draft)
    earlier = turns.before(connection, project_id, draft)
    if piece.errand and (work := _finished_work(piece.errand, draft, earlier)):
        for row in work:
            facts = (*row.facts, *piece.errand.facts)
            title = _retitled(row, piece, draft, is_only=len(work) == 1)
            write.amend(connection, row.id, title=title, facts=facts)
        return None
    if draft.type == DEFAULT_TYPE and piece.prompt:
        repeated = (row.id for row in earlier if _is_repeated(row, piece, draft))
        draft = replace(draft, supersedes=next(repeated, None))
    last = next((row for row in earlier if _is_in_same_talk(row, draft)), None)
    if last and not (piece.stands_alone or draft.supersedes) and _can_join(last, piece, draft):
        _join(connection, last, piece, draft)
        return None
    return turns.save(connection, project_id, draft)


def _finished_work(errand: Errand, draft: Draft, earlier: Sequence[Row[Any]]) -> list[Row[Any]]:
    """The observations whose edits an errand committed, or whose branch it offered for review."""
    work = [row for row in earlier if row.files_modified]
    if not draft.files_modified:
        on_branch = f" on {draft.branch}: "
        return [r for r in work if r.branch == draft.branch or on_branch in "".join(r.facts)]
    made_base = f"{COMMITTED} {(errand.base or '')[:7]}"
    return [
        row
        for row in work
        if row.commit_sha == errand.base
        and not set(row.files_modified).isdisjoint(draft.files_modified)
        and not (errand.base and made_base in "".join(row.facts))
    ]


def _is_repeated(row: Row[Any], piece: Distilled, draft: Draft) -> bool:
    """True if a finding had the same request and much the same answer, as a scheduled check has."""
    if (row.type, row.branch, row.subtitle) != (draft.type, draft.branch, draft.subtitle):
        return False
    if not Parts.read(row.subtitle, ()).goal and piece.prompt.lower() not in row.title.lower():
        return False
    old, new = (
        {w for w in words_of(text or "") if w.isalpha()}
        for text in (row.narrative, draft.narrative)
    )
    return 2 * len(old & new) >= len(old | new)


def _retitled(row: Row[Any], piece: Distilled, draft: Draft, *, is_only: bool) -> str:
    """The subject of the commit that has an observation's work, if its own title says less."""
    is_good = titles.is_all_of(row.narrative or "", row.title) or titles.stands_alone(row.title)
    # A commit may hold several turns' edits, and its subject tell of only one of them.
    told = words_of(f"{row.subtitle} {row.narrative}") - GENERAL
    is_its_own = is_only or len(told & words_of(draft.title or "")) > 2
    is_subject = piece.stands_alone and draft.files_modified and is_its_own
    return str(draft.title if is_subject and not (is_good or row.type == DECISION) else row.title)


def _is_in_same_talk(row: Row[Any], draft: Draft) -> bool:
    is_recent = draft.created_at and draft.created_at - row.created_at < _SAME_TALK
    is_here = (row.session, row.branch) == (draft.session, draft.branch)
    return bool(is_recent and is_here and row.type != RULE)


def _can_join(row: Row[Any], piece: Distilled, draft: Draft) -> bool:
    """True if a finding goes on from the one before it, and is visible exactly where that is."""
    if draft.type != DEFAULT_TYPE or not piece.conclusion or row.files_modified:
        return False
    # A model would write over the joined text, and gives each turn a title of its own.
    has_room = len(row.narrative or "") < _JOINED and not setting("MODEL")
    asked = words_of(piece.prompt) - GENERAL
    is_same_topic = 3 * len(asked & words_of(f"{row.subtitle} {row.narrative}")) >= len(asked)
    return has_room and is_same_topic and row.commit_sha == draft.commit_sha


def _join(connection: Connection, row: Row[Any], piece: Distilled, draft: Draft) -> None:
    if piece.conclusion not in (row.narrative or ""):
        texts = row.narrative, piece.prompt and f"Then asked: {piece.prompt}", piece.conclusion
        write.amend(
            connection,
            row.id,
            narrative="\n\n".join(filter(None, texts)),
            facts=(*row.facts, *draft.facts),
            files_read=(*row.files_read, *draft.files_read),
        )
