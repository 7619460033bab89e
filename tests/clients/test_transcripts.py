"""Each client's transcript gives the events that its hooks would have sent."""

import hashlib
import json
import random
from pathlib import Path

import pytest

from branchmem.capture.events import prepare
from branchmem.clients import CHORE, PROMPT, STOP, WITH_TRANSCRIPTS
from branchmem.clients.transcripts import find
from branchmem.core.errors import InputError
from tests.capture.backfill.past import PLACES, lay_out
from tests.support.damage import ODD

SHOP = Path("/home/dev/shop")
TIME = "2024-01-02T10:00:00.000Z"
every_client = pytest.mark.parametrize("client", WITH_TRANSCRIPTS)


def events(client):
    found, _ = find([client], [str(SHOP)])
    every = (event for transcript in found for event in transcript.events())
    return [event for event in every if not event.call or event.call.action != CHORE]


def story(client):
    """Each event in a few words."""
    return [
        " ".join(filter(None, (c.command or c.action, c.status, *(x.path for x in c.changes))))
        if (c := event.call)
        else f"{event.kind} {event.text}"
        for event in events(client)
    ]


def write(client, *records, name=None):
    path = Path.home() / PLACES[client]
    path = path.with_name(name or path.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps({"timestamp": TIME} | r) + "\n" for r in records))


def claude(kind, content, **fields):
    place = {"cwd": str(SHOP), "sessionId": "s1"}
    return {"type": kind, "message": {"content": content}, **place, **fields}


def codex(record, kind=None, **payload):
    return {"type": record, "payload": {"type": kind, **payload}}


@every_client
def test_the_recorded_story_is_read(client):
    lay_out(client, SHOP)
    first, *calls, last = events(client)
    assert (first.kind, first.cwd, last.kind) == (PROMPT, str(SHOP), STOP)
    assert first.text == "The cart discount test fails. Fix it on a new branch and commit."
    assert last.text.startswith("The discount was subtracted as cents.")
    assert 0 < last.time - first.time < 60
    runs = [event.call.status for event in calls if "unittest" in event.call.command]
    assert runs == ["failed", "succeeded"]
    changed = [Path(change.path).name for event in calls for change in event.call.changes]
    assert changed == ["cart.py", "CHANGELOG.md"]


@every_client
@pytest.mark.parametrize("start, ending", [(b"\xef\xbb\xbf", b"\n"), (b"", b"\r\n\r\n")])
def test_a_byte_order_mark_and_other_line_endings_change_nothing(client, start, ending):
    path, plain = lay_out(client, SHOP), story(client)
    path.write_bytes(start + path.read_bytes().replace(b"\n", ending))
    assert story(client) == plain


@every_client
def test_any_damaged_line_costs_one_event_at_most(client):
    path, whole = lay_out(client, SHOP), story(client)
    path.with_name("workspace.yaml").write_text(f"id: 1\ncwd: {SHOP}\n")  # as Copilot keeps
    lines = path.read_bytes().splitlines(keepends=True)
    for number, line in enumerate(lines):
        path.write_bytes(b"".join([*lines[:number], line[:50] + b"\xff\n", *lines[number + 1 :]]))
        assert len(story(client)) in (len(whole), len(whole) - 1), line[:200]


@every_client
def test_no_value_in_any_field_stops_the_reading(client):
    path, chance = lay_out(client, SHOP), random.Random(7)
    text = path.read_text("utf-8")
    deep = json.loads("[" * 500 + "]" * 500)
    odd = [*ODD, deep]

    def spoil(value):
        if chance.random() < 0.03:
            return chance.choice(odd)
        if isinstance(value, dict):
            return {key: spoil(item) for key, item in value.items()}
        return [*map(spoil, value)] if isinstance(value, list) else value

    prepared = 0
    for _ in range(30):
        path.write_text("\n".join(json.dumps(spoil(json.loads(x))) for x in text.splitlines()))
        for event in events(client):
            try:
                prepared += len(prepare(event))
            except InputError:
                continue
    assert prepared > 150


def test_a_file_without_one_readable_record_is_reported():
    path = lay_out("claude", SHOP)
    path.write_text(json.dumps([claude("user", "Fix the total")], indent=2))
    assert find(["claude"], []) == ([], [str(path)])


def test_claude_keeps_only_what_the_person_typed_and_keeps_it_once():
    typed = {"type": "queued_command", "prompt": "And log it"}
    write(
        "claude",
        claude("user", "<command-name>/model</command-name>"),
        claude("user", "Fix the total", uuid="a"),
        claude("user", "Fix the total", uuid="a"),
        claude("user", "The skill's text", isMeta=True),
        claude("assistant", "I will look."),
        {"type": "queue-operation", "operation": "enqueue", "content": "And log it"},
        {"type": "queue-operation", "operation": "remove"},
        {"type": "attachment", "attachment": typed},
        claude("user", "[Request interrupted by user]"),
        claude("user", "Go on"),
        claude("assistant", "A search is running."),
        claude("user", "<task-notification>done</task-notification>"),
        claude("assistant", "It is fixed."),
        claude("assistant", "API Error") | {"message": {"model": "<synthetic>", "content": "No"}},
    )
    assert story("claude") == [
        *("prompt Fix the total", "prompt And log it", "prompt Go on"),
        *("stop A search is running.", "stop It is fixed."),
    ]


def test_a_damaged_prompt_does_not_cost_the_answer_before_it():
    final = {"message": {"content": "First answer", "stop_reason": "end_turn"}}
    write("claude", claude("user", "First"), claude("assistant", "") | final, {"lost": 1})
    path = Path.home() / PLACES["claude"]
    later = json.dumps(claude("assistant", "Second answer"))
    path.write_text(path.read_text().replace('"lost": 1}', "") + later)
    assert story("claude") == ["prompt First", "stop First answer", "prompt ", "stop Second answer"]


def test_an_earlier_codex_has_its_calls_as_outputs_and_its_forks_begin_with_a_copy():
    def call(name, id_, output, **given):
        yield codex(
            "response_item", "function_call", name=name, call_id=id_, arguments=json.dumps(given)
        )
        yield codex("response_item", "function_call_output", call_id=id_, output=output)

    patch = "*** Begin Patch\n*** Add File: a.py\n+a = 1\n*** End Patch"
    success = json.dumps({"output": "Success.", "metadata": {"exit_code": 0}})
    turn = [
        codex("event_msg", "task_started", turn_id="02"),
        codex("event_msg", "user_message", message="Run the tests"),
        *call("exec_command", "a", "Process running with session ID 7\nOutput:\n", cmd="make"),
        *call("write_stdin", "b", "Process exited with code 2\nOutput:\nFAIL", session_id=7),
    ]
    later = {"timestamp": TIME.replace("10:", "11:")}
    done = codex("event_msg", "task_complete", last_agent_message="They fail.") | later
    write("codex", codex("session_meta", id="01", cwd=str(SHOP)), *turn, done)
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "01"}}}
    write(
        "codex",
        codex("session_meta", id="03", cwd=str(SHOP), source=source, forked_from_id="01"),
        *turn,
        codex("event_msg", "task_started", turn_id="04"),
        *call("apply_patch", "c", success, input=patch),
        name="rollout-03.jsonl",
    )
    assert story("codex") == [
        *("prompt Run the tests", "make background", "make failed"),
        *("edit succeeded a.py", "stop They fail."),
    ]


def test_an_earlier_gemini_has_one_object_and_only_a_hash_of_its_folder():
    messages = [
        {"id": "1", "timestamp": TIME, "type": "user", "content": "Why?"},
        {"id": "2", "timestamp": TIME, "type": "gemini", "content": "Because."},
    ]
    hashed = hashlib.sha256(str(SHOP).encode()).hexdigest()
    path = Path.home() / f".gemini/tmp/{hashed}/chats/session-1.json"
    path.parent.mkdir(parents=True)
    chat = {"sessionId": "s1", "projectHash": hashed, "startTime": TIME, "messages": messages}
    path.write_text(json.dumps(chat, indent=2))
    assert story("gemini") == ["prompt Why?", "stop Because."]
