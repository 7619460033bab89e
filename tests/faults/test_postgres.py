"""The server restarts, or gives a role only some rights."""

import re
from pathlib import Path
from uuid import uuid4

import pytest

from branchmem import Memory, StoreError
from branchmem.capture import spool
from branchmem.core.records import Draft
from branchmem.store import migrate
from branchmem.store.write import write_observations
from tests.capture.agents import Agent
from tests.support.postgres import Postgres, find_programs
from tests.support.stories import opened, sees, store

pytestmark = pytest.mark.slow

MANUAL = Path(__file__).parents[2] / "docs" / "operations.md"


def test_an_open_memory_outlives_a_restart(postgres, repo):
    with Postgres(find_programs()) as server:
        migrate.upgrade_store(url=server.url())
        with Memory.open(server.url(), repo.path) as memory:
            memory.store("A")
            server.stop()
            with pytest.raises(StoreError, match="server is running"):
                memory.list()
            with pytest.raises(StoreError, match="server is running"):
                memory.store("Refused")
            server.start()
            memory.store("B")
            server.stop()
            server.start()
            assert [each.title for each in memory.list()] == ["B", "A"]


def test_a_connection_that_is_cut_in_a_write_is_named(postgres, postgres_url, repo):
    store(repo, "A")
    name = postgres_url.rpartition("/")[2]
    cut = f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
    with opened(repo) as memory:
        writing = memory.checkout.database.writing()
        with pytest.raises(StoreError, match="server is running"), writing as session:
            write_observations(session, 1, [Draft(title="Cut short")])
            postgres.execute(cut)
        assert [each.title for each in memory.list()] == ["A"]


@pytest.fixture
def act_as(postgres, monkeypatch):
    """Sets a database up with the manual's own SQL. Call it with owner, writer or reader."""
    name = f"memory_{uuid4().hex[:8]}"
    on_server, in_database = re.findall(r"```sql\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    for statement in on_server.replace("branchmem", name).splitlines():
        postgres.execute(statement)
    postgres.execute(in_database.replace("branchmem", name), name)

    def act(role):
        url = postgres.url(name).replace("postgres@", f"{name}_{role}@")
        monkeypatch.setenv("BRANCHMEM_DATABASE_URL", url)

    act("owner")
    migrate.upgrade_store()
    yield act
    postgres.execute(f"DROP DATABASE {name} WITH (FORCE)")


def test_a_writer_may_do_all_but_change_the_schema(act_as, repo, tmp_path):
    act_as("writer")
    notes = tmp_path / "notes.jsonl"
    notes.write_text("".join(f'{{"title": "Note {number}"}}\n' for number in range(600)))
    with opened(repo) as memory:
        stored = memory.store("Rounding", session="s", files_read=["app.py"])
        assert memory.import_file(notes).added == 600
        assert memory.promote(stored.id, everywhere=True) == [stored.id]
        assert [hit.id for hit in memory.search("rounding")] == [stored.id]
        memory.store("Other", project="other")
        memory.merge_projects("other", "shop")
        assert len(memory.forget(whole_project=True).ids) == 602
    with pytest.raises(StoreError, match=r"must be owner.*owner"):
        migrate.downgrade_store("-1")


def test_a_reader_follows_a_squash_and_is_told_why_it_cannot_store(act_as, repo):
    act_as("writer")
    for name, file in ("Landed", "app.py"), ("Unmerged", "lib.py"):
        repo.branch(name, "main")
        repo.edit(file, 5)
        store(repo, name, files_modified=[file])
        repo.save()
    repo.switch("main")
    repo.git("merge", "-q", "--squash", "Landed")
    repo.save("Land it")

    act_as("reader")
    Agent(repo.path).asked("Add it").writes("new.py", "x = 1\n").says("Added it.")
    assert sees(repo) == "Landed"
    with opened(repo) as memory:
        assert [hit.title for hit in memory.search("landed unmerged")] == ["Landed"]
        with pytest.raises(StoreError, match=r"permission denied.*grant this role"):
            memory.store("Refused")
    assert spool.has_finished_turns()


def test_a_reader_can_name_the_project_in_a_new_clone(act_as, repo):
    act_as("writer")
    store(repo, "A")
    act_as("reader")
    assert sees(repo.clone("new"), project="shop") == "A"


def test_a_server_that_only_reads_is_named(postgres, postgres_url, repo):
    store(repo, "A")
    name = postgres_url.rpartition("/")[2]
    postgres.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    assert sees(repo) == "A"
    with pytest.raises(StoreError, match=r"read-only transaction.*that may write"):
        store(repo, "B")


def test_a_database_that_is_not_there_is_named(postgres):
    with pytest.raises(StoreError, match='"absent" does not exist; create it'):
        Memory.open(postgres.url("absent"))
