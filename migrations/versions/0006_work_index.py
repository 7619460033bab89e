"""Add an index from which the branches are summed up without reading their observations."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    columns = ["project_id", "branch", "anchor_id", "promotion_id", "created_at"]
    op.create_index("ix_observations_work", "observations", columns)


def downgrade() -> None:
    op.drop_index("ix_observations_work", "observations")
