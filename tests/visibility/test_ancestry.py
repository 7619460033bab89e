"""What plain ancestry gets right, the full rule must too."""

import pytest

from tests.support.repos import Repo
from tests.support.stories import opened, sees, store, titles

pytestmark = pytest.mark.slow


@pytest.fixture(params=[False, True], ids=["full rule", "ancestry only"])
def look(request):
    return lambda place: sees(place, ancestry_only=request.param)


def test_a_checkout_sees_its_own_and_older_commits_but_not_later_ones(url, repo, look):
    store(repo, "A")
    repo.commit("app.py")
    store(repo, "B")
    assert look(repo) == "A B"
    repo.switch("--detach", "HEAD~1")
    assert look(repo) == "A"


def test_siblings_stay_apart_until_they_are_merged(url, repo, look):
    store(repo, "Base")
    for name in ("One", "Two"):
        repo.branch(name, "main")
        repo.commit(f"{name}.py")
        store(repo, name)
    assert look(repo) == "Base Two"
    repo.switch("main")
    assert look(repo) == "Base"
    assert sees(repo, all=True) == "Base One Two"
    repo.git("merge", "--ff-only", "One")
    assert look(repo) == "Base One"
    repo.git("merge", "--no-edit", "Two")
    repo.git("branch", "-d", "Two")
    assert look(repo) == "Base One Two"


def test_newer_work_on_main_reaches_a_branch_with_the_merge(repo, look):
    repo.branch("feat")
    repo.commit("feat.py")
    repo.switch("main")
    repo.commit("app.py")
    store(repo, "A")
    repo.switch("feat")
    assert look(repo) == ""
    repo.git("merge", "--no-edit", "main")
    assert look(repo) == "A"


def test_a_branch_keeps_its_work_under_a_new_name_and_a_reused_name_gets_none(repo, look):
    repo.branch("fix")
    repo.commit("old.py")
    store(repo, "Old")
    repo.git("branch", "-m", "better")
    assert look(repo) == "Old"
    repo.branch("fix", "main")
    repo.commit("new.py")
    store(repo, "New")
    assert look(repo) == "New"


def test_a_discarded_commit_takes_its_observations_along(repo, look):
    repo.branch("feat")
    repo.commit("feat.py")
    store(repo, "Kept")
    repo.commit("feat.py", 20)
    store(repo, "Discarded")
    repo.git("reset", "--hard", "HEAD~1")
    assert look(repo) == "Kept"


def test_a_detached_head_keeps_the_commit(repo):
    repo.switch("--detach")
    stored = store(repo, "A")
    assert (stored.branch, stored.commit_sha) == (None, repo.head)


def test_a_tag_with_the_name_of_the_branch_does_not_change_it(repo):
    repo.git("tag", "v2")
    repo.branch("v2")
    assert store(repo, "A").branch == "v2"


def test_outside_git_nothing_is_filtered(repo, tmp_path):
    repo.branch("feat")
    repo.commit("feat.py")
    store(repo, "A", project="p")
    store(tmp_path, "B", project="p")
    assert sees(tmp_path, project="p") == sees(tmp_path, project="p", ancestry_only=True) == "A B"


def test_no_commit_means_everywhere(repo, look):
    repo.branch("feat")
    repo.commit("feat.py")
    assert store(repo, "A", everywhere=True).commit_sha is None
    repo.switch("main")
    assert look(repo) == "A"


@pytest.mark.parametrize("unknown", ["1" * 40, "0" * 40, "2" * 64])
def test_an_unknown_commit_is_left_out_alone(repo, look, unknown):
    store(repo, "A")
    store(repo, "Lost", commit=unknown)
    assert look(repo) == "A"


def test_what_is_stored_before_the_first_commit_stays(tmp_path, look):
    fresh = Repo.init(tmp_path / "fresh")
    store(fresh, "A")
    assert look(fresh) == "A"
    fresh.commit("app.py")
    assert look(fresh) == look(fresh.clone("copy")) == "A"


def test_the_same_text_is_stored_once_on_each_branch(repo):
    for name in ("one", "one", "two"):
        repo.git("switch", "-C", name)
        store(repo, "Same", session="s")
    assert titles(repo, all=True) == ["Same", "Same"]


@pytest.mark.parametrize("option", ["--object-format=sha256", "--template="])
def test_other_kinds_of_repository_work(tmp_path, look, option):
    other = Repo.started(tmp_path / "other", "main", option)
    store(other, "A")
    other.branch("feat")
    other.commit("feat.py")
    store(other, "B")
    assert look(other) == "A B"
    other.switch("main")
    assert look(other) == "A"
    other.commit("app.py")
    other.squash("feat")
    assert sees(other) == "A B"


def test_an_open_memory_follows_head(repo):
    with opened(repo) as memory:
        for number in range(5):
            repo.branch(f"b{number}", "main")
            repo.commit("feat.py")
            memory.store(f"On {number}")
            assert [o.title for o in memory.list()] == [f"On {number}"]
            repo.switch("main")
            assert memory.list() == []
            assert memory.count_hidden() == number + 1


def test_a_long_history_is_followed_by_its_differences(repo, monkeypatch):
    monkeypatch.setattr("branchmem.visibility.facts._SHORT_HISTORY", 0)
    first = repo.head
    store(repo, "A")
    repo.branch("feat")
    repo.commit("feat.py")
    store(repo, "B")
    repo.switch("main")
    repo.commit("app.py")
    store(repo, "C", commit="main~2")
    store(repo, "D", commit="feat")
    assert sees(repo) == "A C"
    repo.git("merge", "--no-edit", "feat")
    assert sees(repo) == "A B C D"
    repo.switch("--detach", f"{first}~1")
    assert sees(repo) == "C"


def test_wrong_dates_do_not_mislead_the_differences(repo, monkeypatch):
    monkeypatch.setattr("branchmem.visibility.facts._SHORT_HISTORY", 0)
    store(repo, "Base", commit="HEAD~")
    older = repo.commit("app.py")
    for line in range(1, 11):
        repo.edit("lib.py", line)
        repo.save(GIT_COMMITTER_DATE="2001-01-01T00:00:00Z")
    assert sees(repo) == "Base"
    store(repo, "A", commit=older)
    assert sees(repo) == "A Base"
