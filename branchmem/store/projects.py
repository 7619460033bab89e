"""Projects, and the keys and clones that lead to them."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Table,
    bindparam,
    delete,
    exists,
    func,
    select,
    update,
)

from branchmem.core.drafts import clean_name
from branchmem.core.errors import InputError, NotFoundError
from branchmem.core.records import Project
from branchmem.store import models
from branchmem.store.dialect import insert_new, is_sqlite
from branchmem.store.models import (
    clones,
    observation_files,
    observations,
    project_keys,
    projects,
    sessions,
)

# The id of a project that is not stored, because nothing was written to it yet.
NO_PROJECT = 0
# Starts the key of a project that was imported by its folder name, and awaits its checkout.
WAITING = "waiting:"


class ProjectRef(NamedTuple):
    id: int
    name: str
    stamp: str


class Clone(NamedTuple):
    id: str
    project_id: int
    machine: str
    path: str
    root: str | None  # None while it is shallow or empty
    remote: str | None
    other_remotes: tuple[str, ...] = ()

    @property
    def origin(self) -> str | None:
        """The address of `origin`. Release 0.2 put the machine's id before a path."""
        return self.remote and self.remote.removeprefix(f"{self.machine}/")


def _find(connection: Connection, condition: ColumnElement[bool]) -> ProjectRef | None:
    row = connection.execute(select(projects).where(condition)).first()
    return ProjectRef._make(row) if row else None


_NAMED = select(projects).where(projects.c.name == bindparam("name"))


def named(connection: Connection, name: str) -> ProjectRef | None:
    row = connection.execute(_NAMED, {"name": clean_name("project", name)}).first()
    return ProjectRef._make(row) if row else None


def with_id(connection: Connection, project_id: int) -> ProjectRef | None:
    return _find(connection, projects.c.id == project_id)


def with_key(connection: Connection, key: str) -> ProjectRef | None:
    owner = select(project_keys.c.project_id).where(project_keys.c.key == key)
    return _find(connection, projects.c.id == owner.scalar_subquery())


# Built once, since every read begins with it.
_OF_CLONE = select(projects).join(clones).where(clones.c.id == bindparam("clone"))


def of_clone(connection: Connection, clone_id: str) -> ProjectRef | None:
    row = connection.execute(_OF_CLONE, {"clone": clone_id}).first()
    return ProjectRef._make(row) if row else None


def require(connection: Connection, name: str) -> ProjectRef:
    if found := named(connection, name):
        return found
    raise NotFoundError(f"there is no project called {name!r}; `branchmem projects` lists them")


def ensure(connection: Connection, name: str) -> ProjectRef:
    """The project of that name, which is created if there is none."""
    return named(connection, name) or _create(connection, name) or require(connection, name)


def create(connection: Connection, wanted_name: str) -> ProjectRef:
    """A new project, called `wanted_name` or, where that is taken, such as "api-2"."""
    while not (project := _create(connection, free_name(connection, wanted_name))):
        pass  # another process took the name first
    return project


def free_name(connection: Connection, wanted: str) -> str:
    """`wanted`, or the first of `wanted`-2, -3 and so on that no project has."""
    names = (wanted if number == 1 else f"{wanted}-{number}" for number in count(1))
    return next(name for name in names if not named(connection, name))


def _create(connection: Connection, name: str) -> ProjectRef | None:
    values = {"name": clean_name("project", name), "stamp": _new_stamp()}
    connection.execute(insert_new(connection, projects).values(values))
    return _find(connection, projects.c.stamp == values["stamp"])


_LOCK = update(projects).where(projects.c.id == bindparam("project")).values(stamp=projects.c.stamp)


def lock(connection: Connection, project_id: int) -> None:
    """Make the project's other writers wait for the end of this transaction."""
    connection.execute(_LOCK, {"project": project_id})


def lock_all(connection: Connection) -> None:
    """Make other processes that meet a new checkout wait, so that it gets one project."""
    if is_sqlite(connection):
        lock(connection, 0)
    else:
        connection.execute(select(func.pg_advisory_xact_lock(int.from_bytes(b"projects", "big"))))


def restamp(connection: Connection, project_id: int) -> str:
    """Outdate the project's cached verdicts, in every checkout."""
    stamp = _new_stamp()
    connection.execute(update(projects).where(projects.c.id == project_id).values(stamp=stamp))
    return stamp


def _new_stamp() -> str:
    return os.urandom(8).hex()


def claim_key(connection: Connection, key: str, project_id: int) -> None:
    """Give `key` to the project, unless another has it."""
    connection.execute(insert_new(connection, project_keys).values(key=key, project_id=project_id))


def release_key(connection: Connection, key: str) -> None:
    connection.execute(delete(project_keys).where(project_keys.c.key == key))


def keys_of(connection: Connection, project_id: int) -> list[str]:
    query = select(project_keys.c.key).where(project_keys.c.project_id == project_id)
    return sorted(connection.scalars(query))


def keys_of_kind(connection: Connection, kind: str) -> dict[str, int]:
    """For the keys "kind:value", each value with its project."""
    rows = connection.execute(select(project_keys).where(project_keys.c.key.startswith(f"{kind}:")))
    return {key.partition(":")[2]: project_id for key, project_id in rows}


def has_checkout(connection: Connection, project_id: int, *, but: str | None = None) -> bool:
    """Whether a clone or a key leads to the project. Keys that start with `but` do not count."""
    keys = exists().where(project_keys.c.project_id == project_id)
    keys = keys.where(~project_keys.c.key.startswith(but)) if but else keys
    return bool(connection.scalar(select(keys | exists().where(clones.c.project_id == project_id))))


def find_clone(connection: Connection, clone_id: str) -> Clone | None:
    row = connection.execute(select(clones).where(clones.c.id == clone_id)).first()
    return _to_clone(row) if row else None


def clones_by_project(connection: Connection) -> dict[int, list[Clone]]:
    """Every known clone, by its project's id, oldest project first."""
    found: dict[int, list[Clone]] = {}
    for row in connection.execute(select(clones).order_by(clones.c.project_id, clones.c.id)):
        found.setdefault(row.project_id, []).append(_to_clone(row))
    return found


def _to_clone(row: Row[Any]) -> Clone:
    return Clone._make([*row[:-1], tuple(row.other_remotes)])


def roots(connection: Connection) -> list[str]:
    """The root commits of all known clones."""
    root = clones.c.root
    return list(connection.scalars(select(root).distinct().where(root.is_not(None))))


def oldest_with_root(connection: Connection, root: str) -> ProjectRef | None:
    first = select(func.min(clones.c.project_id)).where(clones.c.root == root)
    return _find(connection, projects.c.id == first.scalar_subquery())


def save_clone(connection: Connection, clone: Clone) -> None:
    connection.execute(insert_new(connection, clones).values(clone._asdict()))
    connection.execute(update(clones).where(clones.c.id == clone.id).values(clone._asdict()))


def summaries(connection: Connection, machine: str) -> list[Project]:
    paths = defaultdict(set)
    for project_id, path in connection.execute(
        select(clones.c.project_id, clones.c.path).where(clones.c.machine == machine)
    ):
        paths[project_id].add(path)
    size = select(func.count()).where(observations.c.project_id == projects.c.id)
    rows = connection.execute(select(projects.c.id, projects.c.name, size.scalar_subquery()))
    found = (Project(name, total, tuple(sorted(paths[id_]))) for id_, name, total in rows)
    return sorted(found, key=lambda project: project.name)


def rename(connection: Connection, project_id: int, name: str) -> None:
    if (other := named(connection, name)) and other.id != project_id:
        raise InputError(
            f"a project is already called {name!r}; choose another name, or join the two with "
            "`branchmem projects merge`"
        )
    cleaned = clean_name("project", name)
    connection.execute(update(projects).where(projects.c.id == project_id).values(name=cleaned))


def merge(connection: Connection, source: int, target: int) -> None:
    """Move all that `source` holds into `target`, and remove `source`."""
    if source == target:
        raise InputError("a project cannot be merged into itself; name two different projects")
    for project_id in sorted((source, target)):
        restamp(connection, project_id)

    twin = sessions.alias()
    same_name = select(sessions.c.id, twin.c.id).join(twin, twin.c.name == sessions.c.name)
    for old, new in connection.execute(
        same_name.where(sessions.c.project_id == source, twin.c.project_id == target)
    ).all():
        connection.execute(
            update(observations).where(observations.c.session_id == old).values(session_id=new)
        )
        connection.execute(delete(sessions).where(sessions.c.id == old))
    clashing = update(observations).where(_in_both(observations, ["uid"], source, target))
    connection.execute(clashing.values(uid=observations.c.uid + f"+{_new_stamp()}"))

    for table in models.metadata.sorted_tables:
        if "project_id" in table.primary_key.columns:
            key = [column.name for column in table.primary_key if column.name != "project_id"]
            connection.execute(delete(table).where(_in_both(table, key, source, target)))
        if "project_id" in table.c:
            moved = update(table).where(table.c.project_id == source)
            connection.execute(moved.values(project_id=target))
    connection.execute(delete(projects).where(projects.c.id == source))


def _in_both(table: Table, key: Iterable[str], source: int, target: int) -> ColumnElement[bool]:
    twin = table.alias()
    alike = (twin.c[name] == table.c[name] for name in key)
    return (table.c.project_id == source) & exists().where(twin.c.project_id == target, *alike)


# A range of letters, because collations disagree about punctuation.
_WAITING_KEYS = select(project_keys).where(
    project_keys.c.key > "waiting", project_keys.c.key < "waitinh"
)


class Waiting(NamedTuple):
    """An imported project that is known only by the name of its folder."""

    folder: str
    project: ProjectRef

    @property
    def key(self) -> str:
        return WAITING + self.folder


def waiting(connection: Connection) -> list[Waiting]:
    return sorted(
        Waiting(key.removeprefix(WAITING), project)
        for key, project_id in connection.execute(_WAITING_KEYS).all()
        if (project := with_id(connection, project_id))
    )


def newest_commits(connection: Connection, project_id: int, limit: int) -> list[str]:
    commit = observations.c.commit_sha
    query = select(commit).where(observations.c.project_id == project_id, commit.is_not(None))
    newest = query.order_by(observations.c.created_at.desc()).limit(limit)
    return sorted(set(connection.scalars(newest)))


def newest_paths(connection: Connection, project_id: int, limit: int) -> list[str]:
    query = select(observation_files.c.path).join(observations)
    newest = query.order_by(observations.c.created_at.desc()).limit(limit)
    return sorted(set(connection.scalars(newest.where(observations.c.project_id == project_id))))
