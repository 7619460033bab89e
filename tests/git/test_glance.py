"""Reading git's files gives the answer that git does."""

import pytest

from branchmem.core.errors import GitError
from branchmem.git.glance import common_folder, find_top, glance_at_head
from branchmem.git.head import read_head
from tests.capture.agents import make_shop, sh


@pytest.mark.parametrize(
    ("story", "folder"),
    [
        ("git switch -c fix/größe", "shop"),
        ("git switch --detach", "."),
        ("git branch a/main && git tag main && git pack-refs --all", "."),
        ("git pack-refs --all && git commit --allow-empty -m Later", "."),
        ("git switch --orphan unborn", "."),
        ("git worktree add -b side ../side && git pack-refs --all", "../side/shop"),
        ("git clone --bare . ../bare", "../bare"),
        ("git init --separate-git-dir ../apart", "."),
        (
            "git symbolic-ref refs/heads/b refs/heads/main && git symbolic-ref HEAD refs/heads/b",
            ".",
        ),
    ],
)
def test_a_glance_agrees_with_git(tmp_path, story, folder):
    shop = make_shop(tmp_path / "shop")
    sh(shop, story)
    cwd = shop / folder
    top = find_top(cwd)
    assert glance_at_head(top) == read_head(cwd)
    common = cwd / sh(cwd, "git rev-parse --git-common-dir").strip()
    assert common_folder(top) == str(common.resolve())


def test_a_damaged_head_is_an_error(tmp_path):
    shop = make_shop(tmp_path / "shop")
    (shop / ".git/HEAD").write_text("garbage")
    with pytest.raises(GitError):
        glance_at_head(str(shop))


def test_a_damaged_branch_is_not_taken_for_its_older_packed_self(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "files")
    shop = make_shop(tmp_path / "shop")
    sh(shop, "git pack-refs --all && git commit --allow-empty -m Later")
    (shop / ".git/refs/heads/main").write_text("")
    with pytest.raises(GitError):
        glance_at_head(str(shop))
