"""The public git functions."""

import os
import shutil

import pytest

from branchmem import (
    BranchInfo,
    GitError,
    detect_current_branch,
    get_current_head,
    resolve_ancestor_commits,
    resolve_visible_commit_shas,
)
from tests.support.repos import Repo

pytestmark = pytest.mark.slow

NOWHERE = BranchInfo(None, None)


@pytest.fixture
def git_calls(tmp_path, monkeypatch):
    """Puts a git on PATH that notes each call, and returns a function that lists them."""
    log, shim = tmp_path / "calls", tmp_path / "bin" / "git"
    shim.parent.mkdir()
    shim.write_text(f'#!/bin/sh\necho "$@" >>"{log}"\nexec "{shutil.which("git")}" "$@"\n')
    shim.chmod(0o755)
    log.touch()
    monkeypatch.setenv("PATH", f"{shim.parent}{os.pathsep}{os.environ['PATH']}")
    return lambda: log.read_text().splitlines()


def test_a_branch_has_its_name_and_commit(repo):
    repo.branch("feature/缓存")
    assert detect_current_branch(repo.path) == BranchInfo("feature/缓存", repo.head)
    assert get_current_head(str(repo.path)) == repo.head


def test_a_detached_head_keeps_its_commit(repo):
    repo.switch("--detach")
    assert detect_current_branch(repo.path) == BranchInfo(None, repo.head)


def test_any_failure_is_nowhere_and_silent(repo, tmp_path, monkeypatch, capfd):
    places = [tmp_path, tmp_path / "missing", Repo.init(tmp_path / "unborn").path, "a\0b"]
    assert [detect_current_branch(place) for place in places] == [NOWHERE] * 4
    assert [get_current_head(place) for place in places] == [None] * 4
    monkeypatch.setenv("PATH", "")
    assert detect_current_branch(repo.path) == NOWHERE
    assert capfd.readouterr() == ("", "")


def test_a_hung_git_is_nowhere(repo, tmp_path, monkeypatch):
    shim = tmp_path / "git"
    shim.write_text("#!/bin/sh\nexec sleep 60\n")
    shim.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    assert detect_current_branch(repo.path) == NOWHERE


@pytest.mark.parametrize("padding", [0, 20], ids=["few", "many"])
def test_ancestors_keep_their_order_and_the_rest_is_left_out(repo, padding):
    older = repo.git("rev-parse", "HEAD~1")
    head = repo.head
    later = repo.commit("app.py")
    junk = ["-h", "HEAD", "", head[:7], f"{head}\n", *(f"{n:040x}" for n in range(1, padding))]
    shas = [older, "0" * 40, *junk, later, head]
    assert resolve_ancestor_commits(head, shas, repo.path) == [older, head]


def test_an_inherited_git_dir_does_not_outrank_the_folder(repo, tmp_path, monkeypatch):
    head, other = repo.head, Repo.started(tmp_path / "other")
    monkeypatch.setenv("GIT_DIR", str(other.path / ".git"))
    assert resolve_visible_commit_shas([head], repo.path) == [head]


def test_no_candidates_need_no_git(repo, git_calls):
    assert resolve_ancestor_commits("1" * 40, [], repo.path) == []
    assert git_calls() == []
    resolve_ancestor_commits("1" * 40, ["1" * 40], repo.path)
    assert git_calls() != []


def test_many_candidates_take_one_walk(repo, git_calls):
    shas = [f"{number:040x}" for number in range(100_000)]
    assert resolve_ancestor_commits(get_current_head(repo.path), shas, repo.path) == []
    assert sum("rev-list" in call for call in git_calls()) == 1
    assert len(git_calls()) <= 3


def test_outside_git_means_do_not_filter_and_inside_means_filter(repo, tmp_path):
    assert resolve_visible_commit_shas([repo.head], tmp_path) is None
    assert resolve_visible_commit_shas(["0" * 40], repo.path) == []
    assert resolve_visible_commit_shas([], repo.path) == []
    assert resolve_visible_commit_shas([repo.head], Repo.init(tmp_path / "unborn").path) == []


def test_a_refused_repository_is_not_outside_git(repo, monkeypatch):
    head = repo.head
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert detect_current_branch(repo.path) == NOWHERE
    with pytest.raises(GitError):
        resolve_visible_commit_shas([head], repo.path)
