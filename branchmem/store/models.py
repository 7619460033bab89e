"""The tables, as the newest revision leaves them. Only the revisions ever create one."""

from __future__ import annotations

from datetime import datetime
from typing import Annotated, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from branchmem.core.records import in_utc


class UtcDateTime(TypeDecorator[datetime]):
    """SQLite keeps no time zone, so every time goes in and comes out as UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and in_utc(value)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and in_utc(value)


Id = Annotated[int, mapped_column(primary_key=True)]
Key = Annotated[str, mapped_column(primary_key=True)]
ProjectId = Annotated[int, mapped_column(ForeignKey("projects.id"))]
Texts = Annotated[list[str], mapped_column(JSON, server_default="[]")]


class Base(DeclarativeBase):
    __table__: ClassVar[Table]
    type_annotation_map = {str: Text, datetime: UtcDateTime}  # noqa: RUF012


class ProjectRow(Base):
    __tablename__ = "projects"

    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    # A new random value with each change to anchors or evidence. Cached verdicts check it.
    stamp: Mapped[str] = mapped_column(server_default="")


class ProjectKeyRow(Base):
    """Something that a new checkout can recognise its project by, such as the root commit."""

    __tablename__ = "project_keys"

    key: Mapped[Key]
    project_id: Mapped[ProjectId]


class CloneRow(Base):
    __tablename__ = "clones"

    id: Mapped[Key]
    project_id: Mapped[ProjectId]
    machine: Mapped[str]
    path: Mapped[str]
    root: Mapped[str | None]
    remote: Mapped[str | None]


class SessionRow(Base):
    __tablename__ = "sessions"
    __table_args__ = (UniqueConstraint("project_id", "name"),)

    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    name: Mapped[str]
    agent: Mapped[str | None]
    started_at: Mapped[datetime]


class ObservationRow(Base):
    __tablename__ = "observations"
    __table_args__ = (
        Index("ix_observations_uid", "project_id", "uid", unique=True),
        Index("ix_observations_session", "session_id"),
        # Holds all that the visibility filter reads, so that hidden rows are never fetched.
        Index(
            "ix_observations_newest", "project_id", "created_at", "id", "anchor_id", "promotion_id"
        ),
        Index("ix_observations_type", "project_id", "type", "created_at"),
        Index("ix_observations_branch", "branch", "project_id"),
        Index("ix_observations_commit_sha", "commit_sha", "project_id"),
        Index("ix_observations_anchor", "anchor_id", "promotion_id"),
        # Holds all that is needed to sum up the branches.
        Index(
            "ix_observations_work",
            "project_id",
            "branch",
            "anchor_id",
            "promotion_id",
            "created_at",
        ),
        Index(
            "ix_observations_supersedes",
            "supersedes_id",
            sqlite_where=text("supersedes_id IS NOT NULL"),
        ),
    )

    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    session_id: Mapped[int | None] = mapped_column(ForeignKey("sessions.id"))
    uid: Mapped[str | None]
    type: Mapped[str]
    created_at: Mapped[datetime]
    content_hash: Mapped[str]
    checkout: Mapped[str | None]
    agent: Mapped[str | None]
    author: Mapped[str | None]
    title: Mapped[str | None]
    subtitle: Mapped[str | None]
    narrative: Mapped[str | None]
    facts: Mapped[Texts]
    concepts: Mapped[Texts]
    files_read: Mapped[Texts]
    files_modified: Mapped[Texts]
    branch: Mapped[str | None]
    commit_sha: Mapped[str | None]
    # Both name anchors. An observation shows where either does, and everywhere with no anchor.
    anchor_id: Mapped[int | None]
    promotion_id: Mapped[int | None]
    supersedes_id: Mapped[int | None]


class ObservationFileRow(Base):
    """Finds observations by a file that they read or modified."""

    __tablename__ = "observation_files"
    __table_args__ = (Index("ix_observation_files_path", "path", "observation_id"),)

    observation_id: Mapped[Id] = mapped_column(ForeignKey("observations.id", ondelete="CASCADE"))
    # In byte order, so that a folder is a range.
    path: Mapped[Key] = mapped_column(Text().with_variant(Text(collation="C"), "postgresql"))


class AnchorRow(Base):
    __tablename__ = "anchors"
    __table_args__ = (Index("ix_anchors_key", "project_id", "key"),)

    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    key: Mapped[str]
    state: Mapped[str]
    commit_sha: Mapped[str | None]
    origin: Mapped[str | None]


class LinkRow(Base):
    __tablename__ = "links"

    project_id: Mapped[ProjectId] = mapped_column(primary_key=True)
    old_sha: Mapped[Key]
    new_sha: Mapped[Key]
    kind: Mapped[str]


class FingerprintRow(Base):
    __tablename__ = "fingerprints"

    project_id: Mapped[ProjectId] = mapped_column(primary_key=True)
    commit_sha: Mapped[Key]
    parent_sha: Mapped[Key]
    authored: Mapped[int] = mapped_column(BigInteger)
    paths: Mapped[str]
    blobs: Mapped[int | None] = mapped_column(BigInteger)
    pairs: Mapped[int | None] = mapped_column(BigInteger)
    lines: Mapped[int | None] = mapped_column(BigInteger)


# Queries are written on the tables: configuring mappers would slow every command's start.
projects = ProjectRow.__table__
project_keys = ProjectKeyRow.__table__
clones = CloneRow.__table__
sessions = SessionRow.__table__
observations = ObservationRow.__table__
observation_files = ObservationFileRow.__table__
anchors = AnchorRow.__table__
links = LinkRow.__table__
fingerprints = FingerprintRow.__table__
