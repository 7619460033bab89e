"""The timeline: an observation among its visible neighbours."""

from datetime import datetime, timedelta, timezone

import pytest

from branchmem.core.errors import NotFoundError
from branchmem.core.records import Draft
from tests.support.commands import run, run_json
from tests.support.stories import record

NOON = datetime(2026, 3, 1, 12, tzinfo=timezone.utc)


def titles(observations):
    return [observation.title for observation in observations]


def test_neighbours_follow_time_and_then_id(memory):
    hours = {"last": 9, "first": 0, "tie 1": 5, "tie 2": 5, "tie 3": 5, "second": 1}
    drafts = [Draft(title=t, created_at=NOON + timedelta(hours=h)) for t, h in hours.items()]
    centre = record(memory, drafts)[3]

    assert titles(memory.timeline(centre, 2, 1)) == ["second", "tie 1", "tie 2", "tie 3"]
    assert titles(memory.timeline(centre, 0, 0)) == ["tie 2"]
    assert len(memory.timeline(centre, 10**20, 10**20)) == 6


def test_hidden_neighbours_take_no_place(memory, repo):
    memory.store("before")
    repo.branch("spike")
    repo.commit("spike.py")
    spikes = [memory.store(f"spike {number}") for number in range(3)]
    repo.switch("main")
    after = memory.store("after")

    assert titles(memory.timeline(after.id, before=1)) == ["before", "after"]
    assert titles(memory.timeline(after.id, before=1, all=True)) == ["spike 2", "after"]
    around_hidden = [(o.title, o.visible) for o in memory.timeline(spikes[1].id)]
    assert around_hidden == [("before", True), ("spike 1", False), ("after", True)]


def test_filters_and_the_project_narrow_the_neighbours(memory):
    memory.store("a decision", type="decision")
    memory.store("a finding")
    memory.store("another project's", type="decision", project="other")
    centre = memory.store("centre")

    assert titles(memory.timeline(centre.id, type="decision")) == ["a decision", "centre"]


def test_an_unknown_id_is_an_error(memory):
    with pytest.raises(NotFoundError, match="no observation 7"):
        memory.timeline(7)


def test_the_command_prints_lines_or_json(sqlite_url, repo):
    for title in ("one", "two"):
        run(repo, "store", title)

    assert [o["title"] for o in run_json(repo, "timeline", 2)] == ["one", "two"]
    assert run(repo, "timeline", 2, "--before", 0).stdout.split("\t")[-1] == "two\n"
