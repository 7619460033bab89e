"""Each client's payloads, read into the same terms."""

import json
import threading

import pytest

from branchmem import clients
from branchmem.capture.events import upgrade
from branchmem.clients import BACKGROUND, FAILED, REJECTED, SUCCEEDED, Event, named

PLAN = "Implement the following plan:\n\n# Refunds"
REFUSAL = (
    "The user doesn't want to proceed with this tool use. To tell you how to proceed, "
    "the user said:\nUse the outbox\n\nNote: The user's next message may contain a correction."
)


def read(client, name, **fields):
    sent = {"hook_event_name": name, "session_id": "s1", "cwd": "/shop", **fields}
    return named(client).read_hook(sent)


def prompt(client, text):
    event = Event(clients.PROMPT, client, "s1", "/shop")
    named(client).read_prompt(event, text)
    return event


@pytest.mark.parametrize(
    ("client", "text", "words"),
    [
        ("claude", "<ide_opened_file>a.py is open</ide_opened_file>\nRound it", "Round it"),
        ("claude", "Round it\n<system-reminder>\nBe brief", "Round it"),
        ("claude", "Why is <system-reminder> shown?", "Why is <system-reminder> shown?"),
        ("claude", "<my-cart>2</my-cart> breaks", "<my-cart>2</my-cart> breaks"),
        (
            "claude",
            "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n"
            "<command-args>the cart</command-args>",
            "/fix the cart",
        ),
        ("codex", "# Context from my IDE setup:\n\n## My request for Codex:\nRound it", "Round it"),
        ("gemini", "<hook_context>Cents</hook_context>\n\nRound it", "Round it"),
        ("gemini", "See @.env\n--- Content from referenced files ---\nA=1", "See @.env"),
    ],
)
def test_a_prompt_keeps_only_the_persons_words(client, text, words):
    event = prompt(client, text)
    assert (event.text, event.injected) == (words, False)


@pytest.mark.parametrize(
    "text",
    [
        "<task-notification>\n<status>done</status>\n</task-notification>\nRead the output file.",
        "<bash-input>ls</bash-input>",
        "Stop hook feedback:\nRun the tests",
        "This session is being continued from a previous conversation that ran out of context.",
    ],
)
def test_a_prompt_that_the_client_wrote_is_marked(text):
    event = prompt("claude", text)
    assert (event.text, event.injected) == ("", True)


def test_an_approved_plan_is_not_taken_for_typed_words():
    event = prompt(
        "claude", f"{PLAN}\n\nIf you need specific details from before exiting plan mode"
    )
    assert (event.text, event.approved_plan) == (PLAN, True)


def test_codex_chores_are_no_events():
    assert read("codex", "UserPromptSubmit", prompt="Suggest tasks", transcript_path=None) == []


@pytest.mark.parametrize(
    ("client", "tool", "response", "failed", "status", "output"),
    [
        ("claude", "Bash", {"stdout": "error: x"}, False, SUCCEEDED, "error: x"),
        ("claude", "Bash", "Exit code 2\nno rule", True, FAILED, "no rule"),
        ("claude", "Bash", {"stdout": "", "backgroundTaskId": "b1"}, False, BACKGROUND, ""),
        ("claude", "Bash", REFUSAL, True, REJECTED, ""),
        ("codex", "Bash", "no rule", False, None, "no rule"),
        ("gemini", "run_shell_command", "Output: (empty)\nProcess Group PGID: 7", 0, SUCCEEDED, ""),
        ("gemini", "run_shell_command", "Output: no rule\nExit Code: 2", False, FAILED, "no rule"),
        ("other", "Bash", {"stdout": "no rule"}, False, None, "no rule"),
    ],
)
def test_a_command_ends_as_its_client_says(client, tool, response, failed, status, output):
    call = clients.read_posted_call(client, tool, {"command": "make"}, response, failed=failed)
    assert (call.command, call.status, call.output) == ("make", status, output)


@pytest.mark.parametrize(
    ("client", "tool", "response"),
    [
        ("claude", "AskUserQuestion", {"answers": {"Which queue?": "An outbox"}}),
        ("codex", "request_user_input", '{"answers": {"queue": {"answers": ["An outbox"]}}}'),
        ("gemini", "ask_user", {"llmContent": '{"answers": {"0": "An outbox"}}'}),
    ],
)
def test_the_persons_answer_comes_with_its_question(client, tool, response):
    given = {"questions": [{"id": "queue", "question": "Which queue?"}]}
    call = named(client).read_call(tool, given, response, failed=False)
    assert (call.action, call.answers) == (clients.QUESTION, [("Which queue?", "An outbox")])


def test_a_rejection_in_this_turn_is_read_from_claudes_transcript(tmp_path):
    def record(turn, **block):
        return json.dumps({"promptId": turn, "message": {"content": [block]}})

    lines = [
        record("turn-1", type="tool_use", id="call-1", name="Bash", input={"command": "make"}),
        record("turn-1", type="tool_result", tool_use_id="call-1", is_error=True, content=REFUSAL),
    ]
    (path := tmp_path / "s1.jsonl").write_text("\n".join(lines))
    rejected, stop = read("claude", "Stop", prompt_id="turn-1", transcript_path=str(path))
    assert (rejected.call.command, rejected.call.reason) == ("make", "Use the outbox")
    assert stop.kind == clients.STOP
    assert len(read("claude", "Stop", prompt_id="turn-2", transcript_path=str(path))) == 1


@pytest.mark.parametrize(
    ("response", "conclusion"),
    [
        ("[no response text]", ""),
        ("I will read the cart.\nNow I will run it.\nThe cart is sound.", "The cart is sound."),
        ("I will use pnpm from now on.", "I will use pnpm from now on."),
    ],
)
def test_only_what_gemini_concluded_is_its_answer(response, conclusion):
    assert read("gemini", "AfterAgent", prompt_response=response)[0].text == conclusion


def test_a_call_that_the_last_release_spooled_gets_its_action_and_status():
    spooled = {"platformSource": "gemini", "tool_name": "run_shell_command", "failed": False}
    event = upgrade(spooled | {"tool_response": "Output: no rule\nExit Code: 2"})
    assert (event["action"], event["status"], event["failed"]) == (clients.COMMAND, FAILED, True)


def test_copilots_answer_is_waited_for_until_its_transcript_has_it(tmp_path):
    def append(second, content):
        record = {"type": "assistant.message", "data": {"content": content}}
        with path.open("a") as file:
            print(json.dumps(record | {"timestamp": f"2027-01-02T16:37:0{second}.000Z"}), file=file)

    path = tmp_path / "events.jsonl"
    append(1, "The answer of the turn before.")
    threading.Timer(0.05, append, [2, "The cart is sound."]).start()
    [stop] = read(
        "copilot", "Stop", transcript_path=str(path), timestamp="2027-01-02T16:37:02.000Z"
    )
    assert stop.text == "The cart is sound."
