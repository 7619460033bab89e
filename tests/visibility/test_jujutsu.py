"""The real Jujutsu, in a repository that it shares with git."""

import os
import random
import shutil
import subprocess

import pytest

from branchmem.git.jujutsu import read_jujutsu
from branchmem.git.repository import Repository
from tests.support.damage import garbled
from tests.support.stories import opened, sees, store

pytestmark = pytest.mark.slow


@pytest.fixture
def jj(repo, tmp_path):
    """Runs each of its arguments as a jj command in `repo`."""
    if not shutil.which("jj"):
        pytest.skip("Jujutsu is not installed")
    person = {"JJ_USER": "Dev", "JJ_EMAIL": "dev@example.com", "JJ_CONFIG": os.devnull}
    folders = dict.fromkeys(("HOME", "XDG_CONFIG_HOME"), str(tmp_path))

    def run(*commands):
        for command in commands:
            env = os.environ | person | folders
            done = subprocess.run(
                ["jj", *command.split()], cwd=repo.path, env=env, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr

    run("git init --colocate")
    return run


@pytest.fixture(autouse=True)
def _refs_in_files(home, monkeypatch):
    """Jujutsu cannot read a reftable."""
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "files")


def note(repo, title, name="app.py"):
    store(repo, title, files_modified=[name])


def dropped(repo):
    with opened(repo) as memory:
        return len(memory.checkout.view().dropped)


def test_an_edit_goes_with_its_commit_and_not_with_a_sibling(url, repo, jj):
    repo.define("app.py", "total")
    note(repo, "A")
    jj("commit -m Totals")
    assert sees(repo) == "A"
    jj("new main")
    assert sees(repo) == ""


def test_an_edit_waits_in_its_change_and_is_dropped_only_when_that_is_abandoned(repo, jj):
    repo.edit("app.py")
    note(repo, "A")
    jj("describe -m Totals", "new main")
    assert (sees(repo), dropped(repo)) == ("", 0)
    jj("edit subject(Totals)")
    assert sees(repo) == "A"
    jj("abandon")
    assert (sees(repo), dropped(repo)) == ("", 1)
    jj("undo")
    assert sees(repo) == "A"


@pytest.mark.parametrize(("between", "expected"), [("status", "A"), ("abandon", "")])
def test_an_edit_is_reworked_only_within_its_own_change(repo, jj, between, expected):
    repo.edit("app.py")
    note(repo, "A")
    jj(between)
    repo.edit("app.py")
    jj("commit -m Totals")
    assert sees(repo) == expected


def test_a_siblings_change_to_the_same_binary_file_is_not_the_edit(repo, jj):
    (repo.path / "logo.png").write_text("\0one")
    note(repo, "A", "logo.png")
    jj("describe -m One", "new main")
    (repo.path / "logo.png").write_text("\0two")
    assert sees(repo) == ""
    jj("commit -m Two")
    assert sees(repo) == ""
    jj("new subject(One)")
    assert sees(repo) == "A"


def test_an_edit_follows_a_squash_into_the_parent(repo, jj):
    repo.define("app.py", "total")
    jj("commit -m Totals")
    repo.tweak("app.py", "total", 3)
    note(repo, "A")
    jj("squash")
    assert sees(repo) == "A"
    jj("new main")
    assert sees(repo) == ""


def test_a_change_that_is_being_edited_has_its_observations(repo, jj):
    repo.define("app.py", "total")
    jj("commit -m Totals")
    store(repo, "A")
    jj("new main", "edit subject(Totals)")
    assert sees(repo) == "A"
    repo.tweak("app.py", "total", 3)
    jj("status")
    assert sees(repo) == "A"
    jj("new main")
    assert sees(repo) == ""


@pytest.mark.parametrize(
    "rewrite", ["squash", "absorb", "describe @- -m Better", "split -r @- -m Half app.py"]
)
def test_observations_follow_a_change_that_is_rewritten(repo, jj, rewrite):
    repo.define("app.py", "total")
    repo.define("lib.py", "tax")
    jj("commit -m Totals")
    store(repo, "A")
    repo.tweak("app.py", "total", 3)
    jj(rewrite)
    assert sees(repo) == "A"
    jj("new main")
    assert sees(repo) == ""


def test_observations_follow_a_rebase_through_a_conflict(repo, jj):
    repo.edit("app.py", 5)
    jj("commit -m Mine", "bookmark create mine -r @-")
    store(repo, "A")
    jj("new main")
    repo.edit("app.py", 5)
    jj("commit -m Theirs", "bookmark set main -r @-")
    assert sees(repo) == ""
    jj("rebase -b mine -d main", "new mine", "restore --from main app.py")
    repo.edit("app.py", 5)
    jj("squash")
    assert sees(repo) == "A"


def test_a_merge_that_is_being_edited_has_the_observations_of_both_parents(repo, jj):
    for name in ("A", "B"):
        repo.edit(f"{name}.py")
        jj(f"commit -m {name}x")
        store(repo, name)
        jj("new main")
    jj("new subject(Ax) subject(Bx)")
    assert sees(repo) == "A B"


def test_damaged_files_of_jujutsus_give_its_working_copy_or_nothing(repo, jj):
    jj("new")
    repository, chance = Repository.locate(repo.path), random.Random(7)
    found = set()
    files = [repo.path / ".jj/working_copy/checkout", *repo.path.glob(".jj/repo/op_store/*/*")]
    for path in sorted(files):
        whole = path.read_bytes()
        for _ in range(20):
            path.write_bytes(garbled(whole, chance))
            jujutsu = read_jujutsu(repository)
            found.add(jujutsu and jujutsu.working_copy.sha)
        path.write_bytes(whole)
    assert found == {None, read_jujutsu(repository).working_copy.sha}


@pytest.mark.parametrize("content", [b"", b"\xff" * 20, b"\x12\x7fshort"])
def test_an_edit_shows_though_jujutsus_files_cannot_be_read(repo, jj, content):
    (repo.path / ".jj/working_copy/checkout").write_bytes(content)
    repo.edit("app.py")
    note(repo, "A")
    assert sees(repo) == "A"
