import json

import pytest

from branchmem.capture import spool
from branchmem.core.records import Observation
from tests.support.commands import eventually
from tests.web.serving import tool_call

pytestmark = pytest.mark.slow

INGEST = "sessions/observations"


def stored(server, call, **place):
    """What becomes of a turn with this one call."""
    server.post(INGEST, call)
    server.post("sessions/stop", call)
    [found] = server.get("observations", all=True, session=call["contentSessionId"], **place)
    return found


def test_work_is_stored_though_no_turn_ends_and_nobody_reads(server, shop, repo):
    server.post(INGEST, tool_call(repo))
    assert spool.entries()
    eventually(lambda: not spool.entries())
    [found] = shop.list()
    assert (found.files_read, found.branch, found.commit_sha) == (("app.py",), "main", repo.head)


def test_a_sent_branch_and_commit_are_kept_and_only_absent_ones_are_detected(server, repo):
    other = "ab" * 20
    for number, (sent, expected) in enumerate(
        [
            ({}, ("main", repo.head)),
            ({"branch": "theirs", "commit_sha": other}, ("theirs", other)),
            ({"branch": None, "commit_sha": None}, (None, None)),
            ({"branch": None}, (None, repo.head)),
            ({"commit_sha": None}, ("main", None)),
            ({"commit_sha": "abc123"}, ("main", "abc123")),
        ]
    ):
        found = stored(server, tool_call(repo, session=f"s{number}", **sent))
        assert (found["branch"], found["commit_sha"]) == expected, sent


def test_a_tool_input_sent_as_json_text_is_read_as_the_object(server, repo):
    call = tool_call(repo)
    call["tool_input"] = json.dumps(call["tool_input"])
    assert stored(server, call)["files_read"] == ["app.py"]
    command = tool_call(repo, session="s2") | {"tool_name": "Bash", "tool_input": "{ make; }"}
    assert "make" in str(stored(server, command))


def test_a_whole_turn_keeps_what_was_asked_and_concluded(server, repo):
    event = tool_call(repo, agentId="a1", agentType="Explore", platformSource="claude")
    server.post("sessions/prompt", event | {"prompt": "Why do totals drift?"})
    server.post(INGEST, event)
    server.post("sessions/stop", event | {"last_assistant_message": "Totals drift from floats."})
    [found] = server.get("observations")
    assert found.keys() == Observation.__dataclass_fields__.keys()
    assert "Why do totals drift?" in str(found)
    assert "Totals drift from floats" in str(found)


def test_a_prompt_is_told_when_the_branch_has_changed(server, repo):
    prompt = tool_call(repo, prompt="Go on")
    assert server.post("sessions/prompt", prompt)["context"] is None
    repo.branch("next")
    assert "moved from main" in server.post("sessions/prompt", prompt)["context"]


def test_a_sender_is_told_the_note_on_a_file_once(server, shop, repo):
    shop.store("Totals are whole cents", files_read=["app.py"])
    assert "whole cents" in server.post(INGEST, tool_call(repo))["context"]
    assert server.post(INGEST, tool_call(repo))["context"] is None
    remote = tool_call(repo, session="s2", project="shop", cwd=None, commit_sha=repo.head)
    assert "whole cents" in server.post(INGEST, remote)["context"]


def test_a_sender_that_starts_a_session_is_briefed(server, shop, repo):
    shop.store("Totals are whole cents", files_read=["app.py"])
    assert "whole cents" in server.post("sessions/start", tool_call(repo))["context"]
    assert server.post(INGEST, tool_call(repo))["context"] is None


def test_a_sender_on_another_machine_gets_nothing_of_the_servers_checkout(
    server, repo, tmp_path, monkeypatch
):
    monkeypatch.chdir(repo.path)
    for number, cwd in enumerate([None, "work/api", str(tmp_path / "not-here")]):
        call = tool_call(repo, session=f"s{number}", project="api", cwd=cwd)
        found = stored(server, call, project="api")
        assert (found["branch"], found["commit_sha"], found["author"]) == (None, None, None)
        assert found["files_read"] == ["app.py"]
    assert server.get("observations", all=True) == []


def test_housekeeping_is_answered_as_not_captured(server, repo):
    assert server.post(INGEST, tool_call(repo, tool_name="TodoWrite"))["captured"] is False
    assert not spool.entries()


def test_secrets_reach_no_file(server, repo, home):
    secret = "ghp_" + "a1B2" * 9
    server.post(INGEST, tool_call(repo, tool_name="Bash", tool_input={"command": f"echo {secret}"}))
    assert spool.entries()
    assert not [p for p in home.rglob("*") if p.is_file() and secret.encode() in p.read_bytes()]


def test_a_malformed_field_is_named_and_nothing_is_spooled(server, repo, tmp_path):
    for field, value in [
        ("contentSessionId", None),
        ("contentSessionId", " "),
        ("tool_name", 7),
        ("branch", ["main"]),
        ("branch", "b" * 501),
        ("commit_sha", "a\0"),
        ("project", "\ud800"),
        ("cwd", "relative"),
        ("cwd", None),
        ("cwd", str(tmp_path / "not-here")),
    ]:
        refusal = server.post(INGEST, tool_call(repo, **{field: value}), 422)
        assert field in refusal["detail"], value
    assert not spool.entries()


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b"\xff\xfe\xfd", b"[" * 100_000], ids=lambda body: str(body[:4])
)
def test_a_body_that_is_no_json_object_is_refused(server, body):
    response = server.send("POST", f"/api/{INGEST}", body)
    assert response.status in (400, 422)
    assert "body" in response.text


def test_a_spool_that_cannot_be_written_is_never_answered_with_success(server, repo, home):
    (home / "spool").write_text("in the way")
    assert "BRANCHMEM_HOME" in server.post(INGEST, tool_call(repo), 503)["detail"]
