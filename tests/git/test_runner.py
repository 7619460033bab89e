"""Git is found, and gives the same answers, whatever surrounds it."""

import os
import shutil

import pytest

from branchmem import GitError
from branchmem.git import runner
from branchmem.git.ancestry import history
from branchmem.git.commits import read_each
from branchmem.git.pull_requests import landing_of
from branchmem.git.repository import Repository
from branchmem.git.runner import CUT_SHORT
from branchmem.git.worktree import ignored

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a shell script or a file name")


def write_git(folder, script):
    (folder / "git").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "git").chmod(0o755)


@posix_only
def test_a_git_in_the_checkout_is_never_run(repo, monkeypatch):
    head = repo.head
    write_git(repo.path, "echo planted")
    monkeypatch.setenv("PATH", f".:{os.environ['PATH']}")
    assert runner.git(repo.path, "rev-parse", "HEAD").strip() == head


@posix_only
def test_an_old_git_is_named_as_the_cause(repo, tmp_path, monkeypatch):
    repository, head = Repository.locate(repo.path), repo.head
    # It is the real one, told options that it does not know.
    unknown = "sed 's/--no-commit-header/--unknown/'"
    script = f"""case "$*" in *--path-format*) echo --path-format=absolute;; esac
        exec {shutil.which("git")} $(echo "$*" | {unknown})"""
    write_git(tmp_path, script)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with pytest.raises(GitError, match=r"install git 2\.33"):
        Repository.locate(repo.path)
    with pytest.raises(GitError, match=r"install git 2\.33"):
        landing_of(repository, "12", head)


@posix_only
def test_a_line_break_in_the_path_is_named_as_the_cause(repo):
    moved = repo.path.rename(repo.path.with_name("two\nlines"))
    with pytest.raises(GitError, match="line break"):
        Repository.locate(moved)


def test_inherited_pathspec_settings_change_nothing(repo, monkeypatch):
    (repo.path / ".gitignore").write_text(".env\n")
    monkeypatch.setenv("GIT_LITERAL_PATHSPECS", "1")
    assert ".env" in ignored(Repository.locate(repo.path), [".env"])


def test_replace_refs_do_not_change_ancestry(repo):
    before = history(repo.path, repo.head)
    repo.git("replace", "--graft", "HEAD")
    assert history(repo.path, repo.head) == before


def test_a_date_too_large_for_a_database_counts_as_none(repo):
    who = f"A <a@example.com> {2**64} +0000"
    text = f"tree {repo.git('rev-parse', 'HEAD:')}\nauthor {who}\ncommitter {who}\n\nLate\n"
    (repo.path / "commit").write_bytes(text.encode())
    sha = repo.git("hash-object", "-w", "--literally", "-t", "commit", "commit")
    assert read_each(Repository.locate(repo.path), [sha])[sha].authored == 0


def test_git_is_stopped_once_it_has_printed_enough(repo):
    (repo.path / "large").write_bytes(b"x" * 3_000_000)
    repo.save()
    result = runner.attempt(repo.path, "cat-file", "blob", "HEAD:large", most_bytes=100_000)
    assert result.returncode == CUT_SHORT
    assert 100_000 < len(result.stdout) < 200_000
