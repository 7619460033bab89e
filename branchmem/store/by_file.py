"""Finds the newest observations on files and folders, without sorting all that name them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from sqlalchemy import Connection, Executable, bindparam, select

from branchmem.store.dialect import built_once, count_up_to, one_of
from branchmem.store.models import observation_files, observations
from branchmem.store.selection import Selection, as_stored, under

_FEW_FILES = 8  # that are asked for one by one
_MANY = 1_000  # observations in the folders
_RECENT = 20_000  # observations of the project that are asked, one after another

_c, _file = observations.c, observation_files.c
_INSIDE = select(_file.path).where(_file.path > bindparam("from"), _file.path < bindparam("to"))
_ONE_INSIDE = _INSIDE.limit(1)


def newest_ids(connection: Connection, selection: Selection, limit: int) -> list[int] | None:
    """The newest `limit` that the selection's files have. None where sorting them is cheaper."""
    paths = as_stored(selection.filters.files)
    others = replace(selection, filters=replace(selection.filters, files=()))
    if len(paths) > _FEW_FILES or any(_is_folder(connection, path) for path in paths):
        return _among_recent(connection, others, paths, limit)
    query = _on_file(connection, others, limit)
    found = {
        tuple(row) for path in paths for row in connection.execute(query, {"path": path}).all()
    }
    return [id_ for _, id_ in sorted(found, reverse=True)[:limit]]


def last_ids(
    connection: Connection, selection: Selection, paths: Collection[str], limit: int
) -> list[int]:
    """The highest `limit` of the selected ids that name one of these very paths."""
    about = select(_file.observation_id).where(one_of(connection, _file.path, paths))
    query = select(_c.id).where(_c.id.in_(about), *selection.conditions(connection))
    return list(connection.scalars(query.order_by(_c.id.desc()).limit(limit))) if paths else []


def _is_folder(connection: Connection, path: str) -> bool:
    inside = {"from": f"{path}/", "to": f"{path}0"}
    return path == "." or connection.scalar(_ONE_INSIDE, inside) is not None


@built_once
def _on_file(connection: Connection, selection: Selection, limit: int) -> Executable:
    selected = selection.as_test(connection)
    key = (_file.created_at, _file.observation_id)
    query = select(*key).join(observations).where(_file.path == bindparam("path"), selected)
    return query.order_by(*(column.desc() for column in key)).limit(limit)


def _among_recent(
    connection: Connection, selection: Selection, paths: Sequence[str], limit: int
) -> list[int] | None:
    """The newest `limit`, if the paths are busy enough to fill them from recent observations."""
    about = select(_file.observation_id).where(under(connection, paths))
    if connection.scalar(select(count_up_to(_MANY, about))) != _MANY:
        return None

    times = select(_c.created_at).where(_c.project_id == selection.project_id)
    start = connection.scalar(times.order_by(_c.created_at.desc()).offset(_RECENT).limit(1))
    # As a value and not an EXISTS, which a planner could turn back into a join.
    mention = about.where(_file.observation_id == _c.id).limit(1).scalar_subquery()
    query = select(_c.id).where(*selection.conditions(connection), mention.is_not(None))
    if start:
        query = query.where(_c.created_at >= start)
    found = list(
        connection.scalars(query.order_by(_c.created_at.desc(), _c.id.desc()).limit(limit))
    )
    return found if len(found) == limit else None
