"""A correction replaces an observation only where the correction is visible."""

import pytest

from branchmem.core.errors import NotFoundError


def titles(observations):
    return [observation.title for observation in observations]


def test_main_keeps_the_old_truth_until_the_branch_lands(memory, repo):
    old = memory.store("Timeout is 5 seconds")
    repo.branch("slower")
    repo.commit("app.py")
    new = memory.store("Timeout is 30 seconds", supersedes=old.id)

    assert titles(memory.list()) == titles(memory.timeline(new.id)) == [new.title]
    assert old.title not in memory.context()
    assert str(memory.why(old.id)) == f"hidden: observation {new.id} supersedes it here"
    assert titles(memory.list(all=True)) == [new.title, old.title]

    repo.switch("main")
    assert titles(memory.list()) == [old.title]
    assert old.title in memory.context()
    repo.squash("slower")
    assert titles(memory.list()) == [new.title]


def test_only_the_end_of_a_chain_shows(memory):
    previous = None
    for title in ("first", "second", "third"):
        previous = memory.store(title, supersedes=previous).id

    assert titles(memory.list()) == ["third"]


def test_only_an_observation_of_this_project_can_be_superseded(memory):
    foreign = memory.store("elsewhere", project="other")

    for unknown in (foreign.id, 99):
        with pytest.raises(NotFoundError, match=f"no observation {unknown} to supersede"):
            memory.store("correction", supersedes=unknown)
    assert memory.list() == []
