"""Asking by file, line, commit or pull request, and as another branch or project would."""

from datetime import datetime, timezone

import pytest

from branchmem import InputError
from branchmem.core.records import Draft
from branchmem.store import selection
from tests.support.repos import Repo
from tests.support.stories import record

pytestmark = pytest.mark.slow


def titles(observations):
    return [observation.title for observation in observations]


def test_a_file_may_come_with_a_line_and_the_top_folder_holds_all(memory, repo):
    memory.store("App", files_read=["app.py"])
    memory.store("Odd", files_read=["at 12:30"])
    memory.store("No file")
    lines = ("app.py:12", "app.py:12:5:", "app.py:12-20", "app.py#L3-L9", f"{repo.path}/app.py:1")
    for file in lines:
        assert titles(memory.list(file=file)) == titles(memory.search("", file=file)) == ["App"]
    assert titles(memory.list(file="at 12:30")) == ["Odd"]
    assert titles(memory.list(file=".")) == ["Odd", "App"]
    assert memory.search("") == []


@pytest.mark.parametrize("few", [1, 3, 1_000])
def test_filters_find_the_same_whether_few_or_many_pass_them(memory, repo, monkeypatch, few):
    monkeypatch.setattr(selection, "_FEW", few)
    memory.store("Tax elsewhere", type="bugfix", project="other")
    memory.store("Tax one", type="bugfix", session="a", files_read=["app.py"])
    old = memory.store("Tax old", type="bugfix", session="a")
    memory.store("Tax two", session="b", supersedes=old.id)
    repo.branch("side")
    repo.commit("side.py")
    memory.store("Tax hidden", type="bugfix", session="a", files_read=["app.py"])
    promoted = memory.store("Tax promoted", session="b")
    repo.switch("main")
    repo.commit("lib.py")
    memory.promote(promoted.id)
    status = memory.status()
    assert (status.observations, status.visible, status.hidden) == (5, 3, 1)

    for filters, shown, hidden in [
        ({"type": "bugfix"}, {"Tax one", "Tax two"}, 1),
        ({"type": "bugfix", "session": "a"}, {"Tax one"}, 1),
        ({"session": "b", "since": "1d"}, {"Tax two", "Tax promoted"}, 0),
        ({"file": "app.py", "branch": "main"}, {"Tax one"}, 0),
        ({"branch": "side"}, {"Tax promoted"}, 1),
        ({"commit": repo.head}, {"Tax promoted"}, 0),
        ({"until": "1d"}, set(), 0),
    ]:
        assert set(titles(memory.list(**filters))) == shown
        assert set(titles(memory.search("tax", **filters))) == shown
        assert set(titles(memory.search("the tax rate", **filters))) == shown
        assert memory.count_hidden(**filters) == memory.count_hidden("tax", **filters) == hidden


@pytest.mark.parametrize("few", [1, 1_000])
def test_until_goes_by_time_and_not_by_the_order_of_storing(memory, monkeypatch, few):
    monkeypatch.setattr(selection, "_FEW", few)
    years = (2001, 2009, 2002, 2008)
    times = [datetime(year, 1, 1, tzinfo=timezone.utc) for year in years]
    record(memory, [Draft(title=f"Tax of {at.year}", created_at=at) for at in times])
    assert set(titles(memory.search("tax", until="2005-01-01"))) == {"Tax of 2001", "Tax of 2002"}
    assert memory.search("tax", until="2000-01-01") == []


@pytest.mark.parametrize(
    ("way", "message"),
    [
        ("--squash", "Refunds (#42)"),
        ("--no-ff", "Merge pull request #42 from dev/refunds"),
        ("--no-ff", "Merge branch 'refunds' into 'main'\n\nSee merge request dev/shop!42"),
    ],
)
def test_a_commit_or_pull_request_finds_what_it_landed(memory, repo, way, message):
    memory.store("Before")
    repo.branch("refunds")
    repo.edit("app.py", 10)
    memory.store("Restock once", files_modified=["app.py"])
    carrier = repo.save()
    repo.commit("app.py", 20)
    memory.store("Refunds are partial")
    repo.switch("main")
    repo.git("merge", way, "--no-commit", "refunds")
    landing = repo.save(message)
    repo.edit("lib.py")
    repo.save("Follow up on (#42) and more (#421)")
    memory.store("After")

    both = ["Refunds are partial", "Restock once"]
    assert titles(memory.list(commit=carrier)) == ["Restock once"]
    assert titles(memory.list(commit=landing)) == titles(memory.list(commit="#42")) == both
    for query in "#42", "what did PR 42 do?", "https://example.com/dev/shop/pull/42", landing:
        assert titles(memory.search(query)) == both
    assert titles(memory.search("restock in #42")) == both[::-1]
    assert memory.search("#4") == []
    with pytest.raises(InputError, match="landed #4;"):
        memory.list(commit="#4")


def test_a_read_at_another_branch_sees_what_an_agent_there_would(memory, repo):
    repo.branch("refunds")
    repo.commit("app.py")
    memory.store("Restock once")
    repo.switch("main")
    repo.commit("lib.py")
    memory.store("Restock nightly")

    for found in memory.list(at="refunds"), memory.search("restock", at="refunds"):
        assert titles(found) == ["Restock once"]
    assert titles(memory.list(at="refunds", ancestry_only=True)) == ["Restock once"]
    assert "Restock once" in memory.context(at="refunds")


def test_another_project_is_read_and_written_in_its_own_clone(memory, repo, tmp_path):
    memory.store("Refunds take cents")
    storefront = memory.at(Repo.started(tmp_path / "storefront").path)
    storefront.store("Refunds take a reason", project="shop")

    assert len(storefront.search("refunds", project="shop")) == len(memory.list()) == 2
    worktree = repo.worktree("spike")
    worktree.commit("spike.py")
    assert memory.at(worktree.path).store("Spike", project="shop").branch == "spike"
