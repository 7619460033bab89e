"""Record the branch and commit of each observation. Older rows keep NULL, and show everywhere."""

import sqlalchemy as sa
from alembic import context, op

revision = "0002"
down_revision = "0001"

COLUMNS = ("branch", "commit_sha")


def upgrade() -> None:
    for name in COLUMNS:
        _add_unless_present(name)
        op.create_index(
            f"ix_observations_{name}", "observations", [name, "project_id"], if_not_exists=True
        )


def _add_unless_present(name: str) -> None:
    if op.get_context().dialect.name == "postgresql":
        # In SQL, so that the script from --sql has the guard too.
        op.execute(f"ALTER TABLE observations ADD COLUMN IF NOT EXISTS {name} TEXT")
    elif context.is_offline_mode() or name not in {
        column["name"] for column in sa.inspect(op.get_bind()).get_columns("observations")
    }:
        op.add_column("observations", sa.Column(name, sa.Text))


def downgrade() -> None:
    for name in COLUMNS:
        op.drop_index(f"ix_observations_{name}", "observations")
        op.drop_column("observations", name)
