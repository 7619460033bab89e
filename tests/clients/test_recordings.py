"""Every client passes the same story, played from what it really sent.

Cursor's payloads are not recorded: they were written from its documentation.
"""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from branchmem import Memory
from branchmem.capture.health import health
from branchmem.clients import NAMES
from branchmem.clients.install import install
from tests.capture.agents import CART, UNHURRIED, handled, recalled, sh, spool_bytes, wait_for_drain
from tests.support.commands import BRANCHMEM

pytestmark = pytest.mark.slow

ANSWER = "The discount was subtracted as cents."
RECORDINGS = Path(__file__).parent / "recordings"
CURSORS_OWN = ("afterFileEdit", "afterAgentResponse")
BEFORE_A_TOOL = ("PreToolUse", "BeforeTool", "preToolUse", "tool.execute.before")


def recording(client, shop, session=None):
    """A client's payloads, as if it had worked in `shop`."""
    text = (RECORDINGS / f"{client}-hooks.jsonl").read_text()
    if session:
        text = text.replace(re.search(r'(?:_id|ID)": ?"([^"]+)', text)[1], session)
    sent = [*map(json.loads, text.replace("/home/dev/shop", shop.as_posix()).splitlines())]
    for each in sent:
        # The calls take no time here.
        each.pop("duration", None), each.pop("duration_ms", None)
        end = RECORDINGS / f"{client}-transcript-end.jsonl"
        if "transcript_path" in each and end.exists():
            each["transcript_path"] = str(shutil.copy(end, shop.parent / "events.jsonl"))
    return sent


def replay(client, shop, hooks=None):
    """Send what the client sent to its hooks, and do to the repository what its tools did."""
    for sent in recording(client, shop):
        for name in hooks or [client]:
            if name == client or sent.get("hook_event_name") not in CURSORS_OWN:
                handled(name, sent)
        if sent.get("hook_event_name") not in BEFORE_A_TOOL:
            continue
        given = sent.get("tool_input") or sent["output"]["args"]
        if "* discount // 100" in str(given):
            fixed = CART.replace("- discount", "- subtotal * discount // 100")
            (shop / "shop/cart.py").write_text(fixed)
        elif "# Changelog" in str(given):
            text = "# Changelog\n\n- Discounts are percentages, rounded down to whole cents.\n"
            (shop / "CHANGELOG.md").write_text(text)
        elif given.get("command", "").startswith("git "):
            sh(shop, given["command"])


@pytest.fixture(autouse=True)
def unhurried(sqlite_url, monkeypatch):
    for name, value in UNHURRIED.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("client", NAMES)
def test_a_recorded_turn_becomes_one_observation_that_follows_its_commit(client, shop, tmp_path):
    sh(shop, "git worktree add -b sibling ../sibling")
    replay(client, shop)
    wait_for_drain()

    [observation] = recalled(shop)
    assert (observation.type, observation.agent) == ("bugfix", client)
    assert ANSWER in observation.narrative
    assert observation.subtitle == (
        "Asked: The cart discount test fails. Fix it on a new branch and commit."
    )
    by_subagent = ["tests/test_cart.py"] if client == "opencode" else []
    assert observation.files_read == ("shop/cart.py", *by_subagent)
    assert observation.files_modified == ("shop/cart.py", "CHANGELOG.md")
    assert observation.facts[0] == (
        "`python3 -m unittest` failed "
        "(test_discount_is_a_percentage: AssertionError: 1990 != 1800), then passed"
    )
    assert observation.facts[1].endswith("on fix/discount: Treat discount as a percentage")
    assert "never use floats" not in str(observation)
    next_session = recording(client, shop, session="next")[:2]
    assert "subtracted as cents" in "".join(handled(client, sent) for sent in next_session)

    assert recalled(tmp_path / "sibling") == []
    sh(shop, "git switch main")
    assert recalled(shop) == []
    sh(shop, "git merge --squash fix/discount && git commit -m Squashed")
    assert [o.id for o in recalled(shop)] == [observation.id]
    assert (health().failures, list(health().last_event)) == ((), [client])
    assert b"dev.private@example.com" not in spool_bytes()


@pytest.mark.parametrize("client", NAMES)
def test_the_reply_to_a_recorded_read_holds_the_note_on_its_file(client, shop):
    start, prompt, *later = recording(client, shop)
    handled(client, start), handled(client, prompt)
    with Memory.open(cwd=shop) as memory:
        memory.store("Totals are whole cents", files_read=["shop/cart.py"])
    after_read = [sent for sent in later if "cart.py" in str(sent)][1]
    reply = json.loads(handled(client, after_read))
    fields = {"copilot": ["additionalContext"], "cursor": ["additional_context"]}
    for field in fields.get(client, ["hookSpecificOutput", "additionalContext"]):
        reply = reply[field]
    assert "#1 " in reply and "whole cents" in reply


@pytest.mark.parametrize("has_own_hooks", [False, True])
@pytest.mark.parametrize("client", ["copilot", "cursor"])
def test_a_client_that_runs_claudes_hooks_has_its_turn_stored_once(client, has_own_hooks, shop):
    if has_own_hooks:
        install(client)
    replay(client, shop, hooks=["claude", client] if has_own_hooks else ["claude"])
    wait_for_drain()
    [observation] = recalled(shop)
    assert observation.agent == client
    assert observation.facts[0].endswith("then passed")
    assert ANSWER in observation.narrative
    assert (health().failures, list(health().last_event)) == ((), [client])


@pytest.mark.parametrize("client", [name for name in NAMES if name != "cursor"])
def test_a_recorded_conversation_with_the_mcp_server_finds_the_note(client, shop):
    with Memory.open(cwd=shop) as memory:
        memory.store("Rounding keeps prices in whole cents")
    roots, replies = {"roots": [{"uri": shop.as_uri()}]}, []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*BRANCHMEM, "mcp"], cwd=shop, **pipes) as server:
        for sent in map(json.loads, (RECORDINGS / f"{client}-mcp.jsonl").read_text().splitlines()):
            # The recorded server refused discovery, so the client went on as this one does.
            if sent.get("method", "server/discover") == "server/discover":
                continue
            print(json.dumps(sent), file=server.stdin, flush=True)
            while "id" in sent and "method" in (reply := json.loads(server.stdout.readline())):
                answer = {"jsonrpc": "2.0", "id": reply["id"], "result": roots}
                print(json.dumps(answer), file=server.stdin, flush=True)
            replies += [reply["result"]] if "id" in sent else []
    assert "Search it" in replies[0]["instructions"]
    assert "whole cents" in replies[-1]["content"][0]["text"]
