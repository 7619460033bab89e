"""The disk is full or read-only, or the store is damaged."""

import json
import random
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import event

from branchmem import StoreError
from branchmem.capture import log, spool
from branchmem.core.machine import machine_id
from branchmem.store import migrate, schema
from branchmem.store.backups import backups_of
from tests.capture.agents import Agent, payload
from tests.support.caps import refusal, run_capped
from tests.support.stories import opened, sees, store

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sqlite_url")]
PROSE = " ".join(f"word{number}" for number in range(30_000))


def restricted(memory, pragma):
    """Root may write to any file, so SQLite itself is told to refuse, as it would for the disk."""
    engine = memory.checkout.database.engine
    engine.dispose()
    event.listen(engine, "connect", lambda connection, _: connection.execute(pragma))


def is_sound(home):
    with closing(sqlite3.connect(home / "branchmem.db")) as connection:
        return connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize(
    ("pragma", "words"),
    [("max_page_count = 1", "disk is full; free some"), ("query_only = ON", "readonly.*writable")],
)
def test_a_store_that_takes_no_more_still_answers_and_turns_wait(repo, home, pragma, words):
    store(repo, "A")
    repo.branch("feat")
    store(repo, "Unmerged")
    repo.commit("app.py")
    repo.switch("main")
    Agent(repo.path).asked("Add it").writes("new.py", "x = 1\n").says(f"Added it. {PROSE}")
    with opened(repo) as memory:
        restricted(memory, f"PRAGMA {pragma}")
        with pytest.raises(StoreError, match=words):
            memory.store("Refused", PROSE)
        assert [each.title for each in memory.list()] == ["A"]
    assert spool.has_finished_turns() and is_sound(home)
    with opened(repo) as memory:
        assert len(memory.list()) == 2


@pytest.mark.parametrize("room", [0, 100_000])
def test_a_write_that_does_not_fit_gets_one_line_and_harms_nothing(repo, home, room):
    store(repo, "A")
    result = run_capped(repo, "store", "B", "--narrative", "-", stdin=PROSE.encode(), FSIZE=room)
    assert "space" in refusal(result)
    assert is_sound(home) and sees(repo) == "A"


def test_a_schema_is_left_alone_where_its_backup_does_not_fit(repo, home):
    store(repo, "A", narrative=PROSE)
    assert "space" in refusal(run_capped(repo, "db", "downgrade", "base", FSIZE=100_000))
    assert schema.revision_of_store() == schema.head_revision()
    assert not backups_of(home / "branchmem.db") and not list(home.glob("*draft*"))
    assert migrate.downgrade_store("0001") == "0001"


def test_a_hook_whose_event_does_not_fit_leaves_no_half_of_it(repo):
    sent = json.dumps(payload(repo.path, "UserPromptSubmit", prompt=PROSE)).encode()
    result = run_capped(repo, "hook", "claude", stdin=sent, FSIZE=1_000)
    assert (result.returncode, result.stderr) == (0, "")
    assert "cannot keep this turn" in json.loads(result.stdout)["systemMessage"]
    assert spool.names() == [] and "free some space" in log.lines()[0]


def test_a_spool_that_cannot_be_listed_is_named(repo, home):
    (home / "spool").symlink_to("spool")
    with pytest.raises(StoreError, match=r"cannot read .*spool"):
        sees(repo)


def test_any_damaged_page_gives_the_right_answer_or_names_the_damage(repo, home):
    store(repo, "A", narrative="rounding", files_read=["app.py"], session="s")
    repo.branch("feat")
    store(repo, "Unmerged", narrative="rounding")
    repo.switch("main")
    file, chance, named = home / "branchmem.db", random.Random(7), 0
    sound = file.read_bytes()
    for start in range(0, len(sound), 4096):
        file.write_bytes(sound[:start] + chance.randbytes(4096) + sound[start + 4096 :])
        try:
            with opened(repo) as memory:
                assert [each.title for each in memory.list()] == ["A"]
                assert [hit.title for hit in memory.search("rounding")] == ["A"]
        except StoreError as error:
            assert "restore a backup" in str(error)
            named += 1
    assert named


@pytest.mark.parametrize("damage", [b"", b'{"cut', b"\0" * 100])
def test_a_damaged_cache_changes_no_answer(repo, home, damage):
    store(repo, "A")
    repo.branch("feat")
    store(repo, "Unmerged")
    repo.switch("main")
    assert sees(repo) == "A"
    for file in (home / "cache").iterdir():
        file.write_bytes(damage)
    assert sees(repo) == "A"


def test_a_file_managers_droppings_do_not_make_this_another_machine(home):
    before = machine_id()
    (home / "machine" / ".DS_Store").touch()
    assert machine_id() == before
