"""The Alembic environment, for both the `alembic` command and branchmem itself."""

from alembic import context
from alembic.util import CommandError
from sqlalchemy import Connection

from branchmem.core.errors import BranchmemError
from branchmem.store import migrate as migrating
from branchmem.store.engine import resolve_url
from branchmem.store.models import metadata
from branchmem.store.schema import connected


def migrate(connection: Connection) -> None:
    context.configure(
        connection=connection,
        target_metadata=metadata,
        include_name=migrating.is_modelled,
        transactional_ddl=True,
    )
    context.run_migrations()


def print_script() -> None:
    """Without a database URL the script is PostgreSQL's, since SQLite migrates itself."""
    url = resolve_url(None, default="postgresql://")
    context.configure(url=url, literal_binds=True, dialect_opts={"paramstyle": "named"})
    with context.begin_transaction():
        context.run_migrations()


def migrate_configured_store() -> None:
    url = context.config.get_main_option("sqlalchemy.url")
    with connected(url) as engine, migrating.exclusively(engine) as connection:
        migrate(connection)


try:
    if context.is_offline_mode():
        print_script()
    elif "connection" in context.config.attributes:
        migrate(context.config.attributes["connection"])
    else:
        migrate_configured_store()
except BranchmemError as error:
    raise CommandError(str(error)) from error
