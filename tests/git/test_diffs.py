"""What is read from git has a limit, whatever a commit holds."""

import pytest

from branchmem.core import limits
from branchmem.git.diffs import Diffs
from branchmem.git.objects import read_blobs
from branchmem.git.repository import Repository


@pytest.fixture(autouse=True)
def _small_limits(monkeypatch):
    monkeypatch.setattr(limits, "READ_AT_ONCE", 400_000)
    monkeypatch.setattr(limits, "LARGEST_FILE", 200_000)
    monkeypatch.setattr(limits, "LARGEST_PATCH", 200_000)
    monkeypatch.setattr(limits, "BLOBS_KEPT", 500_000)


def commit_files(repo, **sizes):
    """Commits files of about these many bytes, and returns the commit with its parent."""
    parent = repo.head
    for name, size in sizes.items():
        (repo.path / name).write_text("".join(f"{name} {n:07}\n" for n in range(size // 10)))
    return repo.save(), parent


def test_a_patch_past_the_limit_is_read_without_its_large_files(repo):
    pairs = [
        commit_files(repo, a=150_000),
        commit_files(repo, b=900_000, z=100),
        commit_files(repo, c=100_000, d=100_000, e=100_000),
        *(commit_files(repo, **{name: 150_000}) for name in "fghi"),
    ]
    diffs = Diffs(Repository.locate(repo.path))
    changes = dict(diffs.each_change(pairs))
    read = ["".join(changes[pair].patches or ()) for pair in pairs]
    assert read == ["a", "z", "", "f", "g", "h", "i"]
    assert [len(changes[pair].files) for pair in pairs] == [1, 2, 3, 1, 1, 1, 1]
    assert not diffs.has_failed


def test_a_commit_that_is_gone_does_not_hide_the_next(repo):
    pair = commit_files(repo, a=100)
    gone = [("1" * 40, pair[1]), (pair[0], "2" * 40)]
    diffs = Diffs(Repository.locate(repo.path))
    assert list(diffs.files([*gone, pair])) == [pair]
    assert not diffs.has_failed


def test_blobs_that_are_too_large_alone_or_together_are_left_out(repo):
    sizes = {"a": 150_000, "b": 900_000, "c": 250_000, "d": 150_000, "e": 150_000, "f": 150_000}
    commit_files(repo, **sizes, g=100)
    blobs = read_blobs(Repository.locate(repo.path), [f"HEAD:{name}" for name in "abcdefg"])
    assert blobs == {f"HEAD:{name}": (repo.path / name).read_bytes() for name in "adeg"}
