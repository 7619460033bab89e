"""No command that a repository's files or settings name is ever run."""

import os

import pytest

from branchmem.git.repository import Repository
from branchmem.git.worktree import changed_paths, uncommitted_edits
from tests.support.stories import opened

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a shell script")


@pytest.fixture
def ran(repo, tmp_path):
    """The file that appears if git starts anything in `repo`, whose files have been edited."""
    script = tmp_path / "hooks" / "post-index-change"
    script.parent.mkdir()
    script.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    script.chmod(0o755)
    (repo.path / ".gitattributes").write_text("app.py filter=a=b.c diff=x\nlib.py filter=p\n")
    repo.save()
    for name in ("app.py", "lib.py"):
        file = repo.path / name
        file.write_text(file.read_text().upper())  # at the same size, git has to read it
    for key in (
        *("filter.a=b.c.clean", "filter.a=b.c.smudge", "filter.p.process", "core.fsmonitor"),
        *("diff.x.textconv", "diff.x.command", "diff.external", "core.pager", "gpg.program"),
    ):
        repo.git("config", key, script)
    repo.git("config", "filter.p.required", "true")
    repo.git("config", "core.hooksPath", script.parent)
    return tmp_path / "ran"


@pytest.mark.parametrize(
    "command",
    [
        "status",
        "diff HEAD",
        "blame app.py",
        "log -p",
        "show HEAD~2",
        "ls-files -m",
        "diff-files -p",
    ],
)
def test_no_git_command_starts_a_driver(repo, ran, command):
    assert Repository.locate(repo.path).git(*command.split())
    assert not ran.exists()
    repo.git(*command.split(), check=False)
    assert ran.exists()


def test_storing_and_reading_start_nothing(sqlite_url, repo, ran):
    with opened(repo) as memory:
        memory.store("Shouted", files_modified=["app.py", "lib.py"])
        assert "Shouted" in memory.context()
    assert not ran.exists()


def test_a_filtered_file_is_changed_only_once_it_is_edited(repo):
    repo.git("config", "filter.shift.clean", "tr a-y b-z")
    (repo.path / ".gitattributes").write_text("*.cfg filter=shift\n")
    repo.commit("prod.cfg")
    os.utime(repo.path / ".git/index", (1, 1))  # as if it were written in the file's own instant
    repository = Repository.locate(repo.path)
    assert changed_paths(repository) == []
    repo.edit("prod.cfg")
    assert list(uncommitted_edits(repository, ["prod.cfg"])) == ["prod.cfg"]


def test_a_bare_clone_is_read_where_git_wants_it_named(repo, monkeypatch, tmp_path):
    bare = repo.clone("bare.git", "--bare")
    (tmp_path / "config").write_text("[safe]\nbareRepository = explicit\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    assert Repository.locate(bare.path).git_dir == bare.path
