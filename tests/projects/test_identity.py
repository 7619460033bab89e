"""A project is a repository, whatever its folders are called."""

import re
import shutil

import pytest

from branchmem import InputError, NotFoundError
from tests.support.commands import run
from tests.support.repos import Repo
from tests.support.stories import opened, sees, store

pytestmark = pytest.mark.slow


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


def product(template, name, *options):
    """A clone of `template` whose origin is now elsewhere."""
    clone = template.clone(name, *options)
    clone.git("remote", "set-url", "origin", f"https://git.example.com/{name}/site.git")
    return clone


@pytest.mark.parametrize("options", [[], ["--depth=1"]])
def test_two_products_of_one_template_are_two_projects(url, repo, options):
    acme, globex = product(repo, "acme"), product(repo, "globex", *options)
    store(acme, "A")
    assert sees(globex, all=True) == ""
    store(globex, "B")
    assert (sees(acme, all=True), sees(globex, all=True)) == ("A", "B")
    assert names(repo) == ["acme", "globex"]


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("origin", "git@git.example.com:globex/site"),
        ("upstream", "https://me:word@git.example.com/Globex/site.git/"),
        ("upstream", "../globex/.git"),
    ],
)
def test_a_new_clone_joins_the_product_whose_remote_it_has(repo, name, url):
    store(product(repo, "acme"), "A")
    store(product(repo, "globex"), "B")
    fork = product(repo, "fork")
    fork.git("config", f"remote.{name}.url", url)
    assert sees(fork) == "B"


def test_a_clone_without_a_remote_joins_the_product_whose_commits_it_has(repo):
    for name in ("acme", "globex"):
        clone = product(repo, name)
        clone.commit("app.py")
        store(clone, name)
    copy = clone.clone("copy")
    copy.git("remote", "remove", "origin")
    assert sees(copy) == "globex"


def test_a_remote_counts_that_was_added_since_the_last_use(repo):
    store(repo, "A")
    repo.git("remote", "add", "origin", "https://git.example.com/acme/site.git")
    assert (sees(product(repo, "globex")), sees(product(repo, "acme"))) == ("", "A")


@pytest.mark.parametrize("has_stored", [False, True])
@pytest.mark.parametrize("choice", [0, 1])
def test_status_and_the_briefing_say_how_to_merge_a_lookalike(repo, has_stored, choice):
    acme, moved = product(repo, "acme"), product(repo, "moved")
    store(acme, "A")
    if has_stored:
        store(moved, "B")
    with opened(moved) as memory:
        [advice] = memory.status().problems
        assert "branchmem projects merge moved acme" in advice
        assert "branchmem projects merge moved acme" in memory.context()
        run(moved, *re.findall("`branchmem (.*?)`", advice)[choice].split())
        assert memory.status().problems == ()
    assert ("A" in sees(moved)) == (choice == 0)
    with opened(acme) as memory:
        assert memory.status().problems == ()


def test_products_stay_apart_through_an_export(url, repo, tmp_path, monkeypatch):
    acme, globex = product(repo, "acme"), product(repo, "globex")
    store(acme, "A")
    store(globex, "B")
    globex.git("remote", "remove", "origin")
    globex.commit("app.py")
    store(globex, "C")
    with opened(repo) as memory, open(tmp_path / "all.jsonl", "w") as file:
        memory.export(file)
    monkeypatch.setenv("BRANCHMEM_HOME", str(tmp_path / "elsewhere"))
    monkeypatch.delenv("BRANCHMEM_DATABASE_URL", raising=False)
    with opened(tmp_path) as memory:
        assert memory.import_file(tmp_path / "all.jsonl").projects == {"acme": 1, "globex": 2}
    assert sees(acme) == "A"


@pytest.mark.parametrize("in_git", [False, True])
def test_a_read_creates_no_project(url, repo, tmp_path, in_git):
    other = tmp_path / "downloads" / "shop"
    other.mkdir(parents=True)
    if in_git:
        Repo.started(other)
    with opened(other) as memory:
        assert memory.list() == memory.search("a") == memory.branches() == []
        assert memory.context() and memory.status().branch == ("main" if in_git else None)
        assert memory.projects() == []
        assert store(repo, "A").project == "shop"
        with pytest.raises(NotFoundError):
            memory.show(1)
        assert memory.store("B").project == "shop-2"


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
    assert sees(Repo.started(tmp_path / "other" / "shop")) == ""


def test_a_new_clone_of_a_filtered_history_joins_its_project(sqlite_url, repo):
    origin = repo.publish()
    store(repo, "A")
    other = origin.clone("other")
    removal = "git rm -q --cached --ignore-unmatch app.py"
    other.git("filter-branch", "--index-filter", removal, FILTER_BRANCH_SQUELCH_WARNING="1")
    other.git("push", "-qf", "origin", "main")
    assert sees(origin.clone("fresh")) == "A"
