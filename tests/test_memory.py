"""Memory as programs use it: filters, scale, threads, forks and rival processes."""

import ast
import dataclasses
import gc
import multiprocessing
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

import branchmem
from branchmem import InputError, NotFoundError
from branchmem.core.records import Draft
from tests.support.stories import record

pytestmark = pytest.mark.slow


def titles(observations):
    return [observation.title for observation in observations]


def test_observations_are_frozen_and_listed_newest_first(memory, repo):
    first = memory.store("First", "Details", type="Decision", files_read=["app.py"])
    memory.store("Second")
    assert (first.branch, first.commit_sha, first.type) == ("main", repo.head, "decision")
    assert first.author == "Dev <dev@example.com>"
    assert titles(memory.list()) == ["Second", "First"]
    assert titles(memory.list(limit=1)) == ["Second"]
    assert memory.list(limit=0) == []
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.title = "Changed"


def test_each_filter_narrows_the_list(memory, repo):
    memory.store("Old", session="s", files_read=["src/a.py"])
    repo.branch("feat")
    repo.commit("app.py")
    memory.store("New", type="decision", files_modified=[str(repo.path / "src_b.py")])
    cases = [
        ({"branch": "main"}, ["Old"]),
        ({"branch": ["main", "feat"]}, ["New", "Old"]),
        ({"commit": "HEAD~1"}, ["Old"]),
        ({"commit": repo.head[:8]}, ["New"]),
        ({"type": "decision"}, ["New"]),
        ({"session": "s"}, ["Old"]),
        ({"file": "src"}, ["Old"]),
        ({"file": "./src_b.py"}, ["New"]),
        ({"since": "1h", "until": datetime.now().date()}, ["New", "Old"]),
        ({"since": datetime.now(timezone.utc) + timedelta(seconds=1)}, []),
        ({"until": "2020-01-01"}, []),
        ({"since": "0001-01-01", "until": "9999-12-31"}, ["New", "Old"]),
    ]
    assert [(filters, titles(memory.list(**filters))) for filters, _ in cases] == cases


def test_mistakes_name_their_cure(memory):
    elsewhere = memory.store("A", project="other")
    with pytest.raises(NotFoundError, match="--project"):
        memory.show(elsewhere.id)
    with pytest.raises(NotFoundError, match="no observation"):
        memory.why(2**70)
    with pytest.raises(InputError, match="names no commit"):
        memory.store("A", commit="--all")
    with pytest.raises(InputError, match="2027-01-31"):
        memory.list(since="last week")
    with pytest.raises(TypeError, match="brunch"):
        memory.list(brunch="main")


def test_the_same_words_about_two_commits_or_in_two_checkouts_are_both_kept(memory, repo):
    ids = {memory.store("Same", commit=commit).id for commit in ("1" * 40, "2" * 40)}
    ids |= {memory.at(place.path).store("Same").id for place in (repo, repo.clone("other"), repo)}
    assert len(ids) == 4


def test_the_filter_comes_before_the_limit_among_100000_commits(memory):
    memory.store("Visible")
    record(
        memory, [Draft(title="x", commit_sha=f"{n:040x}", uid=str(n)) for n in range(1, 100_001)]
    )
    assert titles(memory.list(limit=1)) == ["Visible"]
    assert titles(memory.list(limit=1, ancestry_only=True)) == ["Visible"]
    assert memory.count_hidden() == 100_000


def test_threads_can_share_a_memory(memory):
    def work(number):
        return memory.store(f"Note {number}").id in [o.id for o in memory.list(None)]

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(40)))
    assert len(memory.list(None)) == 40


def test_eight_forked_workers_store_200_each_and_lose_none(memory):
    memory.store("Before the fork")

    def work(worker):
        for number in range(200):
            memory.store(f"Note {worker}.{number}")

    workers = [multiprocessing.get_context("fork").Process(target=work, args=[n]) for n in range(8)]
    for worker in workers:
        worker.start()
    memory.close()  # which must not pull the store from under them
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * 8
    assert len(set(titles(memory.list(None)))) == 1601


def test_a_warm_read_imports_neither_alembic_nor_gitpython_nor_the_orm(sqlite_url, repo):
    script = (
        "import sys, branchmem; memory = branchmem.Memory.open(); memory.store('A'); memory.list();"
        "print({'alembic', 'git', 'sqlalchemy.orm'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=repo.path) == b"set()\n"


def test_type_checkers_see_every_public_name():
    stub = ast.parse(Path(branchmem.__file__).with_suffix(".pyi").read_text())
    declared = {alias.name: line.module for line in stub.body for alias in line.names}
    assert declared == {name: getattr(branchmem, name).__module__ for name in branchmem.__all__}


def test_a_checkout_is_freed_without_the_collector(memory, repo):
    """A server opens one for each drain, and each holds all of its project's anchors."""
    memory.store("Totals are cents")
    gc.disable()
    try:
        other = memory.at(repo.path)
        assert len(other.list()) == 1
        checkout = weakref.ref(other.checkout)
        del other
        assert checkout() is None
    finally:
        gc.enable()
