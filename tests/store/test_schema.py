"""The revisions, and the care that is taken in applying them."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import event, inspect, text

from branchmem import SchemaError, open_engine
from branchmem.store import migrate, schema
from branchmem.store.backups import backups_of
from branchmem.store.models import metadata
from tests.support.commands import BRANCHMEM, run, run_json
from tests.support.stories import sees

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]
FIRST_REVISION_ROWS = (
    "INSERT INTO projects (name) VALUES ('shop')",
    "INSERT INTO sessions (project_id, name, started_at) VALUES (1, 's', '2026-10-01 12:00:00')",
    "INSERT INTO observations (project_id, session_id, type, title, content_hash, created_at)"
    " VALUES (1, 1, 'finding', 'Old', '0', '2026-10-01 12:00:00')",
)


@pytest.fixture(params=["sqlite", "postgres"])
def empty_url(request, home, monkeypatch):
    if request.param == "sqlite":
        return f"sqlite:///{home / 'branchmem.db'}"
    server = request.getfixturevalue("postgres")
    monkeypatch.setenv("BRANCHMEM_DATABASE_URL", server.url(server.create_database()))
    return os.environ["BRANCHMEM_DATABASE_URL"]


def execute(url, *statements):
    with schema.connected(url) as engine, engine.begin() as connection:
        for statement in statements:
            connection.execute(text(statement))


def tables(url):
    with schema.connected(url) as engine:
        return set(inspect(engine).get_table_names()) - {"alembic_version"}


def alembic(*arguments):
    command = [sys.executable, "-m", "alembic", *arguments]
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)


def test_the_models_agree_with_the_newest_revision(url):
    with schema.connected(url) as engine, engine.connect() as connection:
        options = {"include_name": migrate.is_modelled, "compare_type": True}
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, metadata) == []


def test_rows_of_the_first_revision_stay_visible_everywhere(empty_url, repo):
    migrate.upgrade_store("0001")
    execute(empty_url, *FIRST_REVISION_ROWS)
    migrate.upgrade_store()
    repo.branch("feat")
    [old] = run_json(repo, "search", "old", "--project", "shop")
    assert (old["session"], old["branch"], old["commit_sha"]) == ("s", None, None)


@pytest.mark.parametrize("present", [["branch"], ["commit_sha"], ["branch", "commit_sha"]])
def test_columns_that_are_there_already_are_kept(empty_url, repo, present):
    migrate.upgrade_store("0001")
    execute(empty_url, *FIRST_REVISION_ROWS)
    for name in present:
        execute(empty_url, f"ALTER TABLE observations ADD COLUMN {name} TEXT")
        execute(empty_url, f"UPDATE observations SET {name} = '{'1' * 40}'")
    migrate.upgrade_store()
    assert sees(repo, project="shop", all=True) == "Old"
    assert sees(repo, project="shop") == ("" if "commit_sha" in present else "Old")


def test_every_revision_can_be_undone_and_done_again(memory, repo):
    memory.store("A", session="s", files_read=["app.py"])
    memory.close()
    for revision in reversed(schema.known_revisions()[1:-1]):
        assert migrate.downgrade_store(revision) == revision
    migrate.upgrade_store()
    assert sees(repo, session="s", file="app.py") == "A"
    assert migrate.downgrade_store("base") is None
    assert tables(None) == set()


def test_alembic_upgrades_the_configured_store_from_the_checkout(empty_url, repo):
    assert alembic("upgrade", "head").returncode == 0
    assert run_json(repo, "db", "current")["current"] == schema.head_revision()


def test_the_printed_script_builds_the_schema_in_postgresql(postgres, repo):
    script = alembic("upgrade", "head", "--sql").stdout
    assert script == run(repo, "db", "upgrade", "--sql").stdout
    name = postgres.create_database()
    postgres.execute(script, name)
    run(repo, "store", "A", BRANCHMEM_DATABASE_URL=postgres.url(name))


def test_postgresql_is_migrated_only_on_request(postgres, repo, monkeypatch):
    monkeypatch.setenv("BRANCHMEM_DATABASE_URL", postgres.url(postgres.create_database()))
    assert "branchmem db upgrade" in run(repo, "list", status=1).stderr
    assert tables(None) == set()
    run(repo, "db", "upgrade")
    run(repo, "db", "downgrade", "-1")
    assert "branchmem db upgrade" in run(repo, "list", status=1).stderr


def test_a_newer_database_is_refused_and_left_alone(url, repo):
    execute(url, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SchemaError, match="upgrade branchmem"):
        open_engine(url)
    assert "newer" in run(repo, "db", "downgrade", "base", status=1).stderr
    refused = alembic("upgrade", "head")
    assert refused.returncode and "Traceback" not in refused.stderr
    assert schema.revision_of_store(url) == "9999"


def test_sqlite_is_backed_up_before_its_schema_changes_and_only_then(home):
    migrate.upgrade_store("0001")
    execute(None, *FIRST_REVISION_ROWS)
    open_engine().dispose()
    migrate.upgrade_store()
    [backup] = backups_of(home / "branchmem.db")
    assert schema.revision_of_store(f"sqlite:///{backup}") == "0001"
    with closing(sqlite3.connect(backup)) as copy:
        assert copy.execute("SELECT title FROM observations").fetchall() == [("Old",)]


def test_a_migration_that_fails_changes_nothing(empty_url):
    migrate.upgrade_store("0001")
    before = tables(empty_url)
    with schema.connected(empty_url) as engine:

        @event.listens_for(engine, "before_cursor_execute")
        def fail_late(_connection, _cursor, statement, *_):
            if "ix_observations_supersedes" in statement:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            migrate.upgrade(engine)
    assert (tables(empty_url), schema.revision_of_store()) == (before, "0001")


def test_twelve_processes_can_start_at_once_on_an_empty_home(repo, home):
    commands = ([*BRANCHMEM, "store", f"Note {number}"] for number in range(12))
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    started = [subprocess.Popen(command, cwd=repo.path, **quiet) for command in commands]
    assert [process.wait() for process in started] == [0] * 12
    assert len(run_json(repo, "list")) == 12
    assert len(run_json(repo, "projects")) == 1
    assert home.stat().st_mode & 0o077 == (home / "branchmem.db").stat().st_mode & 0o077 == 0
    with closing(sqlite3.connect(home / "branchmem.db")) as store:
        assert store.execute("PRAGMA journal_mode").fetchone() == ("wal",)
