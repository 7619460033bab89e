"""The tables, as the newest revision leaves them. Only the revisions ever create one.

`orm` maps them to classes, which commands do without: it would add a fifth to their start.
"""

from __future__ import annotations

from datetime import datetime

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)

from branchmem.core.records import in_utc


class UtcDateTime(TypeDecorator[datetime]):
    """SQLite keeps no time zone, so every time goes in and comes out as UTC."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and in_utc(value)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and in_utc(value)


def _project_id(*, primary_key: bool = False) -> Column[int]:
    project = ForeignKey("projects.id")
    return Column("project_id", Integer, project, nullable=False, primary_key=primary_key)


metadata = MetaData()

projects = Table(
    "projects",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    # A new random value with each change to anchors or evidence. Cached verdicts check it.
    Column("stamp", Text, nullable=False, server_default=""),
)

# What else leads to a project, such as a plain folder. Each key is "kind:value".
project_keys = Table(
    "project_keys",
    metadata,
    Column("key", Text, primary_key=True),
    _project_id(),
)

clones = Table(
    "clones",
    metadata,
    Column("id", Text, primary_key=True),
    _project_id(),
    Column("machine", Text, nullable=False),
    Column("path", Text, nullable=False),
    Column("root", Text),
    Column("remote", Text),  # origin
    Column("other_remotes", JSON, nullable=False, server_default="[]"),
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", Integer, primary_key=True),
    _project_id(),
    Column("name", Text, nullable=False),
    Column("agent", Text),
    Column("started_at", UtcDateTime, nullable=False),
    UniqueConstraint("project_id", "name"),
)

observations = Table(
    "observations",
    metadata,
    Column("id", Integer, primary_key=True),
    _project_id(),
    Column("session_id", Integer, ForeignKey("sessions.id")),
    Column("uid", Text),
    Column("type", Text, nullable=False),
    Column("created_at", UtcDateTime, nullable=False),
    Column("content_hash", Text, nullable=False),
    Column("checkout", Text),
    Column("agent", Text),
    Column("author", Text),
    Column("title", Text),
    Column("subtitle", Text),
    Column("narrative", Text),
    Column("facts", JSON, nullable=False, server_default="[]"),
    Column("concepts", JSON, nullable=False, server_default="[]"),
    Column("files_read", JSON, nullable=False, server_default="[]"),
    Column("files_modified", JSON, nullable=False, server_default="[]"),
    Column("lines_written", Integer),
    Column("branch", Text),
    Column("commit_sha", Text),
    # Both name anchors. An observation shows where either does, and everywhere with no anchor.
    Column("anchor_id", Integer),
    Column("promotion_id", Integer),
    Column("supersedes_id", Integer),
    # Who sent it through `sync`. NULL for one that was made in this store.
    Column("writer", Text),
    # When it was last rewritten, and when a person last did that or confirmed its words.
    Column("changed_at", UtcDateTime),
    Column("edited_at", UtcDateTime),
    # The uids of what it supersedes, nearest first, where other stores may have more of them.
    Column("corrects", JSON(none_as_null=True)),
    # Partial on PostgreSQL too. To say so here would import its dialect into every command.
    Index("ix_observations_corrects", "id", sqlite_where=text("corrects IS NOT NULL")),
    Index("ix_observations_uid", "project_id", "uid", unique=True),
    Index("ix_observations_session", "session_id"),
    # Holds all that the visibility filter reads, so that hidden rows are never fetched.
    Index("ix_observations_newest", "project_id", "created_at", "id", "anchor_id", "promotion_id"),
    # Holds all that summing up the branches reads.
    Index(
        "ix_observations_work", "project_id", "branch", "anchor_id", "promotion_id", "created_at"
    ),
    Index("ix_observations_type", "project_id", "type", "created_at"),
    Index("ix_observations_branch", "branch", "project_id"),
    Index("ix_observations_commit_sha", "commit_sha", "project_id"),
    Index("ix_observations_anchor", "anchor_id", "promotion_id"),
    Index(
        "ix_observations_supersedes",
        "supersedes_id",
        sqlite_where=text("supersedes_id IS NOT NULL"),
    ),
)

# Finds observations by a file that they read or modified.
observation_files = Table(
    "observation_files",
    metadata,
    Column(
        "observation_id",
        Integer,
        ForeignKey("observations.id", ondelete="CASCADE"),
        primary_key=True,
    ),
    # In byte order, so that a folder is a range.
    Column("path", Text().with_variant(Text(collation="C"), "postgresql"), primary_key=True),
    # The observation's, so that the newest on a file are found without a look at the others.
    Column("created_at", UtcDateTime),
    Index("ix_observation_files_path", "path", "created_at", "observation_id"),
)

anchors = Table(
    "anchors",
    metadata,
    Column("id", Integer, primary_key=True),
    _project_id(),
    Column("key", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("commit_sha", Text),
    Column("origin", Text),
    Index("ix_anchors_key", "project_id", "key"),
)

links = Table(
    "links",
    metadata,
    _project_id(primary_key=True),
    Column("old_sha", Text, primary_key=True),
    Column("new_sha", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("share", Integer),
    Column("witness", Text),
)

fingerprints = Table(
    "fingerprints",
    metadata,
    _project_id(primary_key=True),
    Column("commit_sha", Text, primary_key=True),
    Column("parent_sha", Text, primary_key=True),
    Column("authored", BigInteger, nullable=False),
    Column("paths", Text, nullable=False),
    Column("blobs", BigInteger),
    Column("pairs", BigInteger),
    Column("lines", BigInteger),
    Column("sample", Text),
    Column("author", Text),
    Column("subject_hash", BigInteger),
    Column("change_id", Text),
    Column("committed", BigInteger),
)

# The commit graph as full clones have seen it, for shallow ones. The columns are an Ancestry.
ancestry = Table(
    "ancestry",
    metadata,
    _project_id(primary_key=True),
    Column("tip", Text, primary_key=True),
    Column("since", BigInteger, primary_key=True),
    Column("committed", BigInteger, nullable=False),
    Column("graph", Text, nullable=False),
    Index("ix_ancestry_newest", "project_id", "since", "committed"),
)

# What is left of an erased observation, so that no sync or backfill stores it again. It has no
# project, because it outlives that too.
forgotten = Table(
    "forgotten",
    metadata,
    Column("uid", Text, primary_key=True),
    Column("session", Text),  # a digest of the name
    Column("created_at", UtcDateTime, nullable=False),  # the observation's
    Index("ix_forgotten_session", "session"),
)

# The files that `sync` has taken from each writer's ref, or sent. See `sharing.SharedFile`.
shared_files = Table(
    "shared_files",
    metadata,
    _project_id(primary_key=True),
    Column("remote", Text, primary_key=True),
    Column("writer", Text, primary_key=True),
    Column("object_id", Text, primary_key=True),
    Column("path", Text, nullable=False),
    Column("source", Text),
    Column("commits", JSON, nullable=False),
    Column("promoted", JSON, nullable=False),
    Column("lines", JSON, nullable=False),
)
