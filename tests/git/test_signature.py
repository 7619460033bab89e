"""Every move of a ref is noticed without git."""

import os

import pytest

from branchmem.git.repository import Repository


def settled_signature(repo):
    """As if nothing had happened for years."""
    for path in (repo.path / ".git").rglob("*"):
        os.utime(path, (1, 1))
    signature = Repository.locate(repo.path).signature()
    assert signature.settled
    return signature


@pytest.mark.parametrize(
    "command",
    [
        "branch new/folder/name",
        "branch -f old/folder/name HEAD~1",
        "branch -D old/folder/name",
        "update-ref refs/remotes/origin/main HEAD",
        "switch --detach",
        "worktree add --detach ../new",
        "-C ../linked commit --allow-empty -m More",
        "pack-refs --all",
    ],
)
def test_a_settled_signature_holds_until_a_ref_moves(repo, command):
    settled_signature(repo)
    repo.git("branch", "old/folder/name")
    repo.worktree("linked", "--detach")
    repository = Repository.locate(repo.path)
    repository.signature()
    before = settled_signature(repo)
    assert repository.signature() == before
    repo.git(*command.split())
    assert repository.signature().digest != before.digest
