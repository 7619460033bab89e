"""Moving in from files that claude-mem wrote, about the made-up repository in shop.bundle."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from branchmem import Memory
from branchmem.transfer.claude_mem.waiting import hints
from tests.support.repos import Repo


@pytest.fixture
def data(tmp_path):
    return shutil.copytree(Path(__file__).with_name("claude-mem"), tmp_path / "data")


@pytest.fixture
def shop(data, tmp_path):
    Repo(tmp_path).git("clone", "-q", data / "shop.bundle", "real/shop")
    return tmp_path / "real" / "shop"


def test_notes_follow_their_branches_once_the_checkout_is_used(url, data, shop):
    files = {file: file.read_bytes() for file in data.iterdir()}
    with Memory.open(cwd=data) as elsewhere:
        report = elsewhere.import_file(data / "branch-memory.db")
    assert (report.added, report.summaries, report.sessions) == (49, 9, 10)
    assert report.left_out == {"prompts": 14}
    assert {file: file.read_bytes() for file in data.iterdir()} == files

    with Memory.open(cwd=shop) as memory:
        found = [o for o in memory.list(None, all=True) if o.type != "summary"]
        assert {o.project for o in found} == {"shop"}
        assert sum(o.visible for o in found) == 25
        assert [o.branch for o in found if not o.visible].count("exp/graphql") == 4
        assert len(found) == 32
        assert {p.split("/")[0] for o in found for p in o.files_modified} == {"src", "test", "web"}
        assert memory.import_file(data / "branch-memory.db").added == 0


def test_the_database_adds_only_what_its_export_lacks(sqlite_url, data, shop):
    with Memory.open(cwd=shop) as memory:
        assert memory.import_file(data / "v13-export.json").projects == {"shop": 30}
        assert memory.import_file(data / "v13.db").projects == {"shop": 9, "笔记-app": 10}


def test_an_unrelated_namesake_keeps_its_name_and_is_only_advised(url, data, repo):
    repo.commit("package.json")
    with Memory.open(cwd=data) as elsewhere:
        elsewhere.import_file(data / "v13.db")
    with Memory.open(cwd=repo.path) as memory:
        assert memory.list(all=True) == []
        [hint] = hints(memory.checkout)
        assert "`branchmem projects merge shop@claude-mem shop`" in hint
        assert "shop" not in [project.name for project in memory.projects()]
        memory.merge_projects("shop@claude-mem", "shop")
        assert (len(memory.list(None)), hints(memory.checkout)) == (39, [])
        assert memory.import_file(data / "v13.db").added == 0


def test_a_database_in_use_is_read_with_its_log(sqlite_url, data):
    with closing(sqlite3.connect(data / "v13.db")) as worker, Memory.open(cwd=data) as memory:
        worker.execute("UPDATE observations SET project = 'moved' WHERE id = 1")
        worker.commit()
        assert memory.import_file(data / "v13.db").projects["moved"] == 1
