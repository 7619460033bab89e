"""When a turn is due, and how events are erased and counted."""

import time
from datetime import datetime, timezone

import pytest

from branchmem.capture import log, spool, turns
from branchmem.capture.health import health
from branchmem.capture.turns import EventFilter, erase_events
from tests.capture.agents import Agent, make_shop, sh, spool_bytes


@pytest.fixture
def later(monkeypatch):
    """Stops the clock, some seconds after the newest event."""

    def stop_at(seconds):
        then = spool.entries()[-1].time + seconds
        monkeypatch.setattr(time, "time", lambda: then)

    return stop_at


def forget(shop, **conditions):
    return erase_events(EventFilter(project="shop", folders=[str(shop / ".git")], **conditions))


def seal_all():
    return [turns.seal(turn) for turn in spool.split_turns(spool.entries())[0]]


def test_a_turn_is_finished_by_its_end_or_by_the_next_prompt(agent, shop):
    assert not spool.has_finished_turns()
    agent.asked("One").reads("README.md")
    Agent(shop, "s2").asked("Two").reads("README.md")
    assert not spool.has_finished_turns()
    agent.asked("Three")
    Agent(shop, "s2").says("Done.")
    due, under_way = spool.split_turns(spool.entries())
    assert ([len(turn) for turn in due], len(under_way)) == ([2, 3], 1)


def test_a_hook_is_given_minutes_to_go_on_and_a_sender_seconds(agent, shop, later):
    agent.asked("One").reads("README.md")
    Agent(shop, "s2").send(spool.POSTED, tool_name="Read")
    for seconds, due in (0, 0), (spool.POSTED_IDLE + 5, 1), (spool.ABANDONED + 5, 2):
        later(seconds)
        assert len(spool.split_turns(spool.entries())[0]) == due


def test_a_sender_that_never_rests_is_stored_five_seconds_after_it_began(agent, later, monkeypatch):
    start = time.time_ns() + 10**10
    for seconds, due in (0, False), (2, False), (4.9, False), (5.1, True):
        monkeypatch.setattr(spool, "_stamp", lambda s=seconds: start + int(s * 1e9))
        agent.send(spool.POSTED, tool_name="Read")
        later(0)
        assert spool.has_finished_turns() == due


def test_forgetting_a_session_reaches_sealed_and_set_aside_events(agent, shop):
    agent.asked("marker one").says("Done.").asked("marker two").says("Done.")
    _, second = seal_all()
    turns.set_aside(second, ValueError("unfit"))
    agent.asked("marker three")
    Agent(shop, "s2").asked("kept")
    assert forget(shop, session="s1") == 5
    assert b"marker" not in spool_bytes()
    assert b"kept" in spool_bytes()


def test_forgetting_a_branch_spares_other_branches_and_projects(agent, shop, tmp_path):
    other = make_shop(tmp_path / "other")
    sh(other, "git switch -c tax")
    Agent(other, "s2").asked("kept elsewhere")
    agent.ran("make", "kept on main").runs("git switch -c tax").ran("make", "marker").says("marker")
    seal_all()
    assert forget(shop, branch="tax") == 3
    assert b"marker" not in spool_bytes()
    assert spool_bytes().count(b"kept ") == 2


def test_forgetting_by_age_spares_newer_events(agent, shop):
    agent.asked("marker")
    cut = datetime.now(timezone.utc)
    agent.ran("make", "kept")
    assert forget(shop, before=cut) == 1
    assert [entry.kind for entry in spool.entries()] == [spool.TOOL]


def test_health_counts_events_wherever_they_wait(agent):
    agent.asked("One").says("Done.").asked("Two").reads("README.md").says("Done.").asked("Three")
    first, _ = seal_all()
    turns.set_aside(first, ValueError("unfit"))
    report = health()
    assert (report.waiting, report.set_aside) == (4, 2)
    assert report.failures[0].endswith("ValueError: unfit")


def test_the_log_stays_small_and_keeps_the_newest(home):
    for number in range(1000):
        log.failure("hook", OSError(f"{'x' * 400} {number}"))
    assert sum(path.stat().st_size for path in home.iterdir()) < 140_000
    assert health().failures[-1].endswith(" 999")
