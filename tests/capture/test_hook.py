"""The real hook process, fed what each client really sends."""

import subprocess
import sys

import anyio
import pytest
from mcp import Client

from branchmem.capture import background
from branchmem.capture.health import health
from branchmem.capture.turns import lock
from branchmem.mcp.server import build
from tests.capture.agents import (
    HOOK,
    handled,
    hook,
    hook_and_imports,
    make_shop,
    payload,
    recalled,
    sh,
    spooled,
    wait_for_drain,
)

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("data", [b"", b"{", b"[]", b"{}", b"\xff", b'{"hook_event_name": "Stop"}'])
def test_bad_input_is_logged_and_nothing_else(data):
    assert hook("claude", data) == ""
    assert len(health().failures) == 1


def test_the_hook_tells_the_agent_nothing_when_it_has_no_home(shop, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    blocked = str(shop / "README.md" / "home")
    for name in "SessionStart", "UserPromptSubmit", "Stop":
        assert hook("claude", payload(shop, name), BRANCHMEM_HOME=blocked) == ""


def test_capture_needs_neither_git_nor_the_database(shop):
    broken = {"PATH": "", "BRANCHMEM_DATABASE_URL": f"sqlite:///{shop / 'README.md' / 'db'}"}
    assert hook("claude", payload(shop, "SessionStart"), **broken) == ""
    hook("claude", payload(shop, "UserPromptSubmit", prompt="Tidy up"), **broken)
    # Only git can read a reftable, so there the event is kept without its branch.
    branch = None if (shop / ".git" / "reftable").exists() else "main"
    assert [(event["prompt"], event["branch"]) for event in spooled()] == [("Tidy up", branch)]
    assert "recall" in health().failures[0]


def test_capture_imports_nothing_costly(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "files")  # a reftable takes a git process
    shop = make_shop(tmp_path / "shop")
    sent = payload(shop, "PostToolUse", tool_name="Bash", tool_input={"command": "make"})
    _, imported = hook_and_imports(sent)
    assert imported - sys.stdlib_module_names == {"branchmem"}
    assert imported.isdisjoint({"dataclasses", "pathlib", "subprocess", "typing"})


def test_a_huge_output_is_stored_trimmed(shop):
    output = "0 errors\n" + "compiling a module\n" * 1_100_000 + "9 passed\n"
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": output}
    hook("codex", payload(shop, "PostToolUse", **call))
    kept = spooled()[0]["tool_response"]
    assert (len(output) > 20_000_000, kept) == (True, "0 errors\n9 passed")
    hook("codex", payload(shop, "SessionEnd"))
    wait_for_drain()
    assert recalled(shop)[0].facts == ("Ran `make` (9 passed)",)


def test_the_next_session_learns_of_a_turn_whose_client_died(agent, shop):
    agent.asked("Add a tax rate").writes("tax.py", "RATE = 19")
    assert "Add a tax rate" in hook("claude", payload(shop, "SessionStart", "next"))


def test_compaction_and_subagents_get_the_briefing_without_cutting_the_turn(agent, shop):
    agent.reads("README.md").says("The readme is bare.").asked("Go on").reads("shop/cart.py")
    for sent in payload(shop, "SessionStart", source="compact"), payload(shop, "SubagentStart"):
        assert "The readme is bare." in hook("claude", sent)
    assert health().waiting == 2


def test_the_start_hook_gives_what_it_has_and_leaves_the_rest_to_the_background(agent, shop):
    agent.reads("README.md").says("The readme is bare.")
    assert len(recalled(shop)) == 1
    agent.reads("shop/cart.py").says("The cart is sound.")
    with lock():
        briefing = hook("claude", payload(shop, "SessionStart", "next"))
    assert "The readme is bare." in briefing
    wait_for_drain()
    assert "The cart is sound." in hook(
        "claude", payload(shop, "UserPromptSubmit", "next", prompt="Go")
    )


def test_an_event_past_the_limit_is_refused_before_its_end():
    with subprocess.Popen([*HOOK, "claude"], stdin=subprocess.PIPE) as running:
        running.stdin.write(b" " * ((64 << 20) + 1))
        running.stdin.flush()
        assert running.wait(120) == 0
    assert "over 64 MB" in health().failures[0]


def test_the_background_drain_runs_none_of_the_users_code(agent, shop, monkeypatch):
    agent.reads("README.md").says("The readme is bare.")
    (shop / "click.py").write_text("raise SystemExit")
    monkeypatch.chdir(shop)
    monkeypatch.setenv("PYTHONPATH", str(shop))
    background.start()
    wait_for_drain()
    assert [o.title for o in recalled(shop)] == ["The readme is bare."]


def test_a_subagents_task_does_not_end_the_turn(agent, shop):
    agent.asked("Tidy the cart").reads("README.md")
    hook("codex", payload(shop, "UserPromptSubmit", prompt="Look around", agent_id="a1"))
    assert [event["kind"] for event in spooled()] == ["prompt", "tool"]


def test_remember_is_stored_for_the_agent_that_called_it_where_it_works(
    shop, tmp_path, monkeypatch
):
    sh(shop, "git worktree add -qb tax ../tax")
    monkeypatch.chdir(shop)
    call = {"tool_name": "mcp__branchmem__remember", "tool_input": {"title": "Tax comes last"}}
    handled("claude", payload(tmp_path / "tax", "PreToolUse", agent_id="a1", **call))

    async def remember():
        async with Client(build()) as client:
            await client.call_tool("remember", call["tool_input"])

    anyio.run(remember)
    [stored] = recalled(tmp_path / "tax")
    assert (stored.branch, stored.session, stored.agent) == ("tax", "s1", "claude")
