"""The databases as people really have them: old, pooled, replaced, shared or read-only."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import event, text

from branchmem import Memory, NotFoundError, SchemaError, StoreError
from branchmem.store import migrate, schema
from branchmem.store.engine import resolve_url, shown
from tests.support.commands import sandboxed
from tests.support.stories import sees, store


def titles(memory):
    return [each.title for each in memory.list()]


def test_no_statement_needs_a_sqlite_newer_than_3_34(repo, monkeypatch):
    monkeypatch.setattr(sqlite3.dbapi2, "sqlite_version_info", (3, 34, 1))
    statements = []
    with schema.connected(None) as engine:
        event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
        migrate.upgrade(engine)
    with Memory.open(cwd=repo.path) as memory:
        engine = memory.checkout.database.engine
        event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
        stored = memory.store("Totals are whole cents", files_read=["app.py"], session="s")
        assert memory.search("totals") and memory.context() and memory.graph()
        memory.forget(stored.id)
    newer = ("RETURNING", "MATERIALIZED", "DROP COLUMN", "->>")
    assert [each for each in statements if any(word in each for word in newer)] == []


@pytest.mark.parametrize("moved", ["branchmem.db*", "branchmem.db", None])
def test_an_open_store_follows_its_file_when_that_is_replaced(sqlite_url, repo, home, moved):
    store(repo, "Backed up")
    copy = shutil.copy(home / "branchmem.db", home / "copy")
    with Memory.open(cwd=repo.path) as memory:
        memory.store("Lost", "word " * 5000)
        for file in home.glob(moved or "branchmem.db*"):
            file.unlink()
        if moved:
            os.rename(copy, home / "branchmem.db")
        memory.store("After")
        expected = ["After", "Backed up"] if moved else ["After"]
        assert titles(memory) == expected
    with Memory.open(cwd=repo.path) as memory:
        assert titles(memory) == expected
    with closing(sqlite3.connect(home / "branchmem.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_an_open_store_upgrades_an_older_backup_that_is_restored(sqlite_url, repo):
    with Memory.open(cwd=repo.path) as memory:
        memory.store("A")
        migrate.downgrade_store("0006")
        assert titles(memory) == ["A"]


def test_an_open_store_asks_for_a_restart_after_an_upgrade(memory, url):
    memory.store("A")
    with schema.connected(url) as engine, engine.begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    for call in (memory.list, lambda: memory.store("B")):
        with pytest.raises(SchemaError, match="restart"):
            call()


@pytest.mark.slow
@pytest.mark.parametrize("in_use", [False, True])
def test_a_read_only_home_is_read(sqlite_url, repo, in_use):
    with Memory.open(cwd=repo.path) as memory:
        repo.branch("feat")
        repo.commit("app.py")
        memory.store("Totals are whole cents")
        repo.switch("main")
        repo.squash("feat")
        if not in_use:
            memory.close()
        assert "whole cents" in sandboxed(repo, "search", "totals").stdout
        assert "writable" in sandboxed(repo, "store", "B", status=1).stderr


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://postgres@127.0.0.1:{closed},127.0.0.1:{port}/{name}",
        "postgres://postgres@[::1]:{closed},127.0.0.1:{port}/{name}?target_session_attrs=any",
        "postgresql://postgres@/{name}?host=127.0.0.1,127.0.0.1&port={closed},{port}",
        "postgresql://postgres@/{name}?host=/nowhere,127.0.0.1&port={port}",
        "postgresql://postgres@%2Fnowhere:{port},127.0.0.1:{port}/{name}",
        "postgresql://postgres@/{name}?host=127.0.0.1:{closed}&host=127.0.0.1:{port}",
    ],
)
def test_a_url_may_name_several_hosts(postgres, postgres_url, repo, form):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        name, closed = postgres_url.rpartition("/")[2], unused.getsockname()[1]
        url = form.format(port=postgres.port, closed=closed, name=name)
        with Memory.open(url, repo.path) as memory:
            memory.store("A")
    assert sees(repo) == "A"


def test_messages_name_the_hosts_and_never_the_password():
    url = resolve_url("postgresql://me:se%2Ccret@one:1,two/db?password=secret&sslmode=require")
    assert url.password == "se,cret"
    assert shown(url) == "postgresql://me:***@/db?host=one,two&port=1,"


@pytest.fixture
def pooled_url(postgres, postgres_url):
    """The database behind a PgBouncer that shares one connection, a transaction at a time."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("PgBouncer is not installed")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        Path(folder, "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=postgres\n[pgbouncer]\n"
            f"unix_socket_dir = {folder}\nauth_type = any\npool_mode = transaction\n"
            "default_pool_size = 1\n"
        )
        user = "nobody" if os.geteuid() == 0 else None
        with subprocess.Popen([program, "-q", f"{folder}/ini"], user=user) as pooler:
            while pooler.poll() is None and not Path(folder, ".s.PGSQL.6432").exists():
                time.sleep(0.02)
            name = postgres_url.rpartition("/")[2]
            yield f"postgresql://postgres@/{name}?host={folder}&port=6432"
            pooler.kill()


def test_postgresql_works_through_a_pooler_and_leaves_it_no_state(pooled_url, repo):
    with Memory.open(pooled_url, repo.path) as one, Memory.open(pooled_url, repo.path) as two:
        for number in range(7):
            for memory in (one, two):
                stored = memory.store(f"Note {number} of {id(memory)}", files_read=["app.py"])
                assert memory.search("note", limit=20, file="app.py")
        assert one.export(sys.stdout) == 14
        one.forget(stored.id)
    left = "SELECT current_setting('lock_timeout'), count(*) FROM pg_prepared_statements"
    with schema.connected(pooled_url) as engine, engine.connect() as connection:
        assert connection.execute(text(left)).one() == ("0", 0)


def test_a_postgresql_database_that_cannot_hold_all_text_is_refused(postgres):
    url = postgres.url(postgres.create_database("template0 ENCODING 'LATIN1'"))
    with pytest.raises(StoreError, match=r"LATIN1.*UTF8"):
        migrate.upgrade_store(url=url)
    assert schema.revision_of_store(url) is None


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.parametrize("revision", ["ae1027a6acf", "0001", schema.head_revision(), None])
def test_another_programs_database_is_named_and_left_alone(request, tmp_path, kind, revision):
    url = f"sqlite:///{tmp_path / 'app.db'}"
    if kind == "postgres":
        server = request.getfixturevalue("postgres")
        url = server.url(server.create_database())
    with schema.connected(url) as engine, engine.begin() as connection:
        if revision:
            connection.execute(
                text(f"CREATE TABLE alembic_version AS SELECT '{revision}' version_num")
            )
        else:
            connection.execute(text("CREATE TABLE sessions (token TEXT)"))
    for call in (Memory.open, lambda url: migrate.downgrade_store("base", url)):
        with pytest.raises(SchemaError, match="another program"):
            call(url)


def test_a_warm_read_takes_one_connection_and_none_is_held_while_git_surveys(memory, repo):
    note = memory.store("Totals are cents")
    while not memory.checkout.view().digest:
        pass  # refs that have only just moved are read again
    engine, taken, held = memory.checkout.database.engine, [], []
    event.listen(engine, "checkout", lambda *_: taken.append(True))

    assert memory.show(note.id) and memory.search("totals")
    with pytest.raises(NotFoundError):
        memory.show(note.id + 1)
    assert (len(taken), engine.pool.checkedout()) == (3, 0)

    repo.commit("app.py")
    with pytest.MonkeyPatch.context() as patch:
        start = subprocess.Popen

        def watched(command, **options):
            if "for-each-ref" in command:
                held.append(engine.pool.checkedout())
            return start(command, **options)

        patch.setattr(subprocess, "Popen", watched)
        memory.list()
    assert held and not any(held)


def test_no_connection_is_held_while_git_walks_history_for_the_graph(memory, repo, monkeypatch):
    memory.store("Totals are cents")
    repo.git("switch", "-c", "without-notes")
    repo.commit("app.py")
    engine, start, held = memory.checkout.database.engine, subprocess.Popen, []
    memory.list()

    def watched(command, **options):
        if "rev-list" in command or "merge-base" in command:
            held.append(engine.pool.checkedout())
        return start(command, **options)

    monkeypatch.setattr(subprocess, "Popen", watched)
    assert memory.graph().lines[0].name == "without-notes"
    assert held and not any(held)
