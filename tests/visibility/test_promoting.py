"""A person can overrule the evidence, and see each line of work's state."""

import pytest

from branchmem import InputError, NotFoundError
from tests.support.stories import sees, store, why

pytestmark = pytest.mark.slow


@pytest.fixture
def note(url, repo):
    """An observation on feat, seen from main."""
    repo.branch("feat")
    repo.commit("a.py")
    stored = store(repo, "A")
    repo.switch("main")
    return stored


def test_a_promotion_holds_from_its_commit_on_until_it_is_undone(memory, repo, note):
    repo.git("branch", "older")
    start = repo.commit("app.py")
    assert memory.promote(note.id) == [note.id]
    assert why(repo, note).startswith(f"visible: it was promoted from {start[:7]} on")
    for branch, expected in (("older", ""), ("feat", "A"), ("main", "A")):
        repo.switch(branch)
        assert sees(repo) == expected
    assert memory.show(note.id)[0].commit_sha == note.commit_sha
    memory.undo_promotion(note.id)
    assert sees(repo) == ""


def test_a_branch_can_be_promoted_everywhere(memory, repo, note):
    memory.promote(branch="feat", everywhere=True)
    repo.switch("--detach", "HEAD~1")
    assert sees(repo) == "A"
    assert memory.count_hidden() == 0


def test_a_promotion_follows_its_commit_through_a_squash(memory, repo, note):
    repo.branch("other")
    repo.commit("b.py")
    memory.promote(note.id)
    repo.commit("c.py")
    repo.switch("main")
    repo.squash("other")
    assert sees(repo) == "A"


def test_each_promotion_adds_to_the_earlier_ones(memory, repo, note):
    starts = {}
    for name in ("one", "two", "three"):
        repo.branch(name, "main")
        starts[name] = repo.commit(f"{name}.py")
        memory.promote(note.id)
    for name, start in starts.items():
        repo.switch(name)
        assert sees(repo) == "A"
        assert why(repo, note).startswith(f"visible: it was promoted from {start[:7]} on")
    repo.switch("main")
    assert sees(repo) == ""
    assert why(repo, note) == "hidden: it was promoted, but from no commit in HEAD's history"
    repo.squash("one")
    assert sees(repo) == "A"
    memory.undo_promotion(note.id)
    assert sees(repo) == ""


def test_a_promotion_to_a_commit_does_not_narrow_one_to_everywhere(memory, repo, note):
    memory.promote(note.id, everywhere=True)
    memory.promote(note.id)
    repo.switch("--detach", "HEAD~1")
    assert sees(repo) == "A"


def test_a_superseded_observation_is_promoted_only_where_it_would_show(memory, repo):
    repo.git("branch", "other")
    repo.branch("feat")
    repo.commit("a.py")
    old = memory.store("Old")
    new = memory.store("New", supersedes=old.id)
    for target in ({}, {"everywhere": True}):
        with pytest.raises(InputError, match=f"{new.id} supersedes it; promote {new.id}"):
            memory.promote(old.id, **target)
    assert not memory.show(old.id)[0].promoted
    assert memory.promote(old.id, commit="other") == [old.id]
    assert memory.promote(branch="feat", commit="main") == [new.id]
    repo.switch("main")
    assert sees(repo) == "New"


def test_promoting_something_unknown_changes_nothing(memory, repo, note):
    with pytest.raises(NotFoundError, match="no observation 99"):
        memory.promote(note.id, 99)
    with pytest.raises(NotFoundError, match="branchmem branches"):
        memory.promote(note.id, branch="typo")
    assert sees(repo) == ""


def test_branches_are_here_landed_open_or_gone(memory, repo):
    memory.store("On main")
    for name in ("landed", "open", "gone"):
        repo.branch(name, "main")
        repo.commit(f"{name}.py")
        memory.store(name)
    repo.switch("main")
    repo.commit("app.py")
    squash = repo.squash("landed")
    repo.git("branch", "-D", "landed", "gone")
    found = {b.name: (b.state, b.observations, b.visible, b.landed_as) for b in memory.branches()}
    assert found == {
        "main": ("here", 1, 1, None),
        "landed": ("landed", 1, 1, squash),
        "open": ("open", 1, 0, None),
        "gone": ("gone", 1, 0, None),
    }
