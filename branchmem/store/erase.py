"""Erases observations from a store and from its backups, down to the bytes of a SQLite file."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import URL, Connection, bindparam, delete, exists, inspect, select, update

from branchmem.core.errors import StoreError
from branchmem.core.records import Filters
from branchmem.store import forgotten, models, projects, search_index, sharing
from branchmem.store.backups import backups_of
from branchmem.store.database import Database
from branchmem.store.dialect import one_of
from branchmem.store.engine import connect, sqlite_path
from branchmem.store.models import anchors, observations, sessions
from branchmem.store.selection import Selection

_POSTGRESQL_RETAINS = (
    "PostgreSQL keeps deleted rows on disk until `VACUUM FULL`, and in its WAL, replicas and "
    "backups until those expire."
)
_READER_RETAINS = (
    "Another process is reading the store, so its files keep the old pages until that one ends."
)
_columns = observations.c


class Chosen(NamedTuple):
    """An observation to erase. In a backup its id alone may be another's, after a restore."""

    id: int
    uid: str | None
    content_hash: str
    session: str | None
    created_at: datetime


_CHOSEN = select(
    _columns.id, _columns.uid, _columns.content_hash, sessions.c.name, _columns.created_at
).outerjoin(sessions)


def choose(
    connection: Connection, project_id: int, ids: Collection[int], filters: Filters
) -> list[Chosen]:
    """The observations that pass the filters, and are among `ids` if that names any."""
    conditions = Selection(project_id, filters).conditions(connection)
    if ids:
        conditions.append(one_of(connection, _columns.id, ids))
    query = _CHOSEN.where(*conditions).order_by(_columns.id)
    return list(map(Chosen._make, connection.execute(query)))


def purge(
    database: Database, chosen: Sequence[Chosen], whole: int | None = None, *, record: bool = True
) -> str | None:
    """Erase observations from every file. Returns where copies may remain, if anywhere.

    `whole` is a project to remove with them. `record` is that of `erase`.
    """
    path = sqlite_path(database.engine.url)
    # The store goes last: while it has the observations, a failure can be tried again.
    if path:
        _purge_backups(path, chosen, whole, record)
    _erase_chosen(database, chosen, whole, record)
    if path is None:
        return _POSTGRESQL_RETAINS
    try:
        return None if _scrub(database) else _READER_RETAINS
    except StoreError as error:
        return f"Fragments may remain in the file until the next `forget`: {error}."


def erase(connection: Connection, ids: Collection[int], *, record: bool = True) -> None:
    """Delete observations and what only they used, and `record` them as forgotten.

    The schema may be an older one, as in a backup.
    """
    tables = _tables(connection)
    chosen = one_of(connection, _columns.id, ids)
    query = select(_columns.project_id, _columns.session_id).distinct()
    owners = connection.execute(query.where(chosen)).all()
    for project_id in sorted({row.project_id for row in owners}):
        projects.restamp(connection, project_id)
        if models.shared_files.name in tables:
            sharing.keep_chains(connection, project_id, ids)

    links = select(_columns.id, _columns.supersedes_id, _columns.anchor_id, _columns.promotion_id)
    linked = connection.execute(links.where(chosen)).all() if anchors.name in tables else []
    if record and models.forgotten.name in tables:
        forgotten.record(connection, chosen)
    connection.execute(delete(observations).where(chosen))
    if linked:
        _mend_chains(connection, {row.id: row.supersedes_id for row in linked})
        drop_unused_anchors(connection, {id_ for row in linked for id_ in row[2:] if id_})
    emptied = one_of(connection, sessions.c.id, {row.session_id for row in owners} - {None})
    unused = ~exists().where(_columns.session_id == sessions.c.id)
    connection.execute(delete(sessions).where(emptied, unused))


def _erase_chosen(
    database: Database, chosen: Sequence[Chosen], whole: int | None, record: bool
) -> None:
    wanted = {each.id: each for each in chosen}
    with database.writing() as connection:
        rows = connection.execute(_CHOSEN.where(one_of(connection, _columns.id, wanted)))
        # An edit changes the hash, and an old backup may have no uid.
        ids = [
            row.id
            for row in rows
            if row.uid == wanted[row.id].uid or row.content_hash == wanted[row.id].content_hash
        ]
        erase(connection, ids, record=record)
        if whole is not None:
            drop_project(connection, whole)
        if search_index.search_index.name in _tables(connection):
            search_index.compact(connection)


def _tables(connection: Connection) -> set[str]:
    return set(inspect(connection).get_table_names())


def _mend_chains(connection: Connection, erased: Mapping[int, int | None]) -> None:
    """What superseded an erased observation now supersedes what that one did."""
    query = select(_columns.id, _columns.supersedes_id)
    mended = []
    for id_, older in connection.execute(
        query.where(one_of(connection, _columns.supersedes_id, erased))
    ):
        passed = {id_}  # an earlier release let an import make a cycle
        while older in erased and older not in passed:
            passed.add(older)
            older = erased[older]
        mended.append({"successor": id_, "older": None if older in passed else older})
    if mended:
        statement = update(observations).where(_columns.id == bindparam("successor"))
        connection.execute(statement.values(supersedes_id=bindparam("older")), mended)


def drop_unused_anchors(connection: Connection, ids: set[int]) -> None:
    for column in (_columns.anchor_id, _columns.promotion_id):
        ids -= set(
            connection.scalars(select(column).distinct().where(one_of(connection, column, ids)))
        )
    connection.execute(delete(anchors).where(one_of(connection, anchors.c.id, ids)))


def drop_project(connection: Connection, project_id: int) -> None:
    """Remove a project and its evidence, unless another process has stored in it meanwhile."""
    if connection.scalar(select(exists().where(_columns.project_id == project_id))):
        return
    present = _tables(connection)
    for table in reversed(models.metadata.sorted_tables):
        if table.name in present and "project_id" in table.c:
            connection.execute(delete(table).where(table.c.project_id == project_id))
    connection.execute(delete(models.projects).where(models.projects.c.id == project_id))


def _purge_backups(store: Path, chosen: Sequence[Chosen], whole: int | None, record: bool) -> None:
    # What a backup that was cut short leaves behind.
    for draft in store.parent.iterdir():
        if draft.name.startswith(f"{store.name}.backup-draft"):
            draft.unlink(missing_ok=True)
    for backup in backups_of(store):
        database = Database(connect(URL.create("sqlite", database=str(backup))))
        try:
            _erase_chosen(database, chosen, whole, record)
            _scrub(database)
        except StoreError as error:
            cause = str(getattr(error.__cause__, "orig", error.__cause__)).partition("\n")[0]
            raise StoreError(
                f"cannot erase from {backup}: {cause}; delete that backup, and try again"
            ) from error
        finally:
            database.close()


def _scrub(database: Database) -> bool:
    """Rewrite a SQLite file and empty its WAL. False if a reader still holds the old pages.

    `secure_delete` is not enough: moving rows between pages leaves copies in the gaps.
    """
    with database.reading() as connection:
        connection.exec_driver_sql("VACUUM")
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
