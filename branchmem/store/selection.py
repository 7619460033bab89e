"""The one visibility filter, and the filters that users add, as SQL conditions.

Verdicts reach the database as a mask: one byte for each anchor id. Testing a row is then a
look-up by position, however many commits the project has.
"""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import dataclass, replace

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    LargeBinary,
    Text,
    and_,
    case,
    cast,
    exists,
    func,
    literal,
    or_,
    select,
    true,
)

from branchmem.core.anchors import Visibility
from branchmem.core.drafts import MAX_NAME, storable
from branchmem.core.parts import RULE
from branchmem.core.records import Filters
from branchmem.store.dialect import built_once, one_of
from branchmem.store.models import anchors, observation_files, observations, sessions

Condition = ColumnElement[bool]

_successors = observations.alias("successors")
_rules = observations.alias("rules")
_promoted = observations.alias("promoted")
_NO_FILTERS = Filters()
_FEW = 1_000  # observations that pass a filter, up to which a query starts from them


@dataclass(frozen=True)
class Selection:
    """The observations of one project that a read may return."""

    project_id: int
    filters: Filters = _NO_FILTERS
    # The full rule, or plain ancestry. With neither, every branch is selected.
    mask: bytes | None = None
    ancestors: frozenset[str] | None = None
    # The ids that pass the filters, where `narrowed` has found them to be few.
    among: tuple[int, ...] | None = None

    def narrowed(self, connection: Connection) -> Selection:
        """The same, with the ids that pass the filters, if one of those leaves few.

        A query walks from the newest observation until its page is full. With a filter that
        few pass, it would walk to the oldest, and no planner can tell which filter is such.
        """
        filtering = self._filtering(connection) if self.among is None else []
        for one in filtering:
            others = and_(true(), *(other for other in filtering if other is not one))
            id_ = case((others, cast(observations.c.id, Text))).label("id")
            first = select(id_).where(one).limit(_FEW).subquery()
            summary = select(func.count(), func.aggregate_strings(first.c.id, ","))
            count, ids = connection.execute(summary).one()
            if count < _FEW:
                return replace(self, among=tuple(json.loads(f"[{ids or ''}]")))
        return self

    def conditions(self, connection: Connection) -> list[Condition]:
        """What to put in the WHERE clause of a query on `observations`."""
        found = [observations.c.project_id == self.project_id]
        if not self.filters.all:
            found.append(_current(connection, replace(self, filters=_NO_FILTERS, among=None)))
        return self._with_filters(connection, found)

    def as_test(self, connection: Connection) -> Condition:
        """The conditions as a mere test, so that no planner walks the whole project for them."""
        return and_(*self.conditions(connection)).is_(True)

    def is_own(self, anchor_id: int | None) -> bool:
        """True for an anchor of this line of work, which the default branch does not have yet."""
        verdict = self.mask[anchor_id - 1 : anchor_id] if self.mask and anchor_id else b""
        return Visibility.OWN in verdict

    def hidden_conditions(self, connection: Connection) -> list[Condition]:
        """The same for those that pass the filters, but belong to other branches."""
        scope = observations.c.project_id == self.project_id
        if self.mask is not None:
            # By way of the anchors, so that the cost follows what is hidden and not the store.
            scope = observations.c.anchor_id.in_(
                select(anchors.c.id).where(
                    anchors.c.project_id == self.project_id, ~_shows(self.mask, anchors.c.id)
                )
            )
        return self._with_filters(connection, [scope, ~self.visible(connection, observations)])

    def superseded_conditions(self, connection: Connection) -> list[Condition]:
        """The same for those that are visible, and are left out for a successor."""
        replaced = _successors.c.supersedes_id
        ids = select(replaced).where(replaced.is_not(None), self.visible(connection, _successors))
        here = observations.c.project_id == self.project_id, self.visible(connection, observations)
        return self._with_filters(connection, [observations.c.id.in_(ids), and_(*here).is_(True)])

    def visible(self, connection: Connection, table: FromClause) -> Condition:
        """The visibility filter itself, on `observations` or an alias of it."""
        if self.ancestors is not None:
            commit = table.c.commit_sha
            return commit.is_(None) | one_of(connection, commit, self.ancestors)
        if self.mask is None:
            return table.c.id.is_not(None)
        is_rule = (_rules.c.project_id == self.project_id, _rules.c.type == RULE)
        return or_(
            table.c.anchor_id.is_(None),
            _shows(self.mask, table.c.anchor_id),
            table.c.promotion_id.is_not(None) & _shows(self.mask, table.c.promotion_id),
            # By id, so that a hidden row is still never fetched.
            table.c.id.in_(select(_rules.c.id).where(*is_rule)),
        )

    def _with_filters(self, connection: Connection, conditions: list[Condition]) -> list[Condition]:
        if self.among is None:
            return [*conditions, *self._filtering(connection)]
        return [one_of(connection, observations.c.id, self.among), and_(*conditions).is_(True)]

    def _filtering(self, connection: Connection) -> list[Condition]:
        """A condition for each filter, which an index can answer alone. The strictest is first."""
        filters, c = self.filters, observations.c
        found: list[Condition] = []
        in_project = c.project_id == self.project_id
        if filters.commits or filters.anchors:
            promoted = one_of(connection, _promoted.c.promotion_id, filters.anchors)
            found.append(
                one_of(connection, c.commit_sha, filters.commits)
                | one_of(connection, c.anchor_id, filters.anchors)
                | c.id.in_(select(_promoted.c.id).where(promoted))
            )
        if filters.sessions:
            named = one_of(connection, sessions.c.name, [*map(storable, filters.sessions)])
            chosen = select(sessions.c.id).where(sessions.c.project_id == self.project_id, named)
            found.append(c.session_id.in_(chosen))
        if filters.files:
            about = select(observation_files.c.observation_id)
            found.append(c.id.in_(about.where(under(connection, filters.files))))
        for column, values in (c.branch, filters.branches), (c.type, filters.types):
            if values:
                found.append(in_project & one_of(connection, column, [*map(storable, values)]))
        since = [c.created_at >= filters.since] if filters.since else []
        until = [c.created_at < filters.until] if filters.until else []
        return [*found, and_(in_project, *since, *until)] if since or until else found


@built_once
def _current(connection: Connection, selection: Selection) -> Condition:
    """Visible, and not superseded by one that is."""
    superseded = exists().where(
        _successors.c.supersedes_id == observations.c.id, selection.visible(connection, _successors)
    )
    return selection.visible(connection, observations) & ~superseded


def _shows(mask: bytes, anchor_id: ColumnElement[int]) -> Condition:
    """Tests an anchor's byte in the mask. That of an anchor newer than the mask is empty."""
    verdict = func.substr(literal(mask, LargeBinary), anchor_id, 1, type_=LargeBinary)
    return verdict > bytes([Visibility.HIDDEN])


def as_stored(paths: Collection[str]) -> list[str]:
    """The paths as `observation_files` has them."""
    return [storable(path).rstrip("/")[:MAX_NAME] for path in paths]


def under(connection: Connection, paths: Collection[str]) -> Condition:
    """A file is one of `paths`, or lies in a folder among the first hundred."""
    column = observation_files.c.path
    names = as_stored(paths)
    if "." in names:
        return column.is_not(None)
    # "0" is the character after "/".
    inside = ((column > f"{name}/") & (column < f"{name}0") for name in names[:100])
    return or_(one_of(connection, column, names), *inside)
