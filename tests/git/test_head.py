"""Reading git's files gives the answer that git does."""

import pytest

from branchmem.core.errors import GitError
from branchmem.git.head import common_folder, find_top, head_at, read_head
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
def test_gits_files_agree_with_git(tmp_path, story, folder):
    shop = make_shop(tmp_path / "shop")
    sh(shop, story)
    cwd = shop / folder
    top = find_top(cwd)
    assert head_at(top) == read_head(cwd)
    common = cwd / sh(cwd, "git rev-parse --git-common-dir").strip()
    assert common_folder(top) == str(common.resolve())


def test_a_damaged_head_is_an_error(tmp_path):
    shop = make_shop(tmp_path / "shop")
    (shop / ".git/HEAD").write_text("garbage")
    with pytest.raises(GitError):
        head_at(str(shop))


def test_a_damaged_branch_is_not_taken_for_its_older_packed_self(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "files")
    shop = make_shop(tmp_path / "shop")
    sh(shop, "git pack-refs --all && git commit --allow-empty -m Later")
    (shop / ".git/refs/heads/main").write_text("")
    with pytest.raises(GitError):
        head_at(str(shop))


def test_the_search_for_a_repository_stops_at_a_mount_point(repo, monkeypatch):
    (volume := repo.path / "volume").mkdir()
    monkeypatch.setattr("os.path.ismount", lambda folder: folder == str(volume))
    assert find_top(volume) is None
    monkeypatch.setenv("GIT_DISCOVERY_ACROSS_FILESYSTEM", "1")
    assert find_top(volume) == str(repo.path)
