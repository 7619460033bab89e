"""Add a place for vectors. It stays empty unless semantic search is switched on."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    observation = sa.ForeignKey("observations.id", ondelete="CASCADE")
    op.create_table(
        "search_vectors",
        sa.Column("id", sa.Integer, observation, primary_key=True, autoincrement=False),
        sa.Column("vectors", sa.LargeBinary, nullable=False),
    )


def downgrade() -> None:
    op.drop_table("search_vectors")
