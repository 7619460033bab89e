"""The briefing that is kept for the next start is used only while it is still the right one."""

import sqlite3
from contextlib import closing

import pytest

from branchmem import Memory
from branchmem.capture import last_briefing, recall_sources, spool
from tests.capture.agents import hook, hook_and_imports, payload, sh, spool_bytes
from tests.support.commands import eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def memory(url, shop):
    with Memory.open(cwd=shop) as opened:
        opened.store("Totals are whole cents")
        yield opened


def kept_for(shop):
    """The briefing as the drain leaves it. Files that were written just now keep it from that."""

    def attempt():
        recall_sources.prepare_briefing(str(shop), lambda cwd, _timeout: Memory.open(cwd=cwd))
        return last_briefing.load(str(shop))

    return eventually(attempt)


CHANGES = {
    "stored": lambda memory, shop: memory.store("VAT is added last"),
    "stored again with more": lambda memory, _: memory.store("Totals are whole cents", facts=["2"]),
    "edited": lambda memory, shop: memory.edit(1, "Totals are whole pence"),
    "promoted": lambda memory, shop: memory.promote(1, everywhere=True),
    "renamed": lambda memory, shop: memory.rename_project("shop", "market"),
    "split": lambda memory, shop: memory.split_project("market"),
    "switched": lambda memory, shop: sh(shop, "git switch -qc tax"),
    "committed": lambda memory, shop: sh(shop, "git commit -qm Tax --allow-empty"),
    "an edit undone": lambda memory, shop: sh(shop, "git restore README.md"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_it_is_the_real_briefing_until_anything_changes(memory, shop, change):
    (shop / "README.md").write_text("The shop adds a tax of nineteen percent.\n")
    memory.store("The readme names the tax", files_modified=["README.md"])
    assert kept_for(shop)["text"] == memory.recall("start").text
    CHANGES[change](memory, shop)
    assert last_briefing.load(str(shop)) is None


def test_a_change_to_a_file_that_no_note_rests_on_leaves_it_in_use(memory, shop):
    kept = kept_for(shop)
    (shop / "README.md").write_text("Tax")
    assert last_briefing.load(str(shop)) == kept


def test_a_turn_that_waits_in_the_spool_outdates_it(memory, shop, agent):
    kept_for(shop)
    agent.reads("README.md").says("The readme is bare.")
    assert last_briefing.load(str(shop)) is None


def test_an_id_that_is_given_again_after_a_restore_outdates_it(sqlite_url, shop, tmp_path):
    with (
        Memory.open(cwd=shop) as memory,
        closing(sqlite3.connect(sqlite_url.removeprefix("sqlite:///"))) as store,
        closing(sqlite3.connect(tmp_path / "copy.db")) as copy,
    ):
        memory.store("Totals are whole cents")
        memory.list()
        store.backup(copy)
        lost = memory.store("VAT is added first")
        kept_for(shop)
        copy.backup(store)
        assert memory.store("VAT is added last").id == lost.id
    assert last_briefing.load(str(shop)) is None


def test_forget_erases_it(memory, shop):
    kept_for(shop)
    memory.forget(1)
    assert b"whole cents" not in spool_bytes()


@pytest.mark.parametrize("damage", [b"", b"[]", b'{"repository": 1}'])
def test_a_damaged_one_is_passed_over(memory, shop, home, damage):
    kept_for(shop)
    next((home / spool.BRIEFINGS).iterdir()).write_bytes(damage)
    assert last_briefing.load(str(shop)) is None


def test_after_a_turn_the_next_session_starts_without_the_stores_libraries(memory, shop, agent):
    agent.asked("Is there a readme?").reads("README.md")
    hook("claude", payload(shop, "Stop", last_assistant_message="The readme is bare."))
    eventually(lambda: last_briefing.load(str(shop)))
    briefing, imports = hook_and_imports(payload(shop, "SessionStart", "next"))
    assert "The readme is bare." in briefing
    assert "sqlalchemy" not in imports
    if "psycopg" not in imports:  # which brings these with it
        assert imports.isdisjoint({"dataclasses", "typing"})
        # Only git can read HEAD from a reftable.
        assert ("subprocess" in imports) == (shop / ".git/reftable").exists()
