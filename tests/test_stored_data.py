"""What each release stored still opens, whole. A folder in stored/ is never edited."""

import io
import json
import shutil
from pathlib import Path

import pytest

from branchmem.store.migrate import upgrade_store
from tests.support.repos import Repo
from tests.support.stories import opened, sees
from tests.sync.people import write_ref

STORED = Path(__file__).with_name("stored")
STORES = ("branchmem.db", "postgresql.sql", "export.jsonl")
VERDICTS = {
    "Prices are floats": False,  # superseded
    "Prices are whole cents": True,
    "Ask before deploying": True,
    "Tokens expire after 15 minutes": True,  # carried, then squashed
    "Refresh tokens rotate": True,  # squashed
    "GraphQL is slower here": False,
    "The staging server is shared": True,  # promoted
    "A spike without a commit": False,
}


def kept(*names, beside="shop.bundle"):
    """Runs a test on each release's file of these names, if it has another `beside` it."""
    there = (other.with_name(name) for other in STORED.glob(f"*/{beside}") for name in names)
    found = sorted(filter(Path.exists, there))
    ids = [f"{path.parent.name}-{path.name}" for path in found]
    return pytest.mark.parametrize("stored", found, ids=ids)


@pytest.fixture
def shop(stored, home, tmp_path, request, monkeypatch):
    """A clone that has main and none of its branches, with what was stored in use."""
    home.mkdir()
    Repo(tmp_path).git("clone", "-q", stored.with_name("shop.bundle"), "shop")
    if stored.name in ("branchmem.db", "spool"):
        for database in stored.parent.glob("*.db"):
            shutil.copy(database, home)
    elif stored.suffix == ".sql":
        postgres = request.getfixturevalue("postgres")
        postgres.execute(stored.read_text("utf-8"), name := postgres.create_database())
        monkeypatch.setenv("BRANCHMEM_DATABASE_URL", postgres.url(name))
        upgrade_store()
    elif stored.suffix == ".jsonl":
        with opened(tmp_path / "shop") as memory:
            memory.import_file(stored)
    return Repo(tmp_path / "shop")


def is_within(old, new):
    """Whether JSON has all that other JSON has. A later release may add fields and evidence."""
    if isinstance(old, dict):
        return all(is_within(value, new.get(name)) for name, value in old.items())
    if isinstance(old, list):
        return all(any(is_within(item, other) for other in new) for item in old)
    return old == new


@kept(*STORES)
def test_every_observation_keeps_its_verdict(shop):
    with opened(shop) as memory:
        assert {o.title: o.visible for o in memory.list(all=True)} == VERDICTS


@kept(*STORES)
def test_an_observation_keeps_its_fields_and_is_found(shop):
    with opened(shop) as memory:
        [hit] = memory.search("价格 rounding", file="cart.py")
    assert (hit.id, hit.project, hit.session, hit.agent) == (2, "shop", "first", "claude")
    assert (hit.type, hit.branch, hit.supersedes) == ("decision", "main", 1)
    assert (hit.facts, hit.concepts) == (("VAT is rounded per line",), ("money",))
    assert hit.narrative == "Floats lost a cent. 价格 🙂"


@kept(*STORES, beside="export.jsonl")
def test_nothing_that_the_release_exported_is_missing_or_imported_twice(stored, shop):
    export = stored.with_name("export.jsonl")
    with opened(shop) as memory:
        memory.export(output := io.StringIO())
        assert memory.import_file(export).added == 0
    then, now = (text.splitlines() for text in (export.read_text(), output.getvalue()))
    for old, new in zip(then, now, strict=True):
        assert is_within(json.loads(old), json.loads(new))


@kept("corrections.jsonl")
def test_corrections_edits_and_what_was_forgotten_survive_an_import(stored, tmp_path):
    with opened(tmp_path) as memory:
        memory.import_file(stored)
        memory.export(output := io.StringIO())
    then, now = (text.splitlines() for text in (stored.read_text(), output.getvalue()))
    for old, new in zip(then, now, strict=True):
        assert is_within(json.loads(old), json.loads(new))


@kept("sync-state.json")
def test_a_project_keeps_its_remote_and_goes_on_syncing_by_itself(stored, shop, home):
    folder = home / "sync" / json.loads(stored.read_text())["writer"]
    folder.mkdir(parents=True)
    shutil.copy(stored, folder / "state.json")
    with opened(shop, project="team") as memory:
        sync = memory.status().sync
    assert (sync.remote, sync.auto) == ("origin (/home/dev/origin.git)", True)


@kept("sync")
def test_a_ref_that_the_release_sent_is_received(stored, shop):
    origin = shop.clone("origin.git", "--bare")
    shop.git("remote", "set-url", "origin", origin.path)
    files = {path.relative_to(stored).as_posix(): path for path in stored.rglob("*.json*")}
    write_ref(origin, "dev", {name: path.read_bytes() for name, path in files.items()})
    with opened(shop) as memory:
        [advice] = memory.sync("origin", receive_only=True).problems
        assert "came by sync under your name" in advice
        sent = {title: is_visible for title, is_visible in VERDICTS.items() if "spike" not in title}
        assert {o.title: o.visible for o in memory.list(all=True)} == sent


@kept("spool")
def test_a_turn_that_waits_in_the_spool_is_stored(stored, shop, home):
    (home / "spool").mkdir()
    for event in stored.iterdir():
        moved = event.read_text("utf-8").replace("/home/dev/shop", json.dumps(str(shop.path))[1:-1])
        (home / "spool" / event.name).write_text(moved, "utf-8")
    assert sees(shop, session="third").startswith("The total is computed in cart.py")
    if any(stored.glob("*.turn.json")):  # a turn that a drain had sealed
        with opened(shop) as memory:
            [sealed] = memory.list(session="fourth", all=True)
        assert "three refunds" in sealed.narrative and sealed.files_modified == ("refunds.py",)
        assert sealed.facts == ("`pytest` failed (assert 4 == 3), then passed",)
    assert not any((home / "spool").iterdir())
