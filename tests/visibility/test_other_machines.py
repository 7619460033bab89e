"""A new laptop, a container with a home of its own, and a clone that is cut short."""

import shutil
import time

import pytest

from tests.support.commands import run
from tests.support.repos import Repo
from tests.support.stories import opened, sees, store

pytestmark = pytest.mark.slow


def copy_of(repo, name="laptop"):
    return Repo(shutil.copytree(repo.path, repo.path.parent / name))


def hidden_where(repo):
    with opened(repo) as memory:
        return memory.checkout.view().hidden_where


def test_work_under_way_goes_on_in_a_copy_of_its_clone(url, repo):
    repo.branch("feat")
    store(repo, "Finding")
    repo.define("app.py", "total")
    store(repo, "Edit", files_modified=["app.py"])
    laptop = copy_of(repo)
    assert sees(laptop) == "Edit"
    laptop.tweak("app.py", "total", 1, 2, 3, 4)
    laptop.save()
    assert sees(laptop) == "Edit Finding"
    laptop.switch("main")
    assert sees(laptop) == ""


def test_a_containers_work_lands_with_the_commit_that_its_host_makes(url, repo, tmp_path):
    container = {"BRANCHMEM_HOME": str(tmp_path / "container"), "BRANCHMEM_DATABASE_URL": url}
    repo.branch("feat")
    run(repo, "store", "Finding", GIT_AUTHOR_EMAIL="root@container", **container)
    repo.edit("app.py")
    run(repo, "store", "Edit", "--modified", "app.py", **container)
    repo.save()
    repo.switch("main")
    assert sees(repo) == ""
    repo.squash("feat")
    repo.git("branch", "-D", "feat")
    assert sees(repo) == "Edit Finding"


def test_another_clones_branch_of_the_same_name_does_not_carry_the_work(repo):
    other = repo.clone("other")
    for each in (repo, other):
        each.branch("feat")
    store(repo, "Finding")
    repo.edit("app.py", 1, "import os")
    store(repo, "Edit", files_modified=["app.py"])
    other.commit("app.py", 1, "import os")
    assert sees(other) == ""


@pytest.mark.parametrize("name", ["feat", "other"])
def test_a_machine_from_the_same_image_does_not_carry_anothers_finding(repo, name):
    sibling = copy_of(repo)
    if name == "other":
        sibling.branch(name)
    repo.branch("feat")
    store(repo, "Finding")
    if name == "feat":
        time.sleep(1.02 - time.time() % 1)  # reflogs keep whole seconds
        sibling.branch(name)
    sibling.commit("lib.py")
    assert sees(sibling) == ""


@pytest.fixture
def landed(url, repo):
    """A full clone that has seen work in main's past, some of it squashed, and an open branch."""
    store(repo, "Old")
    repo.branch("open")
    repo.commit("open.py")
    store(repo, "Open")
    repo.branch("feat", "main")
    repo.commit("feat.py")
    store(repo, "Squashed")
    repo.switch("main")
    repo.commit("lib.py")
    repo.git("tag", "before")
    repo.squash("feat")
    repo.commit("lib.py", 2)
    repo.commit("lib.py", 3)
    assert sees(repo) == "Old Squashed"
    return repo


def test_a_shallow_clone_lists_what_a_full_clone_has_seen_below_its_boundary(landed):
    landed.commit("app.py")
    shallow = landed.clone("ci", "--depth=1")
    assert (sees(shallow), hidden_where(shallow)) == ("Old Squashed", "on other branches")
    assert sees(landed.clone("older", "--depth=1", "--branch=before")) == "Old"
    assert sees(landed.clone("pull-request", "--depth=1", "--branch=open")) == "Old Open"


def test_a_shallow_clone_says_so_where_no_full_clone_has_seen_its_history(landed):
    landed.commit("app.py")
    landed.commit("app.py", 2)
    shallow = landed.clone("ci", "--depth=1")
    assert sees(shallow) == ""
    assert "shallow clone" in run(shallow, "list").stderr
    assert sees(landed) == sees(shallow) == "Old Squashed"


def test_a_shallow_clone_knows_its_history_from_an_export(landed, tmp_path):
    export, shallow = run(landed, "export").stdout, landed.clone("ci", "--depth=1")
    elsewhere = {"BRANCHMEM_HOME": str(tmp_path / "ci-home"), "BRANCHMEM_DATABASE_URL": ""}
    run(shallow, "import", "-", stdin=export, **elsewhere)
    listed = run(shallow, "list", **elsewhere).stdout
    assert ("Old" in listed, "Squashed" in listed, "Open" in listed) == (True, True, False)


def test_a_count_of_hidden_observations_says_where_their_work_is(repo):
    repo.edit("app.py")
    store(repo, "A", files_modified=["app.py"])
    assert hidden_where(repo.worktree("other")) == "not committed yet"
    repo.git("restore", ".")
    assert "1 observation hidden, dropped;" in run(repo, "list").stderr
