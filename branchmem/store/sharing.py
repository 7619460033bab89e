"""The queries of `sync`: which files of a remote were dealt with, what may go, and corrections."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, func, insert, select, union

from branchmem.core.parts import RULE
from branchmem.store.dialect import one_of
from branchmem.store.models import observations, shared_files
from branchmem.store.write import set_column

_LONGEST_CHAIN = 20  # corrections of corrections

_c = observations.c
_f = shared_files.c


class SharedFile(NamedTuple):
    """A file of a writer's ref or, with no path, its commit."""

    object_id: str
    path: str = ""
    # A checksum of each observation's line, by uid.
    lines: Mapping[str, int] = {}
    promoted: Sequence[str] = ()
    # The commits that it tells of, whose work is thus known to have been pushed.
    commits: Sequence[str] = ()
    # For a file that was written here, a digest of what it was made from.
    source: str | None = None


class SharedFiles:
    """The files that a project has received from one remote, or sent there."""

    def __init__(self, connection: Connection, project_id: int, remote: str) -> None:
        self._connection = connection
        self._key = {"project_id": project_id, "remote": remote}
        self._scope = (_f.project_id == project_id) & (_f.remote == remote)

    def _select(self, *columns: Any, where: Iterable[Any] = ()) -> Sequence[Row[Any]]:
        return self._connection.execute(select(*columns).where(self._scope, *where)).all()

    def tips(self) -> dict[str, str]:
        """For each writer, the commit of which all was taken."""
        rows = self._select(_f.writer, _f.object_id, where=[_f.path == ""])
        return {row.writer: row.object_id for row in rows}

    def sources(self, writer: str) -> dict[str, str | None]:
        """The `source` of each of a writer's files, by its object id."""
        rows = self._select(_f.object_id, _f.source, where=[_f.writer == writer])
        return {row.object_id: row.source for row in rows}

    def load(self, writer: str, object_ids: Collection[str]) -> list[SharedFile]:
        chosen = [_f.writer == writer, one_of(self._connection, _f.object_id, object_ids)]
        columns = (_f[name] for name in SharedFile._fields)
        return list(map(SharedFile._make, self._select(*columns, where=chosen)))

    def commits(self, folder: str) -> set[str]:
        """The commits that any writer's files in a folder tell of."""
        rows = self._select(_f.commits, where=[_f.path.startswith(folder)])
        return {commit for row in rows for commit in row.commits}

    def add(self, writer: str, files: Collection[SharedFile]) -> None:
        self.drop(writer, [file.object_id for file in files])
        if rows := [{**self._key, "writer": writer, **file._asdict()} for file in files]:
            self._connection.execute(insert(shared_files), rows)

    def drop(self, writer: str, object_ids: Collection[str]) -> None:
        chosen = (_f.writer == writer, one_of(self._connection, _f.object_id, object_ids))
        self._connection.execute(delete(shared_files).where(self._scope, *chosen))

    def outdate(self, uids: Collection[str], but: str) -> None:
        """Have the files with one of `uids` read again, unless they are those of `but`."""
        tips = self.tips()
        for row in self._select(_f.writer, _f.object_id, _f.lines, where=[_f.writer != but]):
            if not row.lines.keys().isdisjoint(uids):
                [file] = self.load(row.writer, [row.object_id])
                self.drop(row.writer, [row.object_id, tips.get(row.writer, "")])
                self.add(row.writer, [file._replace(object_id=f"outdated {row.object_id}")])


def size(connection: Connection, project_id: int) -> int:
    return connection.scalar(select(func.count()).where(_c.project_id == project_id)) or 0


def own_rows(connection: Connection, project_id: int, writer: str) -> Sequence[Any]:
    """What decides whether an observation goes, for each that is not another writer's."""
    columns = _c["id", "uid", "changed_at", "lines_written", "anchor_id", "promotion_id", "type"]
    # With the sum, SQLite walks the table in order, where by index it would sort every row.
    own = (_c.project_id + 0 == project_id, _c.writer.is_(None) | (_c.writer == writer))
    return connection.execute(select(*columns, _c.author).where(*own).order_by(_c.id)).all()


def owners(connection: Connection, project_id: int, uids: Collection[str]) -> dict[str, Row[Any]]:
    """The id, writer, author and type of each of `uids` that the project has."""
    query = select(_c.uid, _c.id, _c.writer, _c.author, _c.type)
    wanted = (_c.project_id == project_id, one_of(connection, _c.uid, uids))
    return {row.uid: row for row in connection.execute(query.where(*wanted))}


def confirmed(connection: Connection, ids: Collection[int]) -> set[int]:
    """The ids, among those of received observations, whose words a person has confirmed here."""
    query = select(_c.id).where(one_of(connection, _c.id, ids), _c.edited_at.is_not(None))
    return set(connection.scalars(query))


def uids_from(connection: Connection, project_id: int, writer: str) -> list[str]:
    query = select(_c.uid).where(_c.project_id == project_id, _c.writer == writer)
    return list(connection.scalars(query))


def chains(connection: Connection, project_id: int) -> dict[int, list[str]]:
    """For each correction, the uid of what it supersedes, of what that one does, and so on."""
    rows = _corrections(connection, project_id)

    def chain(id_: int) -> list[str]:
        uids: list[str] = []
        while (row := rows.get(id_)) and len(uids) < _LONGEST_CHAIN:
            if row.corrects:
                return [*uids, *row.corrects][:_LONGEST_CHAIN]
            uids += [row.older] if row.older else []
            id_ = row.supersedes_id
        return uids

    return {id_: chain(id_) for id_ in rows}


def keep_chains(connection: Connection, project_id: int, erased: Collection[int]) -> None:
    """Let corrections remember what is about to be erased here, as teammates may still have it."""
    query = select(_c.id).where(one_of(connection, _c.supersedes_id, erased))
    if ids := connection.scalars(query.where(_c.project_id == project_id)).all():
        found = chains(connection, project_id)
        set_column(connection, "corrects", {id_: found[id_] for id_ in ids})


def join_corrections(connection: Connection, project_id: int) -> None:
    """Let each correction supersede the nearest observation of its chain that is here."""
    rows = _corrections(connection, project_id)
    here = owners(connection, project_id, {u for row in rows.values() for u in row.corrects or ()})
    older = {id_: row.supersedes_id for id_, row in rows.items()}
    joined = {}
    for row in rows.values():
        target = next((here[uid] for uid in row.corrects or () if uid in here), None)
        if target is None or target.id == row.supersedes_id:
            continue
        # A rule is a person's own word, which nobody else can take back.
        if row.writer and target.type == RULE and target.author != row.author:
            continue
        # Observations that superseded each other would all be hidden.
        passed, next_id = {row.id}, target.id
        while next_id and next_id not in passed:
            passed.add(next_id)
            next_id = older.get(next_id)
        if not next_id:
            older[row.id] = joined[row.id] = target.id
    set_column(connection, "supersedes_id", joined)


def _corrections(connection: Connection, project_id: int) -> dict[int, Row[Any]]:
    older = observations.alias()
    # Each half has an index of its own.
    ids = union(*(select(_c.id).where(c.is_not(None)) for c in (_c.supersedes_id, _c.corrects)))
    query = (
        select(_c.id, _c.supersedes_id, _c.corrects, _c.writer, _c.author)
        .add_columns(older.c.uid.label("older"))
        .outerjoin(older, older.c.id == _c.supersedes_id)
        .where(_c.id.in_(ids), _c.project_id + 0 == project_id)
    )
    return {row.id: row for row in connection.execute(query.order_by(_c.id))}
