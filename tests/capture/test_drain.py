"""Every acknowledged event is stored once, where it was made, whatever befalls the drain."""

import multiprocessing
import os
import random
import shutil
import sys
import threading
from collections import Counter
from contextlib import closing

import pytest
from filelock import FileLock

from branchmem import Memory
from branchmem.capture import log, spool, turns
from branchmem.capture.drain import drain
from branchmem.capture.events import pause_turns
from branchmem.capture.health import health
from branchmem.capture.hook import handle
from branchmem.checkout import Checkout
from branchmem.store.database import Database
from tests.capture.agents import Agent, make_shop, payload, sh
from tests.support.commands import run

pytestmark = pytest.mark.slow


def drained(**options):
    with closing(Database.open()) as database:
        return drain(database, **options)


def recalled(folder, **filters):
    with Memory.open(cwd=folder) as memory:
        return memory.list(limit=5000, **filters)


def titles(folder, **filters):
    return sorted(observation.title for observation in recalled(folder, **filters))


def test_a_read_stores_finished_turns_and_leaves_open_ones(agent, shop):
    agent.reads("README.md").says("The readme is bare.").asked("Go on").reads("shop/cart.py")
    assert titles(shop) == ["The readme is bare."]
    assert health().waiting == 2


def test_a_backlog_is_surveyed_once_and_before_git_can_forget_it(shop, tmp_path, monkeypatch):
    sh(shop, "git worktree add -b side ../side")
    side = Agent(tmp_path / "side")
    for name in "tax", "coupon", "refund":
        side.writes(f"{name}.py", f"{name} = 1").runs(f"git add . && git commit -m {name}")
        side.says(f"The {name} is a constant.")
    views, view = [], Checkout.view
    monkeypatch.setattr(Checkout, "view", lambda self, **how: views.append(1) or view(self, **how))
    assert (drained().observations, len(views)) == (3, 1)

    sh(shop, "git merge --squash side && git commit -m Squashed && git worktree remove ../side")
    sh(shop, "git branch -D side && git reflog expire --expire=now --all && git gc -q --prune=now")
    assert len(recalled(shop)) == 3


def test_branch_and_commit_are_those_at_capture(agent, shop):
    sh(shop, "git switch -c tax && git commit --allow-empty -m Tax")
    commit = sh(shop, "git rev-parse HEAD").strip()
    agent.reads("README.md").says("The readme is bare.")
    sh(shop, "git switch main")
    assert recalled(shop) == []
    assert [(o.branch, o.commit_sha) for o in recalled(shop, all=True)] == [("tax", commit)]


def test_a_turn_is_stored_in_either_database(agent, shop, url):
    agent.asked("Add\0 a tax \ud800").writes("tax.py", "RATE = 19").says("The rate is a constant.")
    assert titles(shop) == ["The rate is a constant."]


def test_a_turn_on_two_branches_is_recalled_apart(agent, shop):
    for name in "tax", "coupons":
        agent.runs(f"git switch -c {name} main").writes(f"{name}.py", f"{name} = 1")
        agent.runs(f"git add . && git commit -m {name}")
    agent.runs("git switch main").says("The tax is flat. Coupons work once.")
    assert titles(shop) == []
    for name, title in ("tax", "The tax is flat."), ("coupons", "Coupons work once."):
        sh(shop, f"git switch {name}")
        assert titles(shop) == [title]


def test_a_worktree_may_be_gone_by_the_time_of_the_drain(shop, tmp_path):
    sh(shop, "git worktree add -b side ../side")
    side = Agent(tmp_path / "side").writes("tax.py", "RATE = 19")
    side.runs("git add . && git commit -m Tax").says("The rate is a constant.")
    sh(shop, "git worktree remove ../side")
    assert recalled(shop) == []
    sh(shop, "git merge --squash side && git commit -m Squashed && git branch -D side")
    assert [o.files_modified for o in recalled(shop)] == [("tax.py",)]


def test_a_turn_may_land_its_branch_and_remove_every_trace_of_it(agent, shop, tmp_path):
    sh(shop, "git worktree add -b sibling ../sibling")
    agent.asked("Add a tax rate").runs("git worktree add -b side ../side")
    agent.writes("../side/tax.py", "RATE = 19").runs("cd ../side && git add . && git commit -m Tax")
    agent.runs("git merge --squash side && git commit -m Squashed")
    agent.runs("git worktree remove ../side && git branch -D side").says("The rate is a constant.")
    assert titles(shop) == ["Add a tax rate (in tax.py)", "The rate is a constant."]
    assert titles(tmp_path / "sibling") == []


def test_uncommitted_edits_go_along_to_a_new_branch(agent, shop):
    agent.writes("tax.py", "RATE = 19").runs("git switch -c tax").says("The rate is a constant.")
    assert [o.branch for o in recalled(shop)] == ["tax"]


def test_an_event_from_a_broken_repository_waits_and_then_shows_only_there(agent, shop, tmp_path):
    sh(shop, "git worktree add -b side ../side")
    head = (shop / ".git/HEAD").read_text()
    (shop / ".git/HEAD").write_text("garbage")
    agent.reads("README.md").says("The readme is bare.")
    Agent(make_shop(tmp_path / "other"), "s2").reads("README.md").says("This one is fine.")
    result = drained()
    assert (result.turns, result.set_aside, "git" in result.problem) == (1, 0, True)
    (shop / ".git/HEAD").write_text(head)
    assert titles(shop) == ["The readme is bare."]
    assert titles(tmp_path / "side") == []


def test_an_event_goes_to_its_own_project_whoever_drains_it(agent, shop, monkeypatch):
    agent.reads("README.md").says("The readme is bare.")
    with monkeypatch.context() as patch:
        patch.setenv("BRANCHMEM_PROJECT", "elsewhere")
        drained()
    assert titles(shop) == ["The readme is bare."]


def test_a_sender_on_another_machine_needs_only_a_project(shop):
    remote = Agent("/on/another/machine")
    sent = {"project": "remote", "branch": None, "commit_sha": None}
    remote.uses("Edit", {"file_path": "/on/another/machine/a.py"}, **sent)
    remote.send(spool.STOP, **sent)
    with Memory.open(cwd=shop, project="remote") as memory:
        assert [(o.title, o.branch) for o in memory.list()] == [("Changed a.py", None)]


def test_paths_from_a_windows_sender_are_stored_as_git_has_them(shop):
    remote = Agent("C:\\work\\shop")
    remote.uses("Read", {"file_path": "C:\\work\\shop\\shop\\cart.py"}, project="remote")
    pause_turns()
    assert [o.files_read for o in recalled(shop, project="remote")] == [("shop/cart.py",)]


def test_turns_of_a_repository_that_moved_can_be_retried(agent, shop, tmp_path):
    agent.reads("README.md").says("The readme is bare.")
    shop.rename(tmp_path / "away")
    assert drained().set_aside == 1
    (tmp_path / "away").rename(shop)
    run(shop, "drain", "--retry")
    assert titles(shop) == ["The readme is bare."]


def test_an_event_that_cannot_be_processed_blocks_no_other(agent, shop):
    agent.reads("README.md").reads("shop/cart.py").says("The cart is sound.")
    with open(spool.path_of(spool.names()[0]), "w") as file:
        file.write("{")
    spool.add(spool.STOP, {"contentSessionId": "lacks its other fields", "cwd": str(shop)})
    assert drained().set_aside == 2
    assert [o.files_read for o in recalled(shop)] == [("shop/cart.py",)]
    assert (health().waiting, len(health().failures)) == (0, 2)


def test_a_database_outage_loses_nothing(agent, shop):
    with closing(Database.open()) as database:
        agent.reads("README.md").says("The readme is bare.")
        with database.engine.begin() as connection:
            connection.exec_driver_sql("ALTER TABLE observations RENAME TO away")
        assert "cannot use the database" in drain(database).problem
        with database.engine.begin() as connection:
            connection.exec_driver_sql("ALTER TABLE away RENAME TO observations")
    assert titles(shop) == ["The readme is bare."]


def test_a_store_opened_for_another_purpose_gets_no_turns(agent, shop, tmp_path):
    agent.reads("README.md").says("The readme is bare.")
    with Memory.open(f"sqlite:///{tmp_path / 'scratch.db'}", shop) as scratch:
        assert scratch.list() == []
    assert titles(shop) == ["The readme is bare."]


def test_a_turn_waits_for_the_store_that_it_was_captured_for(agent, shop, url, monkeypatch, home):
    with monkeypatch.context() as patch:
        patch.setenv("BRANCHMEM_DATABASE_URL", f"sqlite:///{home / 'team.db'}")
        agent.reads("README.md").says("This is for the team.")
    assert titles(shop) == []
    run(shop, "drain", "--adopt")
    assert titles(shop) == ["This is for the team."]


@pytest.mark.parametrize("mishap", ["rm -rf ../scratch", "echo garbage > ../scratch/.git/HEAD"])
def test_a_scratch_repository_does_not_take_the_turn_with_it(agent, shop, tmp_path, url, mishap):
    make_shop(tmp_path / "scratch")
    agent.asked("Reproduce the crash").writes("../scratch/crash.py", "history[0]")
    agent.writes("guard.py", "if not history: return").runs(mishap)
    agent.says("An empty history is now handled.")
    assert [(o.title, o.files_modified) for o in recalled(shop)] == [
        ("An empty history is now handled.", ("guard.py",))
    ]
    assert spool.names() == spool.names(spool.SET_ASIDE) == []


def test_a_text_that_the_database_refuses_holds_up_no_other(agent, shop, url):
    refusal = (
        "ALTER TABLE observations ADD CHECK (title NOT LIKE 'Odd%%')"
        if url.startswith("postgres")
        else "CREATE TRIGGER odd BEFORE INSERT ON observations WHEN new.title LIKE 'Odd%' "
        "BEGIN SELECT raise(ABORT, 'refused'); END"
    )
    with closing(Database.open()) as database, database.writing() as connection:
        connection.exec_driver_sql(refusal)
    agent.reads("README.md").says("Odd words are in the readme.")
    agent.reads("README.md").says("The readme is bare.")
    assert (drained().set_aside, titles(shop)) == (1, ["The readme is bare."])


def test_a_backlog_is_listed_a_few_times_and_not_once_for_each_turn(agent, monkeypatch):
    for number in range(20):
        agent.asked(f"What is case {number}?").says(f"Case {number} is a refund.")
    listings, names = [], spool.names
    monkeypatch.setattr(spool, "names", lambda *folder: listings.append(1) or names(*folder))
    assert drained().turns == 20
    assert len(listings) < 10


def test_a_read_leaves_a_spool_that_it_may_not_write(agent, shop, monkeypatch):
    agent.reads("README.md").says("The readme is bare.")
    access = os.access
    monkeypatch.setattr(
        os, "access", lambda path, mode: "spool" not in str(path) and access(path, mode)
    )
    assert (titles(shop), log.lines(), len(spool.names())) == ([], [], 2)


def test_a_drain_killed_after_storing_doubles_nothing(agent, shop, tmp_path):
    agent.reads("README.md").says("The readme is bare.")
    [turn] = turns.finished()
    shutil.copy(spool.path_of(turn.name), tmp_path / "turn")
    drained()
    shutil.copy(tmp_path / "turn", spool.path_of(turn.name))
    assert titles(shop) == ["The readme is bare."]


def test_a_read_waits_for_another_drain(agent, shop):
    agent.reads("README.md").says("The readme is bare.")
    other = FileLock(turns.lock().lock_file, thread_local=False)
    other.acquire()
    assert "another drain" in drained(wait=0).problem
    threading.Timer(0.3, other.release).start()
    assert titles(shop) == ["The readme is bare."]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="a thousand events need cheap processes")
def test_every_acknowledged_event_counts_once_under_random_kills(shop):
    processes, chance = multiprocessing.get_context("fork"), random.Random(5)
    # For each event: 1 once it is begun, 2 once it is acknowledged.
    states = processes.RawArray("b", 2000)

    def send():
        for number in range(bytes(states).index(0), len(states)):
            states[number], session = 1, f"s{number % 3}"
            given = {"tool_name": "Read", "tool_input": {"file_path": f"{number}.py"}}
            handle("claude", payload(shop, "PostToolUse", session, **given), str)
            states[number] = 2
            if number % 20 == 0:
                Agent(shop, session).says(f"Read up to {number}.")
            if number % 70 == 0:
                pause_turns()

    def keep_draining():
        with closing(Database.open()) as database:
            for _ in range(20):
                drain(database)

    def die_during(work, steps):
        """Work until that many files have been opened, renamed or removed."""
        left = iter(range(steps))

        def count(event, _arguments):
            if event in ("open", "os.rename", "os.remove") and next(left, None) is None:
                os._exit(9)

        sys.addaudithook(count)
        work()

    # The forks then start with all that they need imported.
    Agent(shop, "first").reads("README.md").says("The readme is bare.")
    drained()
    while bytes(states).count(2) < 300:
        work = [(each, chance.randrange(400)) for each in (send, keep_draining, keep_draining)]
        running = [processes.Process(target=die_during, args=each) for each in work]
        for process in running:
            process.start()
        for process in running:
            process.join()
    assert health().waiting < 300, "the drains that were killed got nothing done"
    pause_turns()

    counts = Counter(path for o in recalled(shop) for path in o.files_read)
    assert {f"{number}.py" for number, state in enumerate(states) if state == 2} <= counts.keys()
    assert set(counts.values()) == {1}
    assert (health().waiting, health().set_aside) == (0, 0)
