"""Add anchors and their evidence, promotions and corrections."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

# Plain integers: SQLite adds a foreign key only by rebuilding the table.
COLUMNS = ("anchor_id", "promotion_id", "supersedes_id")


def _project_id(*, primary_key: bool) -> sa.Column[int]:
    key = sa.ForeignKey("projects.id")
    return sa.Column("project_id", sa.Integer, key, nullable=False, primary_key=primary_key)


def upgrade() -> None:
    op.create_table(
        "anchors",
        sa.Column("id", sa.Integer, primary_key=True),
        _project_id(primary_key=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("commit_sha", sa.Text),
        sa.Column("origin", sa.Text),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_anchors_key", "anchors", ["project_id", "key"])
    op.create_table(
        "links",
        _project_id(primary_key=True),
        sa.Column("old_sha", sa.Text, primary_key=True),
        sa.Column("new_sha", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "fingerprints",
        _project_id(primary_key=True),
        sa.Column("commit_sha", sa.Text, primary_key=True),
        sa.Column("parent_sha", sa.Text, primary_key=True),
        sa.Column("authored", sa.BigInteger, nullable=False),
        sa.Column("paths", sa.Text, nullable=False),
        sa.Column("blobs", sa.BigInteger),
        sa.Column("pairs", sa.BigInteger),
        sa.Column("lines", sa.BigInteger),
    )
    for name in COLUMNS:
        op.add_column("observations", sa.Column(name, sa.Integer))

    op.execute(
        "INSERT INTO anchors (project_id, key, state, commit_sha)"
        " SELECT DISTINCT project_id, commit_sha, 'committed', commit_sha"
        " FROM observations WHERE commit_sha IS NOT NULL"
    )
    op.execute(
        "UPDATE observations SET anchor_id = (SELECT id FROM anchors"
        " WHERE anchors.project_id = observations.project_id AND key = observations.commit_sha)"
        " WHERE commit_sha IS NOT NULL"
    )
    # Anchor ids are new, so no cached verdict may be trusted.
    op.execute("UPDATE projects SET stamp = stamp || '+'")

    op.drop_index("ix_observations_newest", "observations")
    op.create_index(
        "ix_observations_newest",
        "observations",
        ["project_id", "created_at", "id", "anchor_id", "promotion_id"],
    )
    op.create_index("ix_observations_anchor", "observations", ["anchor_id", "promotion_id"])
    superseding = sa.text("supersedes_id IS NOT NULL")
    op.create_index(
        "ix_observations_supersedes",
        "observations",
        ["supersedes_id"],
        sqlite_where=superseding,
        postgresql_where=superseding,
    )


def downgrade() -> None:
    for name in ("supersedes", "anchor", "newest"):
        op.drop_index(f"ix_observations_{name}", "observations")
    op.create_index("ix_observations_newest", "observations", ["project_id", "created_at", "id"])
    for name in COLUMNS:
        op.drop_column("observations", name)
    for table in ("fingerprints", "links", "anchors"):
        op.drop_table(table)
