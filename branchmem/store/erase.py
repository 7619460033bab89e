"""Erases observations from a store and from its backups, down to the bytes of a SQLite file."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import URL, Connection, bindparam, delete, exists, inspect, select, update

from branchmem.core.errors import StoreError
from branchmem.core.records import Filters
from branchmem.store import forgotten, models, projects, search_index
from branchmem.store.backups import backups_of
from branchmem.store.database import Database
from branchmem.store.dialect import one_of
from branchmem.store.engine import connect
from branchmem.store.models import anchors, observations, sessions
from branchmem.store.selection import Selection

_columns = observations.c


class Doomed(NamedTuple):
    id: int
    # With the id, this finds it in a backup: after a restore, the id alone may be another's.
    content_hash: str
    session: str | None
    created_at: datetime


def choose(
    connection: Connection, project_id: int, ids: Collection[int], filters: Filters
) -> list[Doomed]:
    """Those on any branch that pass the filters, and are among `ids` if that names any."""
    conditions = Selection(project_id, filters).conditions(connection)
    if ids:
        conditions.append(one_of(connection, _columns.id, ids))
    query = select(_columns.id, _columns.content_hash, sessions.c.name, _columns.created_at)
    query = query.select_from(observations.outerjoin(sessions)).where(*conditions)
    return list(map(Doomed._make, connection.execute(query.order_by(_columns.id))))


def erase(connection: Connection, doomed: Collection[Doomed], whole: int | None) -> None:
    """Delete them, and what only they used. `whole` is a project to remove with them.

    The schema may be an older one, as in a backup.
    """
    tables = set(inspect(connection).get_table_names())
    wanted = {each.id: each.content_hash for each in doomed}
    query = select(_columns.id, _columns.content_hash, _columns.project_id, _columns.session_id)
    rows = connection.execute(query.where(one_of(connection, _columns.id, wanted))).all()
    rows = [row for row in rows if wanted[row.id] == row.content_hash]
    for project_id in sorted({row.project_id for row in rows}):
        projects.restamp(connection, project_id)

    chosen = one_of(connection, _columns.id, [row.id for row in rows])
    links = select(_columns.id, _columns.supersedes_id, _columns.anchor_id, _columns.promotion_id)
    linked = connection.execute(links.where(chosen)).all() if anchors.name in tables else []
    if models.forgotten.name in tables:
        forgotten.record(connection, chosen)
    connection.execute(delete(observations).where(chosen))
    if linked:
        _mend_chains(connection, {row.id: row.supersedes_id for row in linked})
        drop_unused_anchors(connection, {id_ for row in linked for id_ in row[2:] if id_})
    emptied = one_of(connection, sessions.c.id, {row.session_id for row in rows} - {None})
    unused = ~exists().where(_columns.session_id == sessions.c.id)
    connection.execute(delete(sessions).where(emptied, unused))

    if whole is not None:
        _drop_project(connection, whole, tables)
    if search_index.search_index.name in tables:
        search_index.compact(connection)


def _mend_chains(connection: Connection, erased: Mapping[int, int | None]) -> None:
    """What superseded an erased observation now supersedes what that one did."""
    query = select(_columns.id, _columns.supersedes_id)
    mended = []
    for id_, older in connection.execute(
        query.where(one_of(connection, _columns.supersedes_id, erased))
    ):
        while older in erased:
            older = erased[older]
        mended.append({"successor": id_, "older": older})
    if mended:
        statement = update(observations).where(_columns.id == bindparam("successor"))
        connection.execute(statement.values(supersedes_id=bindparam("older")), mended)


def drop_unused_anchors(connection: Connection, ids: set[int]) -> None:
    for column in (_columns.anchor_id, _columns.promotion_id):
        ids -= set(
            connection.scalars(select(column).distinct().where(one_of(connection, column, ids)))
        )
    connection.execute(delete(anchors).where(one_of(connection, anchors.c.id, ids)))


def _drop_project(connection: Connection, project_id: int, present: Collection[str]) -> None:
    """Unless another process has stored in it meanwhile."""
    if connection.scalar(select(exists().where(_columns.project_id == project_id))):
        return
    for table in reversed(models.metadata.sorted_tables):
        if table.name in present and "project_id" in table.c:
            connection.execute(delete(table).where(table.c.project_id == project_id))
    connection.execute(delete(models.projects).where(models.projects.c.id == project_id))


def erase_in_backups(store: Path, doomed: Collection[Doomed], whole: int | None) -> None:
    # What a backup that was cut short leaves behind.
    for draft in store.parent.iterdir():
        if draft.name.startswith(f"{store.name}.backup-draft"):
            draft.unlink(missing_ok=True)
    for backup in backups_of(store):
        database = Database(connect(URL.create("sqlite", database=str(backup))))
        try:
            with database.writing() as connection:
                erase(connection, doomed, whole)
            scrub(database)
        except StoreError as error:
            cause = str(getattr(error.__cause__, "orig", error.__cause__)).partition("\n")[0]
            raise StoreError(
                f"cannot erase from {backup}: {cause}; delete that backup, and try again"
            ) from error
        finally:
            database.close()


def scrub(database: Database) -> bool:
    """Rewrite a SQLite file and empty its WAL. False if a reader still holds the old pages.

    `secure_delete` is not enough: moving rows between pages leaves copies in the gaps.
    """
    with database.reading() as connection:
        connection.exec_driver_sql("VACUUM")
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
