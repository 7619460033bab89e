"""What a backfill stores, what it leaves out, and what it says."""

import json
import os
import pty
import subprocess
import time

import pytest

from branchmem.capture import follow_ups
from branchmem.core.errors import InputError
from tests.capture.agents import Agent, spool_bytes
from tests.capture.backfill.past import Past, code, lay_out
from tests.support.commands import BRANCHMEM, run, run_json
from tests.support.stories import opened

pytestmark = pytest.mark.slow


def test_a_second_run_adds_only_what_is_new(tmp_path, url):
    past = Past(tmp_path / "shop")
    session = past.session().finds("Prices").finds("Coupons")
    written = session.file.read_bytes()
    assert [past.backfill().turns for _ in range(2)] == [2, 0]
    assert session.file.read_bytes() == written
    session.finds("Refunds")
    report = past.backfill()
    assert (report.turns, report.known, past.shown()) == (1, 2, ["Prices", "Coupons", "Refunds"])


def test_a_run_that_is_killed_is_finished_by_the_next(past, monkeypatch):
    past.session().finds("Prices")
    past.session("s2").finds("Coupons").finds("Refunds")

    def die(connection, project, piece, draft, store=follow_ups.store):
        if draft.title.startswith("Refunds"):
            raise KeyboardInterrupt
        return store(connection, project, piece, draft)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(follow_ups, "store", die)
        past.backfill()
    assert past.shown() == ["Prices"]
    past.backfill()
    assert past.shown() == ["Prices", "Coupons", "Refunds"]


def test_a_resumed_session_repeats_nothing(past):
    first = past.session().finds("Prices")
    past.backfill()
    first.resumed("s2").finds("Coupons")
    first.file.unlink()
    past.backfill()
    assert past.shown() == ["Prices", "Coupons"]


@pytest.mark.parametrize("is_drained", [False, True])
def test_a_turn_that_the_hook_captured_is_not_stored_again(past, is_drained):
    session = past.session().finds("Prices")
    past.now = int(time.time()) - 70
    session.finds("Coupons")
    agent = Agent(past.path).asked("Why are Coupons slow?").reads("shop/cart.py")
    if is_drained:
        agent.says("Coupons take long, in other words.")
    report = past.backfill()
    assert (report.turns, report.known) == (1, 1)


def test_a_turn_that_is_under_way_is_left_for_later(past):
    past.now = int(time.time()) - 100
    session = past.session().asked("Why are prices slow?").reads("shop/cart.py")
    assert past.backfill().under_way == 1
    session.says("Prices are slow because the cart sums each twice.")
    assert past.backfill().turns == 1


@pytest.mark.parametrize("how", [{"session": "s1"}, {"whole_project": True}, {"branch": "main"}])
def test_what_was_forgotten_does_not_come_back(tmp_path, url, how):
    past = Past(tmp_path / "shop")
    session = past.session().finds("Prices").builds("refund").asked("commit")
    session.runs("git add -A && git commit -m 'Double refunds'").says("Committed.")
    past.backfill()
    with opened(past.path) as memory:
        memory.forget(**how)
    session.resumed("s2")
    assert (past.backfill().observations, past.notes(all=True)) == (0, [])


def test_a_turn_that_was_forgotten_while_it_waited_does_not_come_back(past):
    past.session().finds("Prices")
    Agent(past.path).asked("Why are Prices slow?")
    with opened(past.path) as memory:
        memory.forget(branch="main")
    assert (past.backfill().excluded, past.shown()) == (1, [])


def test_nothing_comes_from_a_project_or_a_session_whose_capture_was_off(past, monkeypatch):
    past.session().finds("Prices"), past.session("s2").finds("Coupons")
    with monkeypatch.context() as patch:
        patch.setenv("BRANCHMEM_CAPTURE", "off")
        Agent(past.path, "s2").asked("Why are Coupons slow?")
    with opened(past.path) as memory:
        memory.capture(on=False)
        with pytest.raises(InputError, match="capture on"):
            memory.backfill()
        memory.capture(on=True)
    assert (past.backfill().excluded, past.shown()) == (1, ["Prices"])


def test_secrets_are_withheld_as_from_a_live_turn_even_across_runs(past):
    (past.path / ".env").write_text("DB_PASSWORD=Zk8qLm2Xw9Tr4v\n")
    session = past.session().asked("Read the settings").reads(".env").says("One is a password.")
    since = past.now + 1
    session.asked("Why does the login fail?").says("The server refuses Zk8qLm2Xw9Tr4v as too old.")
    assert past.backfill(since=time.strftime("%FT%TZ", time.gmtime(since))).turns == 1
    assert b"Zk8qLm2Xw9Tr4v" not in spool_bytes()


def test_a_subagent_that_is_used_again_works_for_the_turn_of_that_time(past):
    session, helper = past.session(), past.session()
    helper.file = session.file.with_suffix("") / "subagents/agent-a1.jsonl"
    helper.file.parent.mkdir(parents=True)
    for name in "refund", "coupon":
        session.asked(f"Add {name}s")
        helper.asked("Write it", isSidechain=True).writes(f"{name}.py", code(name))
        session.says(f"Each {name} now doubles the order's total.")
        past.commit()
    assert past.backfill().sessions == {"claude": 1}
    assert (past.shown("HEAD^"), past.shown()) == (["refund.py"], ["refund.py", "coupon.py"])


def test_a_damaged_line_costs_only_itself(past):
    session = past.session().finds("Prices").finds("Coupons")
    lines = session.file.read_text().splitlines(keepends=True)
    lines[1] = lines[1][:40] + "\n"
    session.file.write_text("".join(['{"type": "new-kind", "cwd": 7}\n', *lines, '{"type": "us']))
    report = past.backfill()
    assert (report.damaged_lines, past.shown()) == (2, ["Prices", "Coupons"])


def test_a_text_that_the_database_refuses_costs_only_its_turn(past):
    past.session().finds("Prices").finds("Coupons")
    with opened(past.path) as memory, memory.checkout.database.writing() as connection:
        connection.exec_driver_sql(
            "CREATE TRIGGER picky BEFORE INSERT ON observations WHEN NEW.title LIKE 'Prices%' "
            "BEGIN SELECT RAISE(ABORT, 'no'); END"
        )
    assert (len(past.backfill().failures), past.shown()) == (1, ["Coupons"])


def test_the_command_takes_clients_and_a_dry_run_and_reports(past):
    past.session().finds("Prices").asked("Never use floats for money in this repo.").says("Noted.")
    lay_out("codex", past.path)
    assert run_json(past, "backfill", "--dry-run")["sessions"] == {"claude": 1, "codex": 1}
    assert past.notes(all=True) == []
    said = run(past, "backfill", "claude").stdout
    assert said.startswith("Stored 2 observations from 1 session (claude 1).\n1 rule in your own")
    assert "cursor" in run(past, "backfill", "cursor", status=2).stderr


def test_progress_is_told(past):
    past.session().finds("Prices")
    told = []
    with opened(past.path, progress=told.append) as memory:
        memory.backfill()
    assert ("Session 1 of 1, 0 observations" in told, told[-1]) == (True, "")


def test_install_does_not_offer_what_was_backfilled(past):
    past.session().finds("Prices")
    run(past, "backfill", "--dry-run")
    assert "1 past session" in run(past, "install", "claude").stdout
    run(past, "backfill")
    run(past, "list", "--at", "HEAD")  # which adds to the cache, and so tidies it
    assert "backfill" not in run(past, "install", "claude").stdout


def test_install_does_not_offer_what_the_hooks_have_seen(past):
    past.session("s1").finds("Prices"), past.session("s2").finds("Coupons")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s2", "cwd": str(past.path)}
    run(past, "hook", "claude", stdin=json.dumps({**event, "prompt": "And coupons?"}))
    assert "1 past session of" in run(past, "install", "claude").stdout


def test_install_counts_past_sessions_and_offers_them(past, tmp_path):
    past.session().finds("Prices"), past.session("s2").finds("Coupons")
    Past(tmp_path / "other").session("s3").finds("Ledgers")
    assert "2 past sessions of this project" in run(past, "install", "claude").stdout
    assert "`branchmem backfill` in it" in run(tmp_path, "install", "claude").stdout
    assert past.shown() == []
    person, terminal = pty.openpty()
    streams = {"stdin": terminal, "stdout": terminal}
    for answer in b"\x04", b"y\n":  # the end of input is a no, and the install has succeeded
        os.write(person, answer)
        subprocess.run([*BRANCHMEM, "install", "claude"], cwd=past.path, check=True, **streams)
    os.close(person), os.close(terminal)
    assert past.shown() == ["Prices", "Coupons"]
