"""Whatever a payload or a file holds, its reader gives a result or an error that names the cure."""

import json
import os
import random
from contextlib import suppress
from pathlib import Path

import pytest

from branchmem import Memory
from branchmem.capture import last_briefing, sessions, spool, switch, turns
from branchmem.capture.events import prepare
from branchmem.capture.health import health
from branchmem.clients import NAMES, named
from branchmem.clients.install import installed_clients
from branchmem.core import settings
from branchmem.core.errors import BranchmemError, InputError, NotFoundError
from tests.capture.agents import Agent, handled, make_shop, payload
from tests.capture.test_last_briefing import kept_for
from tests.clients.test_recordings import recording
from tests.support.damage import garbled, mutated

pytestmark = pytest.mark.slow


@pytest.fixture
def chance():
    return random.Random(7)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("BRANCHMEM_BRIEFING_WAIT", "600")
    return make_shop(tmp_path / "shop")


def damaged(data, chance, count):
    """Versions of a JSON file's bytes. Most are still JSON."""
    value = json.loads(data)
    for number in range(count):
        yield json.dumps(mutated(value, chance)).encode() if number % 4 else garbled(data, chance)


@pytest.mark.parametrize("name", NAMES)
def test_any_hook_payload_is_prepared_or_refused(shop, chance, name):
    # Copilot CLI's stop would wait for a transcript of that time.
    sent = [each | {"timestamp": ""} for each in recording(name, shop)]
    prepared = 0
    for each in (mutated(chance.choice(sent), chance) for _ in range(400)):
        if isinstance(each, dict) and not each.get("timestamp"):
            with suppress(InputError):
                prepared += sum(len(prepare(event)) for event in named(name).read_hook(each))
    assert prepared > 50


@pytest.mark.parametrize("name", NAMES)
def test_any_settings_file_takes_our_entries_or_is_refused(chance, name):
    client, taken = named(name), 0
    for file in client.hooks(), client.server():
        path, whole = Path(file.path), file.add("", ["/bin/branchmem", "hook", name]).encode()
        path.parent.mkdir(parents=True, exist_ok=True)
        others = (garbled(whole, chance) for _ in range(60))
        for data in damaged(whole, chance, 60) if path.suffix == ".json" else others:
            path.write_bytes(data)
            installed_clients()
            with suppress(InputError):
                text = file.add(data.decode(errors="replace"), ["branchmem", "hook", name])
                assert file.add(text, ["branchmem", "hook", name]) == text
                assert file.remove(text) != text
                taken += 1
    assert taken > 30


def test_a_damaged_event_holds_up_no_other_turn_and_no_command(sqlite_url, shop, chance):
    agent = Agent(shop).asked("Add the tax").reads("README.md").writes("tax.py", "RATE = 19\n")
    agent.runs("git status").says("The tax is nineteen percent.")
    files = {name: Path(spool.path_of(name)).read_bytes() for name in spool.names()}
    with Memory.open(cwd=shop) as memory:
        for name, data in files.items():
            for wrong in damaged(data, chance, 8):
                for each, content in (files | {name: wrong}).items():
                    Path(spool.path_of(each)).write_bytes(content)
                assert health().waiting
                assert memory.drain().problem is None
                with suppress(NotFoundError):
                    memory.forget(session="s1")
        Agent(shop, "s2").asked("Why whole cents?").says("Floats lose a cent in rounding.")
        assert "Floats" in memory.list()[0].narrative + memory.list()[0].title


def test_a_turn_is_stored_whatever_became_of_the_copy_of_the_last_one(sqlite_url, shop, chance):
    agent = Agent(shop).asked("Why whole cents?").says("Floats lose a cent in rounding.")
    with Memory.open(cwd=shop) as memory:
        memory.drain()
        [path] = Path(spool.path_of("", spool.LAST_TURNS)).iterdir()
        for data in damaged(path.read_bytes(), chance, 16):
            path.write_bytes(data)
            agent.asked("Why the tax?").says("The law asks for it.")
            assert memory.drain().turns == 1


def test_any_name_in_the_spool_is_read_or_passed_over(shop, chance):
    Agent(shop).asked("Add the tax")
    [name] = spool.names()
    for _ in range(100):
        with suppress(OSError, ValueError):
            Path(spool.path_of(os.fsdecode(garbled(name.encode(), chance)))).write_text("{}")
    assert name in [file.name for file in spool.entries()]
    assert [event["prompt"] for event in turns.waiting_events()] == ["Add the tax"]


def test_a_session_is_captured_whatever_became_of_its_record(sqlite_url, shop, chance):
    with Memory.open(cwd=shop) as memory:
        memory.store("Totals are whole cents")
        handled("claude", payload(shop, "SessionStart"))
        handled("claude", prompt := payload(shop, "UserPromptSubmit", prompt="Why whole cents?"))
        path = Path(spool.path_of(spool.key("s1"), sessions.SESSIONS))
        for number, data in enumerate(damaged(path.read_bytes(), chance, 24), 2):
            path.write_bytes(data)
            assert memory.status().project == "shop"
            handled("claude", prompt)
            assert len(spool.names()) == number


def test_a_damaged_briefing_is_not_used(sqlite_url, shop, chance):
    with Memory.open(cwd=shop) as memory:
        memory.store("Totals are whole cents")
    whole = kept_for(shop)
    path = Path(spool.path_of(spool.key(str(shop)), spool.BRIEFINGS))
    for data in damaged(path.read_bytes(), chance, 200):
        path.write_bytes(data)
        assert last_briefing.load(str(shop)) in (whole, None)


def test_a_damaged_switch_is_named(sqlite_url, home, shop, chance):
    with Memory.open(cwd=shop) as memory:
        memory.capture(False)
    path = home / "capture-off.json"
    for data in damaged(path.read_bytes(), chance, 100):
        path.write_bytes(data)
        try:
            assert not switch.is_off({"cwd": "/elsewhere", "repository": "/elsewhere/.git"})
            switch.is_off({"cwd": "/elsewhere"})
        except InputError as error:
            assert str(path) in str(error)


def test_any_saved_settings_are_read_or_refused(home, chance):
    home.mkdir()
    values = {"DATABASE_URL": "sqlite:///team.db", "BRIEFING_WAIT": "2", "SEMANTIC": "on"}
    whole = settings.as_saved({f"BRANCHMEM_{name}": value for name, value in values.items()})
    read = 0
    for _ in range(300):
        Path(settings.saved_path()).write_bytes(garbled(whole.encode(), chance))
        with suppress(BranchmemError):
            assert settings.seconds("BRIEFING_WAIT", 1) > 0 and spool.store_key()
            read += settings.flag("SEMANTIC")
    assert read > 50
