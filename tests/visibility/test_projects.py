"""A project is a repository, whatever its folders are called."""

import shutil

import pytest

from branchmem import InputError, NotFoundError, StoreError
from tests.support.repos import Repo
from tests.support.stories import opened, sees, store


def names(place):
    with opened(place) as memory:
        return [project.name for project in memory.projects()]


def test_worktrees_subfolders_clones_and_a_moved_folder_are_one_project(url, repo, tmp_path):
    store(repo, "A")
    (repo.path / "src").mkdir()
    places = [repo.path / "src", repo.worktree("elsewhere"), repo.publish().clone("copy")]
    assert [sees(place) for place in places] == ["A"] * 3
    assert sees(repo.path.rename(tmp_path / "renamed")) == "A"
    assert names(tmp_path) == ["shop"]


def test_a_moved_folder_keeps_its_uncommitted_work(repo, tmp_path):
    repo.branch("feat")
    store(repo, "A")
    assert sees(repo.path.rename(tmp_path / "renamed")) == "A"


@pytest.mark.parametrize("shallow_first", [False, True])
def test_a_shallow_clone_is_the_same_project(repo, shallow_first):
    shallow = repo.publish().clone("shallow", "--depth=1")
    first, second = (shallow, repo) if shallow_first else (repo, shallow)
    store(first, "A", everywhere=True)
    assert sees(second) == "A"


def test_two_repositories_with_one_name_are_two_projects(url, repo, tmp_path):
    store(repo, "A", everywhere=True)
    other = Repo.started(tmp_path / "other" / "shop")
    assert sees(other, all=True) == ""
    assert store(other, "B").project == "shop-2"


@pytest.mark.parametrize("options", [[], ["--template="]])
def test_a_new_repository_in_the_place_of_a_deleted_one_is_another_project(tmp_path, options):
    store(Repo.started(tmp_path / "api", "main", *options), "A", everywhere=True)
    shutil.rmtree(tmp_path / "api")
    assert sees(Repo.started(tmp_path / "api", "main", *options)) == ""


def test_a_folder_keeps_its_observations_when_it_becomes_a_repository(tmp_path):
    (tmp_path / "notes").mkdir()
    store(tmp_path / "notes", "A")
    assert sees(Repo.started(tmp_path / "notes")) == "A"


def test_an_empty_repository_joins_the_project_whose_history_it_pulls(repo, tmp_path):
    store(repo, "A")
    empty = Repo.init(tmp_path / "empty")
    store(empty, "B")
    empty.git("pull", repo.path, "main")
    assert sees(empty) == "A B"
    assert names(repo) == ["shop"]


def test_an_orphan_branch_is_part_of_the_project(repo):
    store(repo, "A", everywhere=True)
    repo.git("switch", "--orphan", "pages")
    repo.commit("index.html")
    assert sees(repo) == "A"


def test_a_fork_shares_the_project_until_it_is_split_off(url, repo):
    store(repo, "A", everywhere=True)
    hosted = repo.clone("fork.git", "--bare")
    fork = hosted.clone("fork")
    assert sees(fork) == "A"
    with opened(fork) as memory:
        memory.split_project("storefront")
    store(fork, "B", everywhere=True)
    assert (sees(repo), sees(fork), sees(hosted.clone("second"))) == ("A", "B", "B")
    assert sees(repo.clone("third")) == "A"


def test_the_setting_names_the_project(repo, monkeypatch):
    monkeypatch.setenv("BRANCHMEM_PROJECT", "chosen")
    assert store(repo, "A").project == "chosen"
    monkeypatch.setenv("BRANCHMEM_PROJECT", "")
    assert sees(repo) == ""


def test_a_renamed_project_keeps_its_clones(memory):
    memory.store("A")
    memory.store("B", project="taken")
    memory.rename_project("shop", "store")
    assert [o.project for o in memory.list()] == ["store"]
    with pytest.raises(InputError, match="merge"):
        memory.rename_project("store", "taken")
    with pytest.raises(NotFoundError, match="branchmem projects"):
        memory.rename_project("shop", "other")


def test_merging_moves_observations_sessions_and_evidence(memory, repo):
    repo.branch("feat")
    repo.commit("a.py")
    memory.store("A", session="s")
    memory.store("B", session="s", project="other")
    repo.switch("main")
    repo.squash("feat")
    assert sees(repo, project="other") == "B"
    memory.merge_projects("shop", "other")
    assert sees(repo, session="s") == "A B"
    assert names(repo) == ["other"]


@pytest.mark.parametrize("options", [[], ["--depth=1"]])
def test_a_reader_that_may_not_write_finds_the_project_of_a_new_clone(
    postgres, postgres_url, repo, tmp_path, options
):
    store(repo, "A")
    name = postgres_url.rpartition("/")[2]
    postgres.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    assert sees(repo.clone("new", *options)) == "A"
    with pytest.raises(StoreError, match="read-only"):
        sees(Repo.started(tmp_path / "other" / "shop"))
