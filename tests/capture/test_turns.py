"""A turn is one piece of work, however many prompts and stops it has."""

import pytest

from branchmem import Memory
from branchmem.capture import spool, turns
from tests.capture.agents import Agent, sh

NOTICE = "<task-notification>\n<status>completed</status>\n</task-notification>"


def kinds():
    return [[e["kind"] for e in turns.read(file).events] for file in turns.finished()]


@pytest.mark.parametrize("drained_midway", [False, True])
@pytest.mark.parametrize(
    "interlude",
    [
        lambda agent: agent.asked(NOTICE),
        lambda agent: agent.asked("Print the version too"),
        lambda agent: agent.says("A search is under way.").asked(NOTICE),
        lambda agent: agent.says("I will check the result shortly."),
    ],
    ids=["notice", "typed midway", "notice after a stop", "refused stop"],
)
def test_the_last_answer_stays_with_the_edit(agent, shop, sqlite_url, interlude, drained_midway):
    with Memory.open(cwd=shop) as memory:
        interlude(agent.asked("Add a tax rate").writes("tax.py", "RATE = 19"))
        if drained_midway:
            memory.drain(unfinished=True)
        agent.reads("README.md").says("The rate is a constant in its own module.")
        [turn] = memory.list()
        assert (turn.id, turn.files_modified, turn.files_read) == (1, ("tax.py",), ("README.md",))
        assert "its own module" in turn.narrative
        assert [hit.id for hit in memory.search("module")] == [1]
        sh(shop, "git switch -c tax && git add . && git commit -m Tax && git switch main")
        assert memory.list() == []


def test_a_turn_that_goes_on_is_rewritten_in_either_database(agent, shop, url):
    with Memory.open(cwd=shop) as memory:
        agent.asked("Why is it slow?").reads("README.md").says("A search is under way.")
        [first] = memory.list()
        agent.asked(NOTICE).writes("cache.py", "CACHE = {}").says("Prices were loaded twice.")
        [second] = memory.list()
    assert (second.id, second.files_modified) == (first.id, ("cache.py",))


def test_what_the_person_edited_or_forgot_stays_so_when_its_turn_goes_on(agent, shop, url):
    other = Agent(shop, "s2")
    with Memory.open(cwd=shop) as memory:
        agent.asked("Why is it slow?").reads("README.md").says("Prices are loaded twice.")
        other.asked("Who is the customer?").reads("README.md").says("It is Zebrafrog Ltd.")
        forgotten, edited = memory.list()
        memory.edit(edited.id, title="My own words")
        memory.forget(forgotten.id)
        agent.asked(NOTICE).says("They are loaded thrice.")
        other.asked(NOTICE).says("Noted.")
        assert [o.title for o in memory.list()] == ["My own words"]


def test_a_request_after_the_end_begins_a_turn_even_while_a_subagent_works(agent):
    agent.asked("One").says("Done.").uses("Grep", {"pattern": "x"}, agentId="a1")
    agent.asked("Two").says("Done.")
    assert kinds() == [["prompt", "stop", "tool"], ["prompt", "stop"]]


def test_a_request_on_another_branch_ends_a_turn_that_was_interrupted(agent, shop):
    agent.asked("One").reads("README.md")
    sh(shop, "git switch -c other")
    agent.asked("Two").says("Done.")
    assert kinds() == [["prompt", "tool"], ["prompt", "stop"]]


def test_a_sender_without_prompts_ends_each_turn_with_its_stop(agent):
    agent.reads("README.md").says("One.").reads("README.md").says("Two.")
    assert kinds() == [["tool", "stop"]] * 2


def test_an_overlong_turn_keeps_its_answer_with_its_edit(agent, monkeypatch):
    monkeypatch.setattr(spool, "TURN_EVENTS", 5)
    agent.asked("Add a rate").writes("tax.py", "RATE = 19")
    for _ in range(3):
        agent.reads("README.md")
    agent.says("The rate is a constant.")
    assert kinds() == [["prompt", *["tool"] * 4], ["prompt", "tool", "stop"]]
