"""When a turn is due, which store it is for, and how events are counted."""

import time

import pytest

from branchmem.capture import log, spool, turns
from branchmem.capture.health import health
from tests.capture.agents import Agent


@pytest.fixture
def later(monkeypatch):
    """Stops the clock, some seconds after the newest event."""

    def stop_at(seconds):
        then = spool.entries()[-1].time + seconds
        monkeypatch.setattr(time, "time", lambda: then)

    return stop_at


def test_a_turn_is_finished_by_its_end_and_not_by_a_prompt_typed_midway(agent, shop):
    agent.asked("One").reads("README.md").asked("And this")
    other = Agent(shop, "s2").asked("Two").reads("README.md")
    assert not spool.has_finished_turns()
    other.says("Done.")
    due, under_way = spool.split_turns(spool.entries())
    assert ([len(turn) for turn in due], len(under_way)) == ([3], 1)


@pytest.mark.parametrize(
    ("other", "is_the_same"),
    [
        ("postgres://kim:new%40password@db:5432/team?sslmode=require", True),
        ("postgresql+psycopg://db/team", True),
        ("postgresql://dev:old@db/staging", False),
        ("postgresql://dev:old@db/team?host=/run/other", False),
        ("", False),
    ],
)
def test_a_store_is_known_by_its_address_alone(monkeypatch, other, is_the_same):
    monkeypatch.setenv("BRANCHMEM_DATABASE_URL", "postgresql://dev:old@db/team")
    key = spool.store_key()
    monkeypatch.setenv("BRANCHMEM_DATABASE_URL", other)
    assert (spool.store_key() == key) == is_the_same


def test_the_default_store_is_the_same_when_it_is_named(monkeypatch, home, tmp_path):
    key = spool.store_key()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BRANCHMEM_DATABASE_URL", "sqlite:///home/branchmem.db")
    assert spool.store_key() == key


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


def test_health_counts_events_wherever_they_wait(agent):
    agent.asked("One").says("Done.").asked("Two").reads("README.md").says("Done.").asked("Three")
    first, _ = turns.finished()
    turns.set_aside(first, ValueError("unfit"))
    report = health()
    assert (report.waiting, report.set_aside) == (4, 2)
    assert report.failures[0].endswith("ValueError: unfit")


def test_the_log_stays_small_and_keeps_the_newest(home):
    for number in range(1000):
        log.failure("hook", OSError(f"{'x' * 400} {number}"))
    assert sum(path.stat().st_size for path in home.iterdir()) < 140_000
    assert health().failures[-1].endswith(" 999")
