"""The queries behind the viewer: pages, the notes on a line of work, and signs of change."""

from __future__ import annotations

from datetime import datetime

from sqlalchemy import BigInteger, Connection, cast, func, literal, select, tuple_

from branchmem.store.models import clones, fingerprints, observations
from branchmem.store.reading import NEWEST_FIRST, STORED, Stored, by_ids, read
from branchmem.store.selection import Selection

_c = observations.c


def clone_paths(connection: Connection, project_id: int, machine: str) -> list[str]:
    here = (clones.c.project_id == project_id, clones.c.machine == machine)
    return sorted(set(connection.scalars(select(clones.c.path).where(*here))))


def page(
    connection: Connection, selection: Selection, limit: int, after: tuple[datetime, int] | None
) -> list[Stored]:
    """Newest first, from just past the observation with the time and id `after`."""
    query = STORED.where(*selection.conditions(connection)).order_by(*NEWEST_FIRST).limit(limit)
    if after:
        mark = tuple_(literal(after[0], _c.created_at.type), literal(after[1]))
        query = query.where(tuple_(_c.created_at, _c.id) < mark)
    return read(connection, query)


def newest_on(
    connection: Connection, project_id: int, branch: str | None, limit: int, until: datetime
) -> list[Stored]:
    """A branch's newest up to a time, oldest first."""
    # By the branch's index. The one on time would be read to its end for a small, old branch.
    own = select(_c.id, _c.created_at).where(_c.branch == branch, _c.project_id == project_id)
    mine = own.cte().prefix_with("MATERIALIZED")
    query = select(mine.c.id).where(mine.c.created_at <= until).limit(limit)
    ids = connection.scalars(query.order_by(mine.c.created_at.desc(), mine.c.id.desc())).all()
    return by_ids(connection, ids[::-1])


def recorded_parents(connection: Connection, project_id: int) -> dict[str, str]:
    """A parent of each fingerprinted commit, which git itself may have collected since."""
    query = select(fingerprints.c.commit_sha, fingerprints.c.parent_sha)
    rows = connection.execute(query.where(fingerprints.c.project_id == project_id))
    return {row.commit_sha: row.parent_sha for row in rows}


def tally(connection: Connection, project_id: int) -> tuple[object, ...]:
    """Figures that change when an observation is added, promoted or forgotten."""
    # Asked apart, each is a look-up or a plain count in an index.
    mine = _c.project_id == project_id
    newest = select(_c.created_at, _c.id).where(mine).order_by(*NEWEST_FIRST).limit(1)
    promoted = func.sum(cast(_c.id, BigInteger) * _c.promotion_id)
    queries = (
        select(func.count()).where(mine),
        newest,
        select(promoted).where(mine, _c.promotion_id.is_not(None)),
    )
    return tuple(value for query in queries for row in connection.execute(query) for value in row)
