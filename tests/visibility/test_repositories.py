"""Unusual clones and settings, and the promise to only ever read them."""

import os
import shutil

import pytest

from branchmem import GitError
from tests.support.repos import Repo
from tests.support.stories import opened, sees, store

pytestmark = pytest.mark.slow


def snapshot(repo):
    files = (path for path in (repo.path / ".git").rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def branch_with_two_commits(repo):
    repo.branch("feat")
    repo.commit("app.py", 10)
    store(repo, "A")
    repo.commit("b.py")
    store(repo, "B")
    repo.switch("main")


def test_nothing_is_written_to_the_repository(repo):
    branch_with_two_commits(repo)
    repo.git("merge", "--squash", "feat")
    repo.commit("lib.py")
    repo.edit("app.py")
    os.utime(repo.path / "lib.py", (1, 1))  # which `git status` would note in the index
    before = snapshot(repo)
    store(repo, "C", files_modified=["app.py", "lib.py"])
    assert sees(repo) == "A B C"
    assert snapshot(repo) == before


@pytest.mark.parametrize("filter_", ["blob:none", "tree:0"])
def test_a_partial_clone_fetches_nothing(repo, filter_):
    repo.git("config", "uploadpack.allowFilter", "true")
    store(repo, "Base")
    branch_with_two_commits(repo)
    repo.commit("lib.py")
    repo.squash("feat")
    partial = repo.clone("partial", f"--filter={filter_}")
    before = snapshot(partial)
    assert "Base" in sees(partial)
    assert snapshot(partial) == before


def test_a_squash_is_found_without_its_blobs(repo):
    repo.git("config", "uploadpack.allowFilter", "true")
    branch_with_two_commits(repo)
    repo.squash("feat")
    repo.commit("app.py", 10)
    repo.commit("b.py")
    assert sees(repo.clone("partial", "--filter=blob:none", "--single-branch")) == "A B"


def test_a_shallow_clone_sees_more_when_it_is_deepened(repo):
    store(repo, "Old")
    repo.commit("app.py")
    repo.commit("app.py", 2)  # no full clone sees either
    shallow = repo.clone("shallow", "--depth=1")
    store(shallow, "New")
    assert sees(shallow) == "New"
    with opened(shallow) as memory:
        assert "--unshallow" in memory.status().problems[0]
    shallow.git("fetch", "--unshallow")
    assert sees(shallow) == "New Old"


def test_a_bare_repository_with_worktrees_is_one_project(repo):
    bare = repo.clone("bare.git", "--bare")
    bare.git("worktree", "add", "../trunk", "main")
    trunk, feat = Repo(repo.path.parent / "trunk"), bare.worktree("feat")
    store(trunk, "Base")
    store(feat, "A")
    assert (sees(feat), sees(trunk), sees(bare)) == ("A Base", "Base", "Base")
    feat.commit("a.py")
    trunk.squash("feat")
    assert sees(bare) == "A Base"


def test_a_submodule_is_its_own_project_and_its_update_lands(repo, tmp_path):
    library = Repo.started(tmp_path / "library")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "vendor")
    repo.save()
    vendor = Repo(repo.path / "vendor")
    store(vendor, "Inner")
    repo.branch("bump")
    vendor.commit("app.py")
    store(repo, "Outer", files_modified=["vendor"])
    repo.save()
    repo.commit("lib.py")
    repo.switch("main")
    assert sees(repo) == ""
    repo.git("merge", "--squash", "bump")
    repo.git("commit", "-m", "bump")
    assert (sees(repo), sees(library)) == ("Outer", "Inner")


def test_the_users_git_settings_change_nothing(repo, tmp_path, monkeypatch):
    settings = {
        "color.ui": "always",
        "core.abbrev": "5",
        "diff.algorithm": "patience",
        "diff.external": "false",
        "diff.noprefix": "true",
        "diff.renames": "copies",
        "diff.suppressBlankEmpty": "true",
        "format.pretty": "oneline",
        "i18n.logOutputEncoding": "UTF-16",
        "log.date": "relative",
        "log.decorate": "full",
        "log.showSignature": "true",
        "status.showUntrackedFiles": "no",
        "status.branch": "true",
    }
    repo.branch("feat")
    for name, value in settings.items():
        repo.git("config", "--file", tmp_path / "gitconfig", name, value)

    def with_settings(action, *arguments, **fields):
        with monkeypatch.context() as patch:
            patch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
            patch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
            return action(*arguments, **fields)

    repo.edit("naïve name.py")
    with_settings(store, repo, "A", files_modified=["naïve name.py"])
    repo.commit("app.py", 10)
    repo.switch("main")
    repo.commit("app.py", 20)
    assert with_settings(sees, repo) == ""
    repo.squash("feat")
    assert with_settings(sees, repo) == "A"


def damage_head(repo):
    (repo.path / ".git" / "HEAD").write_text("nonsense")


def lose_objects(repo):
    shutil.rmtree(repo.path / ".git" / "objects")
    (repo.path / ".git" / "objects").mkdir()


@pytest.mark.parametrize("damage", [damage_head, lose_objects])
def test_a_damaged_repository_is_an_error_and_not_outside_git(repo, damage):
    store(repo, "A")
    damage(repo)
    with pytest.raises(GitError, match="cannot read the repository"):
        store(repo, "B")
    with pytest.raises(GitError):
        sees(repo)


def test_a_repository_of_dubious_ownership_is_an_error_with_gits_cure(repo, monkeypatch):
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    with pytest.raises(GitError, match=r"safe\.directory"):
        sees(repo)


def test_a_missing_git_is_an_error_in_a_repository_only(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(GitError, match="installed"):
        store(repo, "A")
    assert store(tmp_path, "A").commit_sha is None


def test_a_damaged_cache_is_rebuilt(repo, home):
    branch_with_two_commits(repo)
    repo.squash("feat")
    assert sees(repo) == "A B"
    for file in (home / "cache").iterdir():
        file.write_bytes(file.read_bytes()[:20])
    assert sees(repo) == "A B"
