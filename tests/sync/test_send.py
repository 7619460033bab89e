"""What leaves a home, and what stays."""

import sqlite3
from pathlib import Path

import pytest

from branchmem import InputError
from branchmem.sync import send
from tests.support.repos import Repo
from tests.sync.people import files_of, kept_in, refs_of, shared_on

pytestmark = pytest.mark.slow

SECRET = "ghp" + "_" + "a1B2" * 9


def test_a_squash_brings_its_observations_to_a_clone_that_never_had_the_branch(dev, kim, origin):
    for branch in ("open", "feat"):
        dev.repo.branch(branch, "main")
        dev.repo.commit(f"{branch}.py")
        dev.repo.edit("app.py", 5)
        dev.store(branch, files_modified=["app.py"])
        dev.repo.save()
        dev.repo.commit(f"{branch}.py", 2)
        dev.repo.git("push", "-q", "origin", branch)
    assert dev.syncs().sent == 2
    assert (kim.syncs().received, kim.sees(), kim.sees(all=True)) == (2, "", "feat open")
    origin.host_squashes("feat")
    kim.repo.git("pull", "-q", "origin", "main")
    assert kim.sees() == "feat"
    assert kim.find("feat").author == "Dev <dev@example.com>" and kim.find("feat").writer


def test_work_stays_at_home_until_it_is_pushed(dev, origin):
    dev.store("Shared")
    dev.repo.branch("secret-spike")
    dev.repo.commit("hidden.py")
    dev.store("Unpushed")
    dev.store("Always", type="rule")
    dev.repo.edit("app.py")
    dev.store("Uncommitted", files_modified=["app.py"])
    synced, shared = dev.syncs(), shared_on(origin)
    assert (synced.sent, synced.kept) == (2, 2) and "Shared" in shared and "Always" in shared
    for word in ("Unpushed", "Uncommitted", "secret-spike", "hidden.py", dev.repo.head):
        assert word not in shared
    dev.repo.git("push", "-q", "origin", "HEAD")
    assert dev.sync().kept == 1 and "Unpushed" in shared_on(origin)


def test_only_work_that_a_push_could_yet_send_is_counted_as_kept(dev):
    repo = dev.repo
    repo.edit("app.py")
    dev.store("Dropped", files_modified=["app.py"])
    repo.git("restore", "app.py")
    for branch in ("deleted", "amended"):
        repo.branch(branch, "main")
        repo.commit(f"{branch}.py")
        dev.store(branch)
    repo.git("commit", "-q", "--amend", "-m", "Reworded")
    repo.branch("empty", "main")
    dev.store("Fallen back")
    repo.switch("--detach", "main")
    repo.commit("detached.py")
    dev.store("Detached")
    assert dev.syncs().kept == 4
    repo.git("branch", "-qD", "deleted", "empty")
    assert dev.sync().kept == 2
    repo.switch("main")
    repo.git("push", "-q", "origin", "amended")
    assert "Not sent" not in dev.run("sync").stdout


def test_what_was_amended_before_the_push_goes_without_its_first_form(dev, kim, origin):
    dev.repo.edit("leaked.env")
    dev.repo.commit("cart.py")
    dev.store("A")
    dev.repo.git("rm", "-q", "leaked.env")
    dev.repo.git("commit", "-q", "--amend", "--no-edit")
    dev.repo.git("push", "-q")
    dev.syncs()
    kim.repo.git("pull", "-q")
    kim.syncs()
    assert kim.sees() == "A" and "leaked.env" not in shared_on(origin)


def test_what_was_sent_stays_when_its_branch_is_deleted(dev, origin):
    dev.repo.branch("feat")
    dev.repo.commit("a.py")
    dev.store("A")
    dev.repo.git("push", "-q", "origin", "feat")
    dev.syncs()
    before = files_of(origin, *refs_of(origin))
    dev.repo.switch("main")
    dev.repo.git("push", "-q", "origin", ":feat")
    dev.repo.git("branch", "-D", "feat")
    dev.repo.collect_garbage()
    assert dev.sync().withdrawn == 0 and files_of(origin, *refs_of(origin)) == before


def test_work_on_a_fork_goes_to_a_private_repository_and_not_upstream(dev, origin, tmp_path):
    dev.repo.git("remote", "add", "fork", origin.clone("fork.git", "--bare").path)
    dev.repo.commit("a.py")
    dev.store("A")
    dev.repo.git("push", "-q", "fork", "main")
    assert dev.syncs().sent == 0 and not refs_of(origin)
    private = Repo.init(tmp_path / "memory.git", "main", "--bare")
    dev.repo.git("remote", "add", "memory", private.path)
    synced = dev.syncs("memory")
    assert synced.sent == 1 and "origin stays there" in synced.problems[0]


def test_a_branch_that_a_single_branch_clone_pushed_counts_as_pushed(join, dev):
    agent = join("Agent", "--depth=1")
    agent.repo.branch("fix")
    agent.repo.commit("a.py")
    agent.store("A")
    assert agent.syncs().kept == 1
    agent.repo.git("push", "-q", "origin", "fix")
    assert agent.sync().sent == dev.syncs().received == 1


def test_a_promotion_and_its_undoing_travel(dev, kim):
    dev.repo.branch("open")
    dev.repo.commit("a.py")
    pushed = dev.store("Pushed")
    dev.repo.git("push", "-q", "origin", "open")
    dev.repo.commit("b.py")
    ids = pushed.id, dev.store("Unpushed").id
    dev.repo.switch("main")
    dev.syncs()
    kim.syncs()
    dev.promote(*ids)
    dev.sync()
    kim.sync()
    assert kim.sees() == "Pushed Unpushed"
    dev.undo_promotion(*ids)
    dev.sync()
    kim.sync()
    assert (kim.sees(), kim.sees(all=True)) == ("", "Pushed")


def test_no_local_path_or_id_goes_and_text_is_masked_again(dev, kim, origin, tmp_path):
    top = dev.repo.path
    narrative = f"See {top}/app.py, {top}, {top}-old/x and {Path.home()}/.cache. GET /shop/cart"
    dev.store("A", narrative, files_read=["app.py", str(tmp_path / "notes.txt")], session="s")
    with sqlite3.connect(dev.home / "branchmem.db") as store:  # as an older release left it
        store.execute("UPDATE observations SET subtitle = ?", [f"Uses {SECRET}"])
        [local] = store.execute("SELECT machine, clones.id, checkout FROM clones, observations")
    store.close()
    dev.syncs()
    for text in (SECRET, str(tmp_path), *local):
        assert text not in shared_on(origin)
    kim.syncs()
    found = kim.find("A")
    assert found.narrative == "See app.py, ., ../shop-old/x and ~/.cache. GET /shop/cart"
    assert (found.files_read, found.session) == (("app.py",), "s")


def test_a_forgotten_or_edited_text_leaves_the_remote_and_every_home(dev, kim, origin):
    dev.store("Kept")
    forgotten, edited = dev.store("Zebrafrog"), dev.store("Okapiwasp")
    dev.syncs()
    kim.syncs()
    assert "garbage" in dev.forget(forgotten.id).retained
    assert "Zebrafrog" not in kept_in(dev.home)
    dev.edit(edited.id, "Edited")
    assert (dev.sync().withdrawn, kim.sync().erased, kim.sees()) == (1, 1, "Edited Kept")
    for held in (shared_on(origin), kept_in(kim.home)):
        assert "Zebrafrog" not in held and "Okapiwasp" not in held and "Kept" in held


def test_forgetting_a_whole_project_travels(dev, kim):
    dev.store("A")
    dev.syncs()
    kim.syncs()
    dev.forget(whole_project=True)
    assert (dev.sync().withdrawn, kim.sync().erased, dev.sees()) == (1, 1, "")


def test_a_lost_store_erases_nothing_and_gets_back_what_it_sent(dev, kim):
    dev.store("A")
    dev.syncs()
    for file in dev.home.glob("branchmem.db*"):
        file.unlink()
    dev.store("B")
    dev.sync()
    kim.syncs()
    assert dev.sees() == kim.sees() == "A B"


def test_a_new_observation_changes_one_file(dev, origin, monkeypatch):
    monkeypatch.setattr(send, "_IDS_IN_A_FILE", 4)
    with dev.memory() as memory:
        for number in range(10):
            memory.store(f"note {number}")
    dev.syncs()
    before = origin.git("rev-parse", *refs_of(origin))
    assert dev.sync().sent == 0 and origin.git("rev-parse", *refs_of(origin)) == before
    dev.store("new")
    assert dev.sync().sent == 1
    changed = origin.git("diff", "--name-only", before, *refs_of(origin))
    assert changed == "observations/000002-0.jsonl"


def test_on_a_teams_database_each_person_sends_only_their_own(dev, kim, join, postgres_url):
    for person, title in ((dev, "Dev's"), (kim, "Kim's")):
        person.env["BRANCHMEM_DATABASE_URL"] = postgres_url
        person.store(title)
    dev.syncs()
    agent = join("Agent")
    agent.store("Agent's")
    agent.syncs()
    assert agent.sees() == "Agent's Dev's"
    dev.sync()
    assert kim.syncs().received == 0 and kim.sees() == "Agent's Dev's Kim's"


def test_consent_is_for_one_store_and_one_destination(dev, origin, tmp_path):
    dev.store("A")
    dev.syncs()
    elsewhere = origin.clone("public.git", "--bare")
    dev.repo.git("remote", "set-url", "--push", "origin", elsewhere.path)
    with pytest.raises(InputError, match=r"nothing was sent to origin \(.*public"):
        dev.sync()
    assert not refs_of(elsewhere)
    dev.repo.git("config", "--unset", "remote.origin.pushurl")
    dev.env["BRANCHMEM_DATABASE_URL"] = f"sqlite:///{tmp_path / 'other.db'}"
    with pytest.raises(InputError, match="nothing was sent"):
        dev.sync("origin")


def test_editing_a_teammates_says_so_and_a_second_edit_changes_my_correction(dev, kim):
    dev.store("Ten")
    dev.syncs()
    kim.syncs()
    ten = kim.find("Ten").id
    kim.edit(ten, "Twenty")
    said = kim.run("edit", ten, "--title", "Thirty").stderr
    assert f"not changed. Your correction, {kim.find('Thirty').id}, supersedes it" in said
    kim.sync()
    dev.sync()
    assert (kim.sees(), dev.sees(), dev.sees(all=True)) == ("Thirty", "Thirty", "Ten Thirty")
