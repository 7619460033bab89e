"""Another process holds the store."""

import os
import signal
import threading
import time
from contextlib import closing, contextmanager

import pytest

from branchmem import StoreError
from branchmem.capture import spool
from branchmem.store import projects
from branchmem.store.database import Database
from branchmem.store.engine import LOCK_WAIT
from tests.capture.agents import Agent, hook, payload, wait_for_drain
from tests.support.stories import opened, sees, store, titles

pytestmark = pytest.mark.slow


@contextmanager
def held(project_id=1):
    """As an import holds it."""
    with closing(Database.open()) as database, database.writing() as connection:
        projects.lock_all(connection)
        projects.lock(connection, project_id)
        yield


@pytest.fixture
def short_wait(monkeypatch):
    monkeypatch.setattr("branchmem.store.engine.LOCK_WAIT", 0.1)


def test_a_writer_gives_up_with_the_cause_while_readers_go_on(url, repo, short_wait):
    store(repo, "A")
    repo.branch("feat")
    repo.edit("app.py", 5)
    store(repo, "Unmerged", files_modified=["app.py"])
    repo.save()
    repo.switch("main")
    with held():
        with pytest.raises(StoreError, match=r"lock.*another process is holding it"):
            store(repo, "B")
        assert sees(repo) == "A"
    store(repo, "C")
    assert sees(repo) == "A C"


def test_a_turn_waits_in_the_spool_until_the_store_is_free(url, repo):
    store(repo, "A")
    Agent(repo.path).asked("Add it").writes("new.py", "x = 1\n").says("Added it.")
    with held():
        started = time.monotonic()
        assert titles(repo) == ["A"]
        assert time.monotonic() - started < LOCK_WAIT
    assert len(titles(repo)) == 2
    assert spool.names() == spool.names(spool.SET_ASIDE) == []


def test_a_held_store_and_a_waiting_turn_leave_the_briefing_whole(url, repo):
    store(repo, "Totals are cents")
    Agent(repo.path, "earlier").asked("Add it").writes("new.py", "x = 1\n").says("Added new.py.")
    with held():
        # Less than a writer's wait, which would use it all up.
        briefing = hook("claude", payload(repo.path, "SessionStart"), BRANCHMEM_BRIEFING_WAIT="55")
    assert "Totals are cents" in briefing and "new.py" not in briefing
    wait_for_drain()
    rest = hook("claude", payload(repo.path, "UserPromptSubmit", prompt="Go on"))
    assert "new.py" in rest and "Totals are cents" not in rest


@pytest.mark.parametrize("wait", [0, 0.05])
def test_a_short_wait_holds_for_that_write_alone(url, repo, wait):
    store(repo, "A")
    with opened(repo) as memory:
        database = memory.checkout.database
        with held():
            hasty = Database(database.engine, wait)
            started = time.monotonic()
            for writing in database.writing(wait=wait), hasty.writing():
                with pytest.raises(StoreError, match="holding it"), writing as session:
                    projects.lock(session, 1)
            assert time.monotonic() - started < 30
            patient = threading.Thread(target=memory.store, args=["B"])
            patient.start()
            patient.join(0.5)
            assert patient.is_alive()
        patient.join()
    assert sees(repo) == "A B"


@pytest.fixture
def interruptible():
    """A background job inherits an ignored SIGINT, and Python then leaves it so."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


def test_ctrl_c_ends_the_wait(url, repo, interruptible):
    store(repo, "A")
    with opened(repo) as memory, held():
        started = time.monotonic()
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
            with memory.checkout.database.writing() as connection:
                projects.lock(connection, 1)
        assert time.monotonic() - started < 30
