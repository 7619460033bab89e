"""A view is worked out once, from git and the files, and kept for as long as it holds."""

import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from branchmem.visibility import refresh
from tests.support.stories import opened, store, titles

pytestmark = pytest.mark.slow


@pytest.fixture
def processes(monkeypatch):
    """The command of each process that is started."""
    commands, start = [], subprocess.Popen.__init__

    def record(self, command, *arguments, **options):
        commands.append(command)
        start(self, command, *arguments, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", record)
    return commands


@pytest.fixture
def surveys(monkeypatch):
    """The arguments of each survey that is taken."""
    taken, take_survey = [], refresh.take_survey
    monkeypatch.setattr(refresh, "take_survey", lambda *a: taken.append(a) or take_survey(*a))
    return taken


def settle():
    """A file that was written just now could change again and keep its time."""
    time.sleep(0.05)


@pytest.mark.parametrize("fate", [[], ["restore", "."], ["commit", "-am", "Done"]])
def test_no_git_runs_while_no_ref_and_no_edited_file_changes(repo, processes, fate):
    repo.edit("app.py")
    store(repo, "A", files_modified=["app.py"])
    if fate:
        repo.git(*fate)
    settle()
    with opened(repo) as memory:
        before = memory.checkout.view()
        repo.edit("lib.py")
        processes.clear()
        assert memory.checkout.view() is before
        assert processes == []


def test_more_work_on_an_edited_file_takes_no_survey_until_the_edit_is_gone(repo, surveys):
    repo.define("app.py", "total")
    store(repo, "A", files_modified=["app.py"])
    settle()
    titles(repo)
    surveys.clear()
    repo.tweak("app.py", "total", 1, 2, 3, 4, 5, 6, 7)
    settle()
    assert (titles(repo), surveys) == (["A"], [])
    repo.git("restore", ".")
    settle()
    assert (titles(repo), len(surveys)) == ([], 1)


def test_readers_that_start_together_share_one_survey(repo, surveys):
    store(repo, "A")
    repo.commit("app.py")
    settle()
    surveys.clear()
    together = threading.Barrier(4)

    def read(_):
        together.wait()
        return titles(repo)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read, range(4))) == [["A"]] * 4
    assert len(surveys) == 1


def test_the_cache_holds_no_message_no_address_and_no_line_of_a_file(repo, home):
    secret = "Qv7" + "hunter2x"
    origin = repo.clone(secret)
    repo.branch("feat")
    repo.edit("app.py", 1, f"password = {secret}")
    repo.save(f"Use {secret}")
    repo.git("fetch", origin.path, "main:theirs")
    repo.git("branch", "-m", "better")
    repo.edit("lib.py", 1, f"password = {secret}")
    store(repo, "A", files_modified=["lib.py"])
    time.sleep(2.1)  # after which a branch's reflog is cached
    assert titles(repo) == ["A"]
    repo.commit("app.py", 2)
    assert titles(repo) == ["A"]
    files = list((home / "cache").iterdir())
    assert files and not [file for file in files if secret in file.read_text()]


def test_a_home_that_takes_no_cache_and_no_lock_is_read(repo, home):
    for name in ("cache", "locks"):
        (home / name).write_text("not a folder")
    repo.edit("app.py")
    store(repo, "A", files_modified=["app.py"])
    assert titles(repo) == ["A"]
    repo.git("restore", ".")
    assert titles(repo) == []
