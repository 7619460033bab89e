"""Stores a turn in the light of earlier ones, which it may finish, repeat or continue."""

from __future__ import annotations

from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from branchmem.capture.distil import lines, titles
from branchmem.core.anchors import Anchor, State
from branchmem.core.parts import COMMITTED, DECISION, RULE, Parts
from branchmem.core.records import DEFAULT_TYPE, Draft
from branchmem.core.settings import setting
from branchmem.core.words import GENERAL, words_of
from branchmem.store import read, turns, write

if TYPE_CHECKING:
    from collections.abc import Sequence

    from sqlalchemy import Connection, Row

    from branchmem.capture.distil import Distilled, Errand

# A longer pause ends a conversation's topic.
_SAME_TALK = timedelta(hours=1)
_FOLLOWED = 4  # observations of a talk that a turn may go on from
_ASKED = 300  # characters of a request that give its topic
_JOINED = 12_000  # characters of a narrative to which no more turns are joined


def store(connection: Connection, project_id: int, piece: Distilled, draft: Draft) -> int | None:
    """The id of the observation for a piece and its anchored draft. None if it needs none."""
    if draft.type == RULE:
        is_known = turns.has_rule(connection, project_id, draft)
        return None if is_known else turns.save(connection, project_id, draft)
    earlier = turns.before(connection, project_id, draft)
    if piece.errand and (work := _finished_work(connection, piece.errand, draft, earlier)):
        namesake = _namesake(work, piece, draft)
        for row in work:
            title = draft.title if row is namesake else row.title
            write.amend(connection, row.id, title=title, facts=(*row.facts, *piece.errand.facts))
        return None
    if draft.type == DEFAULT_TYPE and piece.prompt:
        repeated = (row.id for row in earlier if _is_repeated(row, piece, draft))
        draft = replace(draft, supersedes=next(repeated, None))
    if piece.stands_alone or draft.supersedes:
        return turns.save(connection, project_id, draft)
    talk = [row for row in earlier if _is_in_same_talk(row, draft)][:_FOLLOWED]
    if continued := _continued(connection, piece, draft, talk):
        _join(connection, continued, piece, draft)
        return None
    if piece.was_agreed and draft.files_modified and talk and _is_proposal(talk[0]):
        draft = replace(draft, title=titles.after(talk[0].title, draft.files_modified))
    return turns.save(connection, project_id, draft)


def _finished_work(
    connection: Connection, errand: Errand, draft: Draft, earlier: Sequence[Row[Any]]
) -> list[Row[Any]]:
    """The observations whose edits an errand committed, or whose branch it offered for review."""
    work = [row for row in earlier if row.files_modified]
    if not draft.files_modified:
        on_branch = f" on {draft.branch}: "
        return [r for r in work if r.branch == draft.branch or on_branch in "".join(r.facts)]
    uncommitted = [
        row
        for row in work
        if row.commit_sha == errand.base
        and row.branch in (errand.branch, draft.branch)
        and not set(row.files_modified).isdisjoint(draft.files_modified)
        and not _has_committed(row, errand.base)
    ]
    found = read.by_ids(connection, [row.id for row in uncommitted])
    left_out = {o.id for o, anchor, *_ in found if anchor and _is_left_out(anchor, errand.base)}
    return [row for row in uncommitted if row.id not in left_out]


def _has_committed(row: Row[Any], commit: str | None) -> bool:
    return bool(commit and f"{COMMITTED} {commit[:7]} " in "".join(row.facts))


def _is_left_out(anchor: Anchor, base: str | None) -> bool:
    """True if no commit after `base` has the work: it was dropped, or only put files back."""
    has_edits = anchor.origin and anchor.origin.edits
    return anchor.state is State.THROWN_AWAY or (anchor.commit == base and not has_edits)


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


def _namesake(work: list[Row[Any]], piece: Distilled, draft: Draft) -> Row[Any] | None:
    """The one observation, if any, that takes a commit's subject for a title that says less."""
    if not (piece.stands_alone and draft.files_modified):
        return None
    subject = words_of(draft.title or "") - GENERAL
    # A commit may hold several turns' edits, and its subject tell of only one of them.
    own = (row for row in work if len(work) == 1 or len(subject & _words_in(row)) > 2)
    return max(filter(_is_vague, own), key=lambda row: len(subject & _words_in(row)), default=None)


def _continued(
    connection: Connection, piece: Distilled, draft: Draft, talk: list[Row[Any]]
) -> Row[Any] | None:
    """The newest observation on a finding's topic that can take it in."""
    # A model would write over the joined text, and gives each turn a title of its own.
    if draft.type != DEFAULT_TYPE or not piece.conclusion or setting("MODEL"):
        return None
    topic = words_of(f"{piece.prompt[:_ASKED]} {draft.title}") - GENERAL
    related = (row for row in talk if 4 * len(topic & _words_in(row)) >= len(topic))
    return next((row for row in related if _can_hold(connection, row, draft)), None)


def _is_proposal(row: Row[Any]) -> bool:
    return not row.files_modified and lines.stands_alone(row.title)


def _is_vague(row: Row[Any]) -> bool:
    is_its_own = row.type == DECISION or titles.is_all_of(row.narrative or "", row.title)
    return not (is_its_own or lines.stands_alone(row.title))


def _words_in(row: Row[Any]) -> set[str]:
    return words_of(f"{row.subtitle} {row.narrative}")


def _is_in_same_talk(row: Row[Any], draft: Draft) -> bool:
    is_recent = draft.created_at and draft.created_at - row.created_at < _SAME_TALK
    is_here = (row.session, row.branch) == (draft.session, draft.branch)
    return bool(is_recent and is_here and row.type != RULE)


def _can_hold(connection: Connection, row: Row[Any], draft: Draft) -> bool:
    """True if an observation has room for a finding, and is visible exactly where that is."""
    # Edits that are not committed yet may be thrown away, and would take the finding along.
    is_committed = _has_committed(row, draft.commit_sha)
    is_here = is_committed if row.files_modified else row.commit_sha == draft.commit_sha
    if not is_here or len(row.narrative or "") >= _JOINED:
        return False
    return any(_has_plain_fate(stored, draft) for stored in read.by_ids(connection, [row.id]))


def _has_plain_fate(stored: read.Stored, draft: Draft) -> bool:
    """False if it is promoted or superseded, or has edits that were made after the last commit."""
    origin = stored.anchor and stored.anchor.origin
    has_later_edits = origin and origin.edits and origin.base == draft.commit_sha
    return not (stored.promotion or stored.has_successor or has_later_edits)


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
