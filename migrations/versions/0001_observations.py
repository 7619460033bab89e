"""Create projects, sessions and observations."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _project_id() -> sa.Column[int]:
    return sa.Column("project_id", sa.Integer, sa.ForeignKey("projects.id"), nullable=False)


def upgrade() -> None:
    op.create_table(
        "projects",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("stamp", sa.Text, nullable=False, server_default=""),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "project_keys",
        sa.Column("key", sa.Text, primary_key=True),
        _project_id(),
    )
    op.create_table(
        "clones",
        sa.Column("id", sa.Text, primary_key=True),
        _project_id(),
        sa.Column("machine", sa.Text, nullable=False),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("root", sa.Text),
        sa.Column("remote", sa.Text),
    )
    op.create_table(
        "sessions",
        sa.Column("id", sa.Integer, primary_key=True),
        _project_id(),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("agent", sa.Text),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=False),
        sa.UniqueConstraint("project_id", "name"),
    )
    op.create_table(
        "observations",
        sa.Column("id", sa.Integer, primary_key=True),
        _project_id(),
        sa.Column("session_id", sa.Integer, sa.ForeignKey("sessions.id")),
        sa.Column("uid", sa.Text),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("content_hash", sa.Text, nullable=False),
        sa.Column("checkout", sa.Text),
        sa.Column("agent", sa.Text),
        sa.Column("author", sa.Text),
        sa.Column("title", sa.Text),
        sa.Column("subtitle", sa.Text),
        sa.Column("narrative", sa.Text),
        sa.Column("facts", sa.JSON, nullable=False, server_default="[]"),
        sa.Column("concepts", sa.JSON, nullable=False, server_default="[]"),
        sa.Column("files_read", sa.JSON, nullable=False, server_default="[]"),
        sa.Column("files_modified", sa.JSON, nullable=False, server_default="[]"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_observations_uid", "observations", ["project_id", "uid"], unique=True)
    op.create_index("ix_observations_session", "observations", ["session_id"])
    op.create_index("ix_observations_newest", "observations", ["project_id", "created_at", "id"])
    op.create_index("ix_observations_type", "observations", ["project_id", "type", "created_at"])
    op.create_table(
        "observation_files",
        sa.Column(
            "observation_id",
            sa.Integer,
            sa.ForeignKey("observations.id", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column(
            "path", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), primary_key=True
        ),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_observation_files_path", "observation_files", ["path", "observation_id"])


def downgrade() -> None:
    for table in (
        "observation_files",
        "observations",
        "sessions",
        "clones",
        "project_keys",
        "projects",
    ):
        op.drop_table(table)
