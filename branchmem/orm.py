"""Declarative models on the store's tables, and the visibility rule as a criterion.

What a Session adds, changes or deletes goes through the same functions as any other write. No
command imports this module, because the ORM would add a fifth to its start.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timezone
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, event, inspect, select
from sqlalchemy.ext.mutable import MutableList
from sqlalchemy.orm import (
    DeclarativeBase,
    Mapped,
    ORMExecuteState,
    Session,
    object_session,
    relationship,
    validates,
)
from sqlalchemy.orm.attributes import set_committed_value

from branchmem.checkout import Checkout
from branchmem.core.drafts import clean_name, prepare
from branchmem.core.errors import InputError
from branchmem.core.records import LIST_FIELDS, Draft, Filters
from branchmem.store import erase, models, projects, search_index, write
from branchmem.store.database import Database
from branchmem.store.dialect import is_writing

__all__ = ["AgentSession", "Base", "Observation", "Project", "visible"]

# `erase` deletes a row before the Session's own statement does.
_ERASED_FIRST = {"confirm_deleted_rows": False}


class Base(DeclarativeBase):
    """Its metadata is what Alembic compares against. Only the revisions create tables."""

    metadata = models.metadata


class Project(Base):
    """A repository, with all its clones and worktrees."""

    __table__ = models.projects
    __mapper_args__ = _ERASED_FIRST

    id: Mapped[int]
    name: Mapped[str]
    observations: Mapped[list[Observation]] = relationship(
        back_populates="project", cascade="all", order_by=models.observations.c.id
    )

    @validates("name")
    def _clean_name(self, _key: str, name: str) -> str:
        return clean_name("project", name)

    def __repr__(self) -> str:
        return f"Project(id={self.id}, name={self.name!r})"


class AgentSession(Base):
    """One conversation with an agent. It is removed with its last observation."""

    __table__ = models.sessions
    __mapper_args__ = _ERASED_FIRST

    id: Mapped[int]
    project_id: Mapped[int]
    name: Mapped[str]
    agent: Mapped[str | None]
    started_at: Mapped[datetime]
    project: Mapped[Project] = relationship()
    observations: Mapped[list[Observation]] = relationship(
        back_populates="session", cascade="all", order_by=models.observations.c.id
    )

    @validates("name")
    def _clean_name(self, _key: str, name: str) -> str:
        return clean_name("session", name)

    def __repr__(self) -> str:
        return f"AgentSession(id={self.id}, name={self.name!r})"


class Observation(Base):
    """A finding, decision or change. It is anchored at `commit_sha`, or else shows everywhere."""

    __table__ = models.observations
    __mapper_args__ = _ERASED_FIRST

    id: Mapped[int]
    project_id: Mapped[int]
    session_id: Mapped[int | None]
    type: Mapped[str]
    title: Mapped[str | None]
    subtitle: Mapped[str | None]
    narrative: Mapped[str | None]
    facts: Mapped[list[str]]
    concepts: Mapped[list[str]]
    files_read: Mapped[list[str]]
    files_modified: Mapped[list[str]]
    branch: Mapped[str | None]
    commit_sha: Mapped[str | None]
    created_at: Mapped[datetime]
    agent: Mapped[str | None]
    author: Mapped[str | None]
    supersedes_id: Mapped[int | None]
    content_hash: Mapped[str]
    project: Mapped[Project] = relationship(back_populates="observations")
    session: Mapped[AgentSession | None] = relationship(back_populates="observations")

    def __repr__(self) -> str:
        return f"Observation(id={self.id}, title={self.title!r})"


def visible(
    session: Session, project: str | Project, cwd: str | os.PathLike[str] = "."
) -> ColumnElement[bool]:
    """A criterion for the project's observations that the checkout at `cwd` recalls just now."""
    session.flush()
    connection = session.connection()
    # A second connection would wait for this one's lock, and would not see its rows.
    database = _InTransaction(connection) if is_writing(connection) else Database(connection.engine)
    checkout = Checkout(database, cwd, project if isinstance(project, str) else project.name)
    return and_(*checkout.selection(Filters(), checkout.view()).conditions(connection))


class _InTransaction(Database):
    """A store whose reads and writes are all part of the caller's open transaction."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection.engine)
        self._connection = connection

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        yield self._connection

    @contextmanager
    def writing(self, wait: float | None = None) -> Iterator[Connection]:
        with self._connection.begin_nested():
            yield self._connection


# What a caller may set. The write path derives the other columns from these.
_GIVEN = (*write.SAME_NAME, "session_id", "supersedes_id")


@event.listens_for(Observation, "before_insert")
def _prepare(_mapper: object, connection: Connection, new: Observation) -> None:
    project_id = new.project_id or (new.session and new.session.project_id)
    if not project_id:
        raise InputError("the observation has no project; give it `project` or `project_id`")
    given = {name: value for name in _GIVEN if (value := getattr(new, name)) is not None}
    draft = prepare(Draft(**_as_draft_fields(connection, project_id, given)))
    draft = replace(draft, uid=draft.uid or write.new_uid())
    projects.lock(connection, project_id)
    for name, value in write.columns_of(connection, project_id, [draft])[0].items():
        setattr(new, name, list(value) if name in LIST_FIELDS else value)
    inspect(new).info["draft"] = draft


@event.listens_for(Observation, "after_insert")
def _index(_mapper: object, connection: Connection, new: Observation) -> None:
    write.index(connection, {new.id: inspect(new).info.pop("draft")})


@event.listens_for(Observation, "before_update")
def _change(_mapper: object, connection: Connection, changed: Observation) -> None:
    """Makes the change itself, and so leaves the Session nothing to write."""
    state, table = inspect(changed), models.observations
    names = [name for name in table.c.keys() if state.attrs[name].history.has_changes()]  # noqa: SIM118
    if derived := [name for name in names if name not in _GIVEN]:
        raise InputError(f"an observation's {derived[0]} cannot be changed; add a new observation")
    if not names:
        return
    given = {name: getattr(changed, name) for name in names}
    changes = _as_draft_fields(connection, changed.project_id, given)
    if write.change(connection, changed.id, **changes) != changed.id:
        raise InputError(
            f"observation {changed.id} is a teammate's; add a correction, with `supersedes_id`"
        )
    row = connection.execute(select(table).where(table.c.id == changed.id)).one()
    for name, value in row._asdict().items():
        setattr(changed, name, value)  # which makes a list one whose changes are noticed
        set_committed_value(changed, name, getattr(changed, name))


@event.listens_for(Observation, "before_delete")
def _erase(_mapper: object, connection: Connection, deleted: Observation) -> None:
    erase.erase(connection, [deleted.id])
    if session := object_session(deleted):
        session.info[_ERASED_IN] = connection


@event.listens_for(Project, "before_delete")
def _drop(_mapper: object, connection: Connection, deleted: Project) -> None:
    erase.drop_project(connection, deleted.id)


_ERASED_IN = "branchmem erased in"


@event.listens_for(Session, "after_flush")
def _compact(session: Session, _context: object) -> None:
    """Once for all that a flush has erased, since it rewrites the whole index."""
    if connection := session.info.pop(_ERASED_IN, None):
        search_index.compact(connection)


@event.listens_for(AgentSession, "before_insert")
def _start(_mapper: object, _connection: Connection, new: AgentSession) -> None:
    new.started_at = new.started_at or datetime.now(timezone.utc)


@event.listens_for(Session, "do_orm_execute")
def _refuse_statements(call: ORMExecuteState) -> None:
    """They reach the table without passing the events above."""
    writes = call.is_insert or call.is_update or call.is_delete
    if writes and call.bind_mapper is Observation.__mapper__:
        raise InputError(
            "a bulk statement would bypass masking and the search index; load the observations, "
            "and add, change or delete them one by one"
        )


def _as_draft_fields(
    connection: Connection, project_id: int, columns: dict[str, Any]
) -> dict[str, Any]:
    """The same values, as a Draft names them."""
    fields = dict(columns)
    if "supersedes_id" in fields:
        fields["supersedes"] = fields.pop("supersedes_id")
    if "session_id" in fields:
        id_, table = fields.pop("session_id"), models.sessions
        own = select(table.c.name).where(table.c.id == id_, table.c.project_id == project_id)
        fields["session"] = connection.scalar(own)
        if id_ and not fields["session"]:
            raise InputError("the session is not of the observation's project; give one that is")
    return fields


for _name in LIST_FIELDS:
    MutableList.associate_with_attribute(getattr(Observation, _name))
