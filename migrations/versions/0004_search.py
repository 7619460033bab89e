"""Add the search index, and put the existing observations in it."""

import sqlalchemy as sa
from alembic import context, op

from branchmem.store.search_index import catch_up

revision = "0004"
down_revision = "0003"

# Terms arrive split, folded and stemmed, so each database only has to cut them at spaces.
SQLITE = (
    "CREATE VIRTUAL TABLE search_index"
    " USING fts5(title, body, tokenize = \"ascii tokenchars '|+#'\", columnsize = 0)",
    # Fewer, larger segments make an import a quarter faster.
    "INSERT INTO search_index (search_index, rank) VALUES ('hashsize', 8000000)",
    "CREATE TRIGGER search_index_delete AFTER DELETE ON observations"
    " BEGIN DELETE FROM search_index WHERE rowid = old.id; END",
)
TERMS = (
    "TSVECTOR GENERATED ALWAYS AS"
    " (array_to_tsvector(array_remove(string_to_array({}, ' '), ''))) STORED"
)
# Every search reads the whole list of pending entries, so it is kept short.
GIN = (
    "CREATE INDEX search_index_{0} ON search_index USING gin ({0})"
    " WITH (gin_pending_list_limit = 512)"
)
POSTGRESQL = (
    "CREATE TABLE search_index ("
    " rowid INTEGER PRIMARY KEY REFERENCES observations (id) ON DELETE CASCADE,"
    " title TEXT NOT NULL, body TEXT NOT NULL,"
    f" heading {TERMS.format('title')}, document {TERMS.format('title || body')})",
    GIN.format("heading"),
    GIN.format("document"),
)


def _is_sqlite() -> bool:
    return op.get_context().dialect.name == "sqlite"


def upgrade() -> None:
    for statement in SQLITE if _is_sqlite() else POSTGRESQL:
        op.execute(statement)
    op.create_table(
        "search_backlog", sa.Column("id", sa.Integer, primary_key=True, autoincrement=False)
    )
    op.execute("INSERT INTO search_backlog SELECT id FROM observations")
    # Terms are made in Python. After a script from --sql, the first search does this instead.
    if not context.is_offline_mode():
        catch_up(op.get_bind())


def downgrade() -> None:
    if _is_sqlite():
        op.execute("DROP TRIGGER search_index_delete")
    op.drop_table("search_backlog")
    op.drop_table("search_index")
