"""Add what 0.3.0 stores. Each subject has one function to add it, and one to remove it."""

import sqlalchemy as sa
from alembic import context, op

from branchmem.store.search_index import catch_up

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    add_forgotten()
    add_sharing()
    add_remotes()
    add_likeness()
    add_ancestry()
    add_sizes()
    add_file_times()
    add_search_terms()


def downgrade() -> None:
    drop_search_terms()
    drop_file_times()
    drop_sizes()
    op.drop_table("ancestry")
    drop_likeness()
    drop_remotes()
    drop_sharing()
    drop_forgotten()


def add_forgotten() -> None:
    op.create_table(
        "forgotten",
        sa.Column("uid", sa.Text, primary_key=True),
        sa.Column("session", sa.Text),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_index("ix_forgotten_session", "forgotten", ["session"])
    # An observation is forgotten and shared by its uid, so each needs one.
    op.execute("UPDATE observations SET uid = content_hash || '-' || id WHERE uid IS NULL")


def drop_forgotten() -> None:
    op.drop_table("forgotten")


def add_sharing() -> None:
    op.add_column("observations", sa.Column("writer", sa.Text))
    for name in ("changed_at", "edited_at"):
        op.add_column("observations", sa.Column(name, sa.DateTime(timezone=True)))
    op.add_column("observations", sa.Column("corrects", sa.JSON))
    some = sa.text("corrects IS NOT NULL")
    op.create_index(
        "ix_observations_corrects", "observations", ["id"], sqlite_where=some, postgresql_where=some
    )
    op.create_table(
        "shared_files",
        sa.Column("project_id", sa.Integer, sa.ForeignKey("projects.id"), primary_key=True),
        sa.Column("remote", sa.Text, primary_key=True),
        sa.Column("writer", sa.Text, primary_key=True),
        sa.Column("object_id", sa.Text, primary_key=True),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("source", sa.Text),
        sa.Column("commits", sa.JSON, nullable=False),
        sa.Column("promoted", sa.JSON, nullable=False),
        sa.Column("lines", sa.JSON, nullable=False),
    )


def drop_sharing() -> None:
    op.drop_table("shared_files")
    op.drop_index("ix_observations_corrects", "observations")
    for name in ("corrects", "edited_at", "changed_at", "writer"):
        op.drop_column("observations", name)


def add_remotes() -> None:
    op.add_column(
        "clones", sa.Column("other_remotes", sa.JSON, nullable=False, server_default="[]")
    )


def drop_remotes() -> None:
    op.drop_column("clones", "other_remotes")
    # The earlier program finds a new clone's project by this key.
    op.execute(
        "INSERT INTO project_keys (key, project_id)"
        " SELECT 'root:' || root, min(project_id) FROM clones"
        " WHERE 'root:' || root NOT IN (SELECT key FROM project_keys) GROUP BY root"
    )


def add_likeness() -> None:
    op.add_column("links", sa.Column("share", sa.Integer))
    op.add_column("links", sa.Column("witness", sa.Text))
    op.add_column("fingerprints", sa.Column("sample", sa.Text))
    op.add_column("fingerprints", sa.Column("author", sa.Text))
    op.add_column("fingerprints", sa.Column("subject_hash", sa.BigInteger))
    op.add_column("fingerprints", sa.Column("change_id", sa.Text))
    op.add_column("fingerprints", sa.Column("committed", sa.BigInteger))


def drop_likeness() -> None:
    # The earlier program would take a commit that was never diffed for one that it has dealt with.
    op.execute(
        "DELETE FROM fingerprints WHERE commit_sha NOT IN"
        " (SELECT commit_sha FROM fingerprints WHERE blobs IS NOT NULL)"
    )
    for column in ("committed", "change_id", "subject_hash", "author", "sample"):
        op.drop_column("fingerprints", column)
    op.drop_column("links", "witness")
    op.drop_column("links", "share")


def add_ancestry() -> None:
    op.create_table(
        "ancestry",
        sa.Column("project_id", sa.Integer, sa.ForeignKey("projects.id"), primary_key=True),
        sa.Column("tip", sa.Text, primary_key=True),
        sa.Column("since", sa.BigInteger, primary_key=True),
        sa.Column("committed", sa.BigInteger, nullable=False),
        sa.Column("graph", sa.Text, nullable=False),
    )
    op.create_index("ix_ancestry_newest", "ancestry", ["project_id", "since", "committed"])


def add_sizes() -> None:
    op.add_column("observations", sa.Column("lines_written", sa.Integer))


def drop_sizes() -> None:
    op.drop_column("observations", "lines_written")


def add_file_times() -> None:
    files, index = "observation_files", "ix_observation_files_path"
    op.drop_index(index, files)
    op.add_column(files, sa.Column("created_at", sa.DateTime(timezone=True)))
    op.execute(
        "UPDATE observation_files SET created_at ="
        " (SELECT created_at FROM observations WHERE id = observation_id)"
    )
    op.create_index(index, files, ["path", "created_at", "observation_id"])


def drop_file_times() -> None:
    files, index = "observation_files", "ix_observation_files_path"
    op.drop_index(index, files)
    op.drop_column(files, "created_at")
    op.create_index(index, files, ["path", "observation_id"])


def add_search_terms() -> None:
    """Index everything again, with Porter's stems and with labels."""
    drop_search_terms()
    # Terms are made in Python. After a script from --sql, the first search does this instead.
    if not context.is_offline_mode():
        catch_up(op.get_bind())


def drop_search_terms() -> None:
    """Empty the index. Whichever release searches next fills it with its own terms."""
    op.execute("DELETE FROM search_index")
    op.execute("DELETE FROM search_backlog")
    op.execute("INSERT INTO search_backlog SELECT id FROM observations")
