"""A model rewords stored turns. It learns no branch, commit or secret, and holds nothing up."""

import json
import os
import re
import subprocess
import sys
import time

import pytest

from branchmem import Memory
from branchmem.capture import log
from branchmem.capture.compression.prompt import drafts_in, mask, unmask
from branchmem.capture.compression.providers import Model
from branchmem.clients.install import launcher
from branchmem.core import settings
from branchmem.core.errors import BranchmemError, InputError
from tests.capture.agents import hook, payload, sh
from tests.capture.compression.models import MockModel

pytestmark = pytest.mark.slow

PLAIN = "Rounding is fixed"
SECRET = "ghp_" + "a1B2" * 9
NOTES = [
    {"type": "bugfix", "title": "Totals floor", "facts": ["uses //"], "concepts": ["arithmetic"]},
    {"type": "decision", "title": "Money is integral", "narrative": "Floats drift."},
]


@pytest.fixture
def model(monkeypatch, home):
    with MockModel() as mock:
        mock.answer = lambda _text: json.dumps({"observations": NOTES})
        monkeypatch.setenv("BRANCHMEM_MODEL", "openai:small")
        monkeypatch.setenv("BRANCHMEM_MODEL_URL", mock.url)
        yield mock
    wait_for_compression(home)


@pytest.fixture
def memory(sqlite_url, shop):
    with Memory.open(cwd=shop) as opened:
        yield opened


def wait_for_compression(home):
    deadline = time.monotonic() + 60
    while any(home.glob("compressing/*")):
        assert time.monotonic() < deadline, "the compression never ended"
        time.sleep(0.05)


def work(agent):
    agent.runs("git switch -c fix/rounding").asked("Fix the rounding")
    agent.writes("shop/cart.py", "def total(prices):\n    return sum(prices) // 1\n")
    agent.runs("git commit -am 'Round down'").says(PLAIN)


def titles(memory, **filters):
    return sorted(observation.title for observation in memory.list(**filters))


def test_the_answer_replaces_the_plain_observation_and_follows_its_work(
    url, model, agent, shop, home
):
    work(agent)
    with Memory.open(cwd=shop) as memory:
        [plain] = memory.list()
        wait_for_compression(home)
        first, second = sorted(memory.list(all=True), key=lambda observation: observation.id)
        assert (first.id, first.type, first.title) == (plain.id, "bugfix", "Totals floor")
        assert first.facts[0] == "uses //"
        assert "on fix/rounding: Round down" in first.facts[1]
        assert (second.type, second.narrative) == ("decision", "Floats drift.")
        for name in "branch", "commit_sha", "session", "files_modified", "created_at", "reason":
            assert getattr(first, name) == getattr(second, name) == getattr(plain, name)
        assert [hit.id for hit in memory.search("arithmetic")] == [first.id]
        sh(shop, "git switch -q main")
        assert titles(memory) == []
        sh(shop, "git merge --squash fix/rounding && git commit -m Squash")
        assert titles(memory) == ["Money is integral", "Totals floor"]
    assert len(model.requests) == 1


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_no_branch_commit_or_secret_is_in_a_request(
    provider, model, memory, agent, shop, home, monkeypatch
):
    monkeypatch.setenv("BRANCHMEM_MODEL", f"{provider}:small")
    for name in "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN":
        monkeypatch.setenv(name, "the-agents-own")
    sh(shop, "git branch release-9")
    agent.runs("git switch -c acme/takeover").asked("Do on acme/takeover as on Release-9")
    agent.runs("git branch scratchpad && git log --decorate && git branch -D scratchpad")
    agent.writes("main.py", "def main(): ...\n").runs("git add . && git commit -m Start")
    commit = sh(shop, "git rev-parse HEAD").strip()
    agent.ran("make", f"built \x1b[1macme/takeover at v1-2-g{commit[:9]} with {SECRET}")
    said = f"Added main() in {commit} ({commit[:6]}) on origin/acme/takeover, not scratchpad"
    agent.says(f"{said} <private>for Zed</private>")
    model.answer = lambda text: json.dumps({"observations": [{"title": text.splitlines()[-1]}]})

    memory.list()
    wait_for_compression(home)
    [(headers, body)] = model.requests
    sent = json.dumps(body).lower()
    assert body["model"] == "small"
    assert "built" in sent
    words = "acme", "takeover", "release-9", "scratchpad", "main", "zed", SECRET.lower()
    assert [word for word in (*words, commit[:6], str(shop).lower()) if word in sent] == []
    assert not re.search("[0-9a-f]{7}", sent)
    assert "the-agents-own" not in headers
    [stored] = memory.list()
    assert (stored.title, stored.narrative) == (f"{said} [private]", None)


@pytest.mark.parametrize(
    ("trouble", "logged"), [("slow", "Timeout"), ("limited", "RateLimit"), ("malformed", "JSON")]
)
def test_a_failing_model_leaves_the_plain_observation(
    trouble, logged, model, memory, agent, home, monkeypatch
):
    if trouble == "slow":
        monkeypatch.setenv("BRANCHMEM_MODEL_TIMEOUT", "0.2")
        model.may_answer.clear()
    model.status = 429 if trouble == "limited" else 200
    model.answer = lambda _text: '{"observations": [{"title": "Cut sh'
    work(agent)
    before = memory.list()
    wait_for_compression(home)
    assert memory.list() == before
    assert titles(memory) == [PLAIN]
    [line] = log.lines()
    assert logged in line


def test_reads_go_on_while_the_model_thinks_and_what_is_forgotten_stays_so(
    model, memory, agent, shop, home
):
    model.may_answer.clear()
    work(agent)
    [plain] = memory.list()
    assert model.asked.wait(60)
    assert titles(memory) == [PLAIN]
    assert "<branchmem-notes>" in hook("claude", payload(shop, "SessionStart", "s2"))
    memory.forget(plain.id)
    model.may_answer.set()
    wait_for_compression(home)
    assert titles(memory, all=True) == []
    assert log.lines() == []


def test_an_installed_hook_finds_the_model_in_the_saved_settings(
    model, memory, agent, shop, home, monkeypatch
):
    (home / "agents.env").write_text("".join(f"{k}={v}\n" for k, v in settings.to_save().items()))
    for name in "BRANCHMEM_MODEL", "BRANCHMEM_MODEL_URL":
        monkeypatch.delenv(name)
    agent.asked("Explain the rounding").writes("NOTES.md", "Down.\n")
    stop = json.dumps(payload(shop, "Stop", last_assistant_message="The notes say why"))
    subprocess.run([*launcher(), "hook", "claude"], input=stop, text=True, check=True)
    assert model.asked.wait(60)
    wait_for_compression(home)
    assert titles(memory) == ["Money is integral", "Totals floor"]


def test_nothing_is_sent_unless_a_model_is_named(model, memory, agent, home, monkeypatch):
    monkeypatch.delenv("BRANCHMEM_MODEL")
    work(agent)
    assert titles(memory) == [PLAIN]
    assert not (home / "compressing").exists()


@pytest.mark.parametrize(
    ("name", "value"), [("MODEL", "small"), ("MODEL_TIMEOUT", "1m"), ("MODEL_URL", "")]
)
def test_a_wrong_setting_is_logged_and_loses_no_turn(
    name, value, model, memory, agent, monkeypatch
):
    monkeypatch.setenv(f"BRANCHMEM_{name}", value)
    work(agent)
    assert titles(memory) == [PLAIN]
    [line] = log.lines()
    assert f"BRANCHMEM_{name}" in line


def test_no_more_processes_start_while_four_are_waiting(model, memory, agent, home):
    (home / "compressing").mkdir()
    markers = [home / "compressing" / name for name in "abcd"]
    for marker in markers:
        marker.touch()
    work(agent)
    assert titles(memory) == [PLAIN]
    assert "the model is behind" in log.lines()[0]

    for marker in markers:
        os.utime(marker, (0, 0))  # as if they had been killed long ago
    agent.asked("Explain the rounding").writes("NOTES.md", "Down.\n").says("The notes say why")
    assert len(memory.list()) == 2
    wait_for_compression(home)
    assert len(model.requests) == 1


def test_masking_spares_longer_words_and_is_undone_exactly():
    text = "main() remains on Main, as {{1}} in c++/x+y at 0a1b2c3"
    masked, words = mask(text, {"main", "c++/x+y"})
    assert masked == "{{1}}() remains on {{2}}, as {{3}} in {{4}} at {{5}}"
    assert unmask(masked, words) == text


def test_an_answer_may_be_fenced_and_follow_thoughts():
    answer = '<think>{hm}</think>```json\n{"observations": [{"title": "A", "type": "odd"}]}\n```'
    [draft] = drafts_in(answer, str)
    assert (draft.title, draft.type) == ("A", "finding")


@pytest.mark.parametrize(
    "notes", [[], None, "text", [{}], [{"title": " "}], [{"title": "A", "facts": "one"}], [7]]
)
def test_an_answer_of_another_shape_is_refused(notes):
    with pytest.raises(InputError):
        drafts_in(json.dumps({"observations": notes}), str)


def test_a_missing_sdk_names_its_extra(monkeypatch):
    monkeypatch.setenv("BRANCHMEM_MODEL", "openai:small")
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(InputError, match="reinstall branchmem with its `openai` extra"):
        Model.configured()


@pytest.mark.parametrize(
    ("provider", "reply", "cause"),
    [
        ("openai", {"choices": [{"message": {"content": "{"}, "finish_reason": "length"}]}, "cut"),
        ("openai", {"choices": [{"message": {"content": None, "refusal": "No"}}]}, "refused"),
        ("openai", {"choices": [{"message": {"content": None}}]}, "empty"),
        ("openai", {"choices": []}, "MODEL_URL"),
        ("openai", {"error": "no such route"}, "MODEL_URL"),
        ("anthropic", {"content": [], "stop_reason": "max_tokens"}, "cut"),
        ("anthropic", {"content": [], "stop_reason": "refusal"}, "refused"),
        ("anthropic", {"content": [], "stop_reason": "end_turn"}, "empty"),
        ("anthropic", "Sign in", "MODEL_URL"),
    ],
)
def test_a_reply_without_an_answer_names_its_cause(provider, reply, cause, model, monkeypatch):
    monkeypatch.setenv("BRANCHMEM_MODEL", f"{provider}:small")
    monkeypatch.setenv("BRANCHMEM_MODEL_URL", f"{model.url}/v1/")
    model.reply = reply
    with pytest.raises(BranchmemError, match=cause):
        Model.configured().ask("Summarise", "a turn")
