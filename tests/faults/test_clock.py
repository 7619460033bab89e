"""The clock is set back or forward between one step and the next."""

import time

import pytest

from branchmem.capture import spool
from branchmem.store import migrate, schema
from branchmem.store.backups import backups_of
from tests.capture.agents import Agent
from tests.support.stories import opened, sees, store

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sqlite_url")]
HOUR = 60 * 60
jumps = pytest.mark.parametrize("jump", [400 * 24 * HOUR, -400 * 24 * HOUR])


@pytest.fixture
def move_clock(monkeypatch):
    """Sets the clock of the spool, the backups and git to so many seconds from the true time."""
    now, now_ns, gmtime = time.time, time.time_ns, time.gmtime

    def move(seconds):
        monkeypatch.setattr(time, "time", lambda: now() + seconds)
        monkeypatch.setattr(time, "time_ns", lambda: now_ns() + seconds * 10**9)
        monkeypatch.setattr(time, "gmtime", lambda at=None: gmtime(at or time.time()))
        for role in "AUTHOR", "COMMITTER":
            monkeypatch.setenv(f"GIT_{role}_DATE", f"{int(time.time())} +0000")

    return move


@jumps
def test_a_turn_stays_whole_and_with_its_edit(repo, move_clock, jump):
    sibling = repo.worktree("sibling")
    agent = Agent(repo.path).asked("Round the total").writes("new.py", "ROUND = True\n")
    move_clock(jump)
    agent.says("Totals are rounded.")
    with opened(repo) as memory:
        [turn] = memory.list()
    assert (turn.title.rstrip("."), turn.files_modified) == ("Totals are rounded", ("new.py",))
    assert (sees(sibling), spool.names()) == ("", [])


def test_an_abandoned_turn_does_not_wait_for_the_clock_to_catch_up(repo, move_clock):
    move_clock(24 * HOUR)
    Agent(repo.path).asked("Round the total").writes("new.py", "ROUND = True\n")
    move_clock(0)
    assert spool.has_finished_turns()


def test_a_process_that_saw_a_wrong_clock_returns_to_the_right_one(repo, move_clock):
    move_clock(24 * HOUR)
    Agent(repo.path, "early").asked("One")
    move_clock(0)
    Agent(repo.path, "late").asked("Two")
    assert spool.entries()[0].time <= time.time()


def test_the_newest_backup_is_kept_though_older_ones_have_later_dates(home, move_clock):
    for hours, revision in enumerate(reversed(schema.known_revisions()[:-1])):
        move_clock(-hours * HOUR)
        before = schema.revision_of_store()
        migrate.downgrade_store(revision)
        backups = backups_of(home / "branchmem.db")
        assert backups[0].name.endswith(f"-{before}.backup")
    assert len(backups) == 3


@jumps
@pytest.mark.parametrize("modified", [[], ["app.py"]], ids=["finding", "edit"])
def test_a_note_follows_a_commit_that_was_made_by_another_clock(repo, move_clock, jump, modified):
    repo.branch("feat")
    repo.edit("app.py", 5)
    store(repo, "A", files_modified=modified)
    move_clock(jump)
    repo.save()
    repo.switch("main")
    assert sees(repo) == ""
    repo.git("merge", "-q", "--squash", "feat")
    repo.save("Land it")
    repo.git("branch", "-qD", "feat")
    assert sees(repo) == "A"


@jumps
def test_a_squash_is_found_whatever_its_date(repo, move_clock, jump):
    repo.branch("feat")
    repo.commit("app.py", 5)
    store(repo, "A")
    repo.switch("main")
    move_clock(jump)
    repo.git("merge", "-q", "--squash", "feat")
    repo.save("Land it")
    assert sees(repo) == "A"
