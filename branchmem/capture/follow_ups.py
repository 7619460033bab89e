"""Stores a turn's observation in the light of earlier ones, which it may finish or repeat."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from branchmem.capture.distil.words import words_of
from branchmem.core.parts import COMMITTED, RULE, Parts
from branchmem.core.records import DEFAULT_TYPE, Draft
from branchmem.store import turns, write

if TYPE_CHECKING:
    from collections.abc import Sequence

    from sqlalchemy import Connection, Row

    from branchmem.capture.distil import Distilled, Errand


def store(connection: Connection, project_id: int, piece: Distilled, draft: Draft) -> int | None:
    """The id of the observation for a piece and its anchored draft. None if it needs none."""
    if draft.type == RULE:
        if turns.has_rule(connection, project_id, draft):
            return None
    elif piece.errand:
        work = _finished_work(piece.errand, draft, turns.before(connection, project_id, draft))
        for row in work:
            write.add_facts(connection, row.id, piece.errand.facts)
        if work:
            return None
    elif draft.type == DEFAULT_TYPE and piece.prompt:
        earlier = turns.before(connection, project_id, draft)
        repeated = (row.id for row in earlier if _is_repeated(row, piece, draft))
        draft = replace(draft, supersedes=next(repeated, None))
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
