"""The command `db`: Alembic's migrations for an installed copy."""

from __future__ import annotations

import sys

import click

from branchmem.cli import render
from branchmem.cli.options import json_option


@click.group()
def db() -> None:
    """Upgrade, downgrade or show the database's schema.

    \b
    Example:
      branchmem db current
    """


@db.command()
@click.argument("revision", default="head")
@click.option("--sql", is_flag=True, help="Print the script, by default PostgreSQL's, and stop.")
def upgrade(revision: str, sql: bool) -> None:
    """Migrate to the newest schema, or to REVISION.

    \b
    Example:
      BRANCHMEM_DATABASE_URL=postgresql://db.example.com/memory branchmem db upgrade
    """
    from branchmem.store import migrate

    if sql:
        migrate.write_upgrade_script(revision, sys.stdout)
    else:
        click.echo(f"The schema is at {migrate.upgrade_store(revision)}.")


@db.command(context_settings={"ignore_unknown_options": True})
@click.argument("revision")
def downgrade(revision: str) -> None:
    """Migrate back to REVISION, -1 or base.

    Run it with the newer program. It drops what the later revisions hold, and backs a SQLite store
    up first.

    \b
    Example:
      branchmem db downgrade 0003
    """
    from branchmem.store import migrate

    click.echo(f"The schema is at {migrate.downgrade_store(revision) or 'base'}.")


@db.command()
@json_option
def current(as_json: bool) -> None:
    """Show the database's revision and the program's.

    \b
    Example:
      branchmem db current
    """
    from branchmem.store import schema

    revision, head = schema.revision_of_store(), schema.head_revision()
    if as_json:
        render.print_json({"current": revision, "head": head})
    else:
        click.echo(f"{head} (head)" if revision == head else f"{revision or 'base'} (head: {head})")


commands = [db]
