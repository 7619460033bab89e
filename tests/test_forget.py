"""Forgetting: what is chosen, what is mended, and that no file keeps a byte of it."""

import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta, timezone

import pytest
from sqlalchemy import func, select

from branchmem import Memory
from branchmem.capture import spool
from branchmem.core.errors import InputError, NotFoundError, StoreError
from branchmem.core.records import Draft
from branchmem.store import models
from branchmem.store.backups import backups_of
from branchmem.store.migrate import downgrade_store, upgrade_store
from tests.capture.agents import Agent
from tests.support.commands import run, run_json
from tests.support.stories import record

pytestmark = pytest.mark.slow

# One word that no stemmer or tokenizer changes, so that the index holds these very bytes.
SECRET = "zxqvjwk"


def titles(memory, **filters):
    return sorted(observation.title for observation in memory.list(None, all=True, **filters))


def holders(home):
    """The files that hold the secret. The index may store it without a prefix."""
    files = (path for path in home.rglob("*") if path.is_file())
    return sorted(path.name for path in files if SECRET[2:].encode() in path.read_bytes())


def rows(memory, table):
    with memory.checkout.database.reading() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def store_secret(memory, **fields):
    return memory.store(
        f"Title {SECRET}",
        f"Long enough to overflow a page: {SECRET} " * 400,
        subtitle=SECRET,
        facts=[SECRET],
        concepts=[SECRET],
        files_read=[f"{SECRET}.py"],
        **fields,
    )


def store_filler(memory, batch):
    drafts = (Draft(title=f"Kept {batch} {n}", narrative="text " * n) for n in range(150))
    record(memory, drafts)


def test_each_condition_chooses_on_every_branch_of_this_project_alone(memory, repo):
    long_ago = datetime.now(timezone.utc) - timedelta(days=100)
    record(memory, [Draft(title="old", created_at=long_ago)])
    memory.store("foreign", session="s1", project="other")
    by_id = memory.store("by id")
    memory.store("main s1", session="s1")
    memory.store("main s2", session="s2")
    repo.branch("spike")
    memory.store("spike s1", session="s1")
    memory.store("spike s2", session="s2")
    repo.switch("main")

    for arguments, conditions, gone in (
        ([by_id.id], {}, "by id"),
        ([], {"older_than": "90d"}, "old"),
        ([], {"session": "s1", "branch": "spike"}, "spike s1"),
        ([], {"branch": "spike"}, "spike s2"),
        ([], {"session": "s1"}, "main s1"),
    ):
        before = titles(memory)
        planned = memory.forget(*arguments, **conditions, dry_run=True)
        assert titles(memory) == before
        assert memory.forget(*arguments, **conditions).ids == planned.ids
        assert set(before) - set(titles(memory)) == {gone}
    assert [hit.title for hit in memory.search("main spike", all=True)] == ["main s2"]

    memory.forget(whole_project=True)
    assert [project.name for project in memory.projects() if project.observations] == ["other"]
    memory.store("a new start")
    assert (titles(memory), titles(memory, project="other")) == (["a new start"], ["foreign"])


def test_a_mistake_is_an_error_and_erases_nothing(memory):
    kept, foreign = memory.store("kept", session="s1"), memory.store("foreign", project="other")

    for error, words, arguments, conditions in (
        (NotFoundError, "no observation 99", [kept.id, 99], {}),
        (NotFoundError, "in the project 'other'", [foreign.id], {}),
        (NotFoundError, "session 's9'", [], {"session": "s9"}),
        (NotFoundError, "session ''", [], {"session": ""}),
        (NotFoundError, "branch 'mian'", [], {"branch": "mian"}),
        (InputError, "say what to forget", [], {}),
        (InputError, "nothing to narrow", [kept.id], {"whole_project": True}),
    ):
        with pytest.raises(error, match=words):
            memory.forget(*arguments, **conditions)
    with pytest.raises(NotFoundError, match="no project called 'shpo'"):
        memory.at(project="shpo").forget(whole_project=True)
    assert memory.forget(older_than="1y").ids == ()
    assert titles(memory) == ["kept"]


def test_a_chain_of_corrections_is_mended(memory):
    ids = [None]
    for title in ("first", "second", "third", "fourth"):
        ids.append(memory.store(title, supersedes=ids[-1]).id)

    memory.forget(ids[2], ids[3])
    assert [(o.title, o.supersedes) for o in memory.list()] == [("fourth", ids[1])]
    memory.forget(ids[4])
    assert [o.title for o in memory.list()] == ["first"]


def test_sessions_and_anchors_go_with_their_last_observation(memory, repo):
    one, two = (memory.store(title, session="s1") for title in ("one", "two"))

    memory.forget(one.id)
    assert (rows(memory, models.sessions), rows(memory, models.anchors)) == (1, 1)
    memory.forget(two.id)
    assert (rows(memory, models.sessions), rows(memory, models.anchors)) == (0, 0)
    assert memory.store("three", session="s1").visible


def test_no_file_keeps_a_byte_while_the_store_is_still_open(sqlite_url, repo, home):
    with Memory.open(cwd=repo.path) as memory, Memory.open(cwd=repo.path) as other:
        repo.branch("feature")
        store_filler(memory, 1)
        repo.edit(f"{SECRET}.py")
        secret = store_secret(memory, session=SECRET, files_modified=[f"{SECRET}.py"])
        store_filler(memory, 2)
        assert other.search(SECRET) and SECRET in other.context()
        assert holders(home)

        assert memory.forget(secret.id).retained is None

        assert holders(home) == []
        assert (other.search(SECRET), len(other.list(None))) == ([], 300)


def test_backups_of_every_schema_lose_it_and_keep_the_rest(sqlite_url, repo, home):
    store = home / "branchmem.db"
    with Memory.open(cwd=repo.path) as memory:
        secret = store_secret(memory, session=SECRET)
        store_filler(memory, 1)
    downgrade_store("0001")
    upgrade_store("0003")
    upgrade_store()
    (home / "branchmem.db.backup-draft").write_bytes(store.read_bytes())
    backups = backups_of(store)
    assert len(backups) == 3 and {backup.name for backup in backups} < set(holders(home))

    with Memory.open(cwd=repo.path) as memory:
        memory.forget(secret.id)

    assert holders(home) == []
    assert backups_of(store) == backups
    for backup in backups:
        with Memory.open(f"sqlite:///{backup}", repo.path) as restored:
            assert len(restored.search("kept", 500)) == 150


def test_a_backup_keeps_another_observation_that_has_the_same_id(sqlite_url, repo, home):
    store, backup = home / "branchmem.db", home / "branchmem.db.20270101T000000-0004.backup"
    backup.write_bytes(store.read_bytes())
    with Memory.open(f"sqlite:///{backup}", repo.path) as earlier:
        kept = earlier.store("only in the backup")

    with Memory.open(cwd=repo.path) as memory:
        assert memory.forget(store_secret(memory).id).ids == (kept.id,)

    with closing(sqlite3.connect(backup)) as connection:
        assert connection.execute("SELECT title FROM observations").fetchall() == [(kept.title,)]


def test_a_damaged_backup_stops_it_while_it_can_be_tried_again(sqlite_url, repo, home):
    backup = home / "branchmem.db.20270101T000000-0003.backup"
    backup.write_text(f"not a database, but it holds {SECRET}")

    with Memory.open(cwd=repo.path) as memory:
        secret = store_secret(memory)
        with pytest.raises(StoreError, match=f"{backup.name}.*delete that backup"):
            memory.forget(secret.id)
        backup.unlink()
        memory.forget(secret.id)
    assert holders(home) == []


@pytest.mark.parametrize("conditions", [{"session": "s1"}, {"whole_project": True}])
def test_events_that_are_still_waiting_are_erased(sqlite_url, repo, home, tmp_path, conditions):
    Agent(repo.path).asked(f"What is {SECRET} for?").says(f"It seems {SECRET} is the old name.")
    Agent(repo.path).asked(f"Now rename {SECRET} in the app").reads("app.py")
    Agent(repo.started(tmp_path / "other").path, "s2").asked("Another project's turn")

    with Memory.open(cwd=repo.path) as memory:
        forgotten = memory.forget(**conditions)

    assert (len(forgotten.ids), forgotten.events) == (1, 2)
    assert holders(home) == []
    assert len(spool.entries()) == 1


@pytest.mark.parametrize("conditions", [{"session": "s1"}, {"whole_project": True}])
def test_a_projects_first_turn_can_be_forgotten_while_it_waits(memory, repo, conditions):
    Agent(repo.path).asked("Why is the total wrong?")
    assert (memory.forget(**conditions).events, spool.files()) == (1, [])


def test_a_turn_stored_half_way_loses_its_prompt_in_the_spool(sqlite_url, repo, home):
    agent = Agent(repo.path).asked(f"Rename {SECRET} in the app").writes("app.py", "renamed\n")
    agent.send(spool.PAUSE)

    with Memory.open(cwd=repo.path) as memory:
        [stored] = memory.list()
        assert spool.names(spool.LAST_TURNS)
        memory.forget(stored.id)

    assert holders(home) == []


def test_set_aside_events_go_too_even_in_a_repository_that_is_gone(memory, repo, home, tmp_path):
    scratch = repo.started(tmp_path / "scratch")
    memory.store("Kept")
    Agent(scratch.path).asked(f"What is {SECRET}?").says(f"It seems {SECRET} is a name.")
    Agent(repo.path, "s2").asked("Reproduce it").writes(scratch.path / "crash.py", SECRET)
    shutil.rmtree(scratch.path)
    assert memory.drain().set_aside == 1
    assert memory.forget(session="s1").events == 2
    assert memory.forget(whole_project=True).events == 2
    assert holders(home) == []


def test_waiting_events_go_by_branch_and_age_and_no_others(memory, repo, tmp_path):
    other = repo.started(tmp_path / "shop" / "nested")
    other.branch("tax")
    memory.store("Kept")
    Agent(other.path, "s2").asked("kept elsewhere")
    agent = Agent(repo.path).asked("old")
    cut = datetime.now(timezone.utc)
    agent.ran("make", "kept on main").runs("git switch -c tax").ran("make", "")
    assert memory.forget(branch="tax").events == 2
    assert memory.forget(older_than=cut).events == 1
    assert [entry.kind for entry in spool.entries()] == [spool.PROMPT, spool.TOOL]


def test_a_plain_folder_is_forgotten_without_the_repositories_in_it(memory, repo, tmp_path):
    Agent(repo.path).asked("Where is the total computed?").reads("app.py")
    above = memory.at(tmp_path)
    above.store("A note on the folder")
    assert above.forget(whole_project=True).events == 0
    assert len(spool.entries()) == 2


def test_it_says_so_while_a_reader_holds_the_old_pages(sqlite_url, repo, home, monkeypatch):
    monkeypatch.setattr("branchmem.store.engine.LOCK_WAIT", 0.1)
    with closing(sqlite3.connect(home / "branchmem.db")) as reader:
        with Memory.open(cwd=repo.path) as memory:
            secret = store_secret(memory)
            reader.execute("BEGIN").execute("SELECT * FROM observations").fetchall()
            assert "Another process is reading" in memory.forget(secret.id).retained
        assert holders(home)
    assert holders(home) == []


def test_it_says_what_postgresql_retains(postgres_url, repo):
    with Memory.open(cwd=repo.path) as memory:
        assert "VACUUM FULL" in memory.forget(memory.store("gone").id).retained


def test_the_command_asks_first(sqlite_url, repo):
    with Memory.open(cwd=repo.path) as memory:
        for title in ("one", "two", "three"):
            memory.store(title)

        unanswered = run(repo, "forget", 1, status=1)
        assert "one" in unanswered.stderr and "--yes" in unanswered.stderr
        assert titles(memory) == ["one", "three", "two"]
        assert run(repo, "forget", 1, stdin="y\n").stdout == "Erased 1 observation of shop.\n"
        assert run_json(repo, "forget", "--project", "shop", "--yes")["ids"] == [2, 3]
        assert memory.list() == []
