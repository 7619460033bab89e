"""What reaches the spool, and what never does."""

import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from branchmem.capture import events, spool
from branchmem.capture.distil import distil
from branchmem.capture.events import from_body
from branchmem.core.drafts import prepare
from branchmem.core.edits import Edit
from branchmem.core.errors import InputError
from tests.capture.agents import CART, Agent, make_shop, sh, spool_bytes, spooled
from tests.support.commands import run


def post(folder, **fields):
    call = {"tool_name": "Read", "tool_input": {"file_path": "a.py"}, "tool_response": "text"}
    body = {"contentSessionId": "s1", "cwd": str(folder), **call, **fields}
    return events.add(events.prepare(from_body(body, "posted")))


def test_an_event_says_whose_it_is_and_where_it_was_made(agent, shop):
    agent.ran("make", "3 passed")
    [event] = spooled()
    expected = {
        "contentSessionId": "s1",
        "platformSource": "claude",
        "tool_name": "Bash",
        "command": "make",
        "tool_response": "3 passed",
        "cwd": str(shop),
        "agentId": None,
        "agentType": None,
        "branch": "main",
        "commit_sha": sh(shop, "git rev-parse HEAD").strip(),
    }
    assert {name: event[name] for name in expected} == expected


def test_only_an_absent_branch_or_commit_is_detected(shop):
    post(shop, branch=None, commit_sha=None)
    post(shop, branch="sent")
    post(shop, commit_sha="abc1234")
    head = sh(shop, "git rev-parse HEAD").strip()
    places = [(event["branch"], event["commit_sha"]) for event in spooled()]
    assert places == [(None, None), ("sent", head), ("main", "abc1234")]


def test_a_sender_on_another_machine_is_taken_at_its_word():
    post("C:\\work\\shop", project="shop", branch="fix")
    [event] = spooled()
    assert (event["project"], event["branch"], event["commit_sha"]) == ("shop", "fix", None)


@pytest.mark.parametrize(
    ("field", "value"),
    [("contentSessionId", ""), ("cwd", "shop"), ("branch", 7), ("tool_name", "")],
)
def test_a_malformed_body_is_refused_by_the_name_of_its_field(shop, field, value):
    with pytest.raises(InputError, match=field):
        post(shop, **{field: value})
    assert spooled() == []


FIELDS = ("file_path", "command", "content", "old_string", "new_string", "edits", "workdir")
RESULTS = ("originalFile", "returnDisplay", "newContent", "stdout", "error")
odd_text = st.lists(
    st.sampled_from(
        [*"a ~/\\\n\0\ud800'\"|>é", "cd ", "git ", "commit ", "cat ", "*** Add File: "]
    ),
    max_size=6,
).map("".join)
odd_json = st.recursive(
    st.none() | st.integers() | odd_text,
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(FIELDS + RESULTS), inner),
    max_leaves=8,
)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["Bash", "Edit", "Read", "apply_patch", "Subagent", " "]),
    st.dictionaries(st.sampled_from(FIELDS), odd_text) | odd_json,
    odd_json,
)
def test_whatever_a_tool_sends_can_be_spooled_and_stored(shop, name, sent, response):
    assert post(shop, tool_name=name, tool_input=sent, tool_response=response)
    events = spooled()
    spool.remove(spool.names()[0])
    assert [prepare(piece.draft).branch for piece in distil(events)] == ["main"]


def test_a_repository_that_cannot_be_read_is_told_from_none(shop, tmp_path):
    (shop / ".git/HEAD").write_text("garbage")
    post(shop)
    post(tmp_path)
    places = [(event["commit_sha"], event["git_failed"]) for event in spooled()]
    assert places == [(None, True), (None, False)]


@pytest.mark.skipif(os.name != "posix", reason="Windows has no modes")
def test_the_spool_is_closed_to_other_users(agent, home):
    agent.asked("Tidy the cart")
    assert {path.stat().st_mode & 0o077 for path in home.rglob("*")} == {0}


def test_no_hash_of_a_line_with_a_password_is_kept(agent):
    agent.writes("db.py", "host = 'db'\npassword = 'swordfish'\n")
    [hashes] = spooled()[0]["edits"].values()
    assert Edit.from_lists(hashes).added == Edit.between("", "host = 'db'").added


def test_our_own_calls_and_briefings_are_not_captured(agent):
    agent.uses("mcp__branchmem__search", {"query": "marker"}, "marker")
    agent.uses("mcp_branchmem_search", {"query": "marker"}, "marker")
    agent.ran("cd shop && uv run branchmem search marker | head", "marker")
    agent.asked("<hook_context>marker</hook_context>\n\nFix it")
    agent.ran("cat log", "<branchmem-notes>\nmarker\n</branchmem-notes>")
    assert spooled()[0]["prompt"] == "Fix it"
    assert b"marker" not in spool_bytes()


@pytest.mark.parametrize("tool", ["TodoWrite", "collaborationwait_agent", "update_topic"])
def test_an_agents_housekeeping_is_not_captured(agent, tool):
    agent.uses(tool, {"title": "Tidy up"})
    assert spooled() == []


def test_part_of_a_line_is_recorded_as_a_change_to_the_whole_line(agent, shop):
    fixed = CART.replace("- discount", "* discount")
    (shop / "shop/cart.py").write_text(fixed)
    call = {"file_path": "shop/cart.py", "old_string": "- discount", "new_string": "* discount"}
    agent.uses("Edit", call, {"originalFile": CART}).uses("Edit", call, "no original")
    edits = [Edit.from_lists(hashes) for event in spooled() for hashes in event["edits"].values()]
    assert edits == [Edit.between(CART, fixed)] * 2


def test_an_edit_belongs_to_the_checkout_of_its_file(agent, shop, tmp_path):
    sh(shop, "git worktree add -q -b side ../side")
    other = make_shop(tmp_path / "other")
    agent.writes("../side/a.py", "a").writes(other / "b.py", "b").writes("../scratch.py", "c")
    places = [(e["worktree"], e["branch"], len(e["edits"])) for e in spooled()]
    side = shop.with_name("side")
    assert places == [(str(side), "side", 1), (str(other), "main", 1), (str(shop), "main", 0)]


def test_a_project_that_is_off_is_off_in_all_its_worktrees(agent, shop, tmp_path):
    sh(shop, "git worktree add -q -b side ../side")
    run(shop, "capture", "off")
    agent.asked("Tidy the cart")
    Agent(tmp_path / "side/shop").reads("cart.py")
    Agent(make_shop(tmp_path / "other")).writes(shop / "a.py", "a")
    assert not post("/elsewhere", project="shop")
    assert spooled() == []

    run(shop, "capture", "on")
    agent.asked("Tidy the cart")
    assert [entry.kind for entry in spool.entries()] == [spool.PROMPT]
