"""Finds the commit that landed a pull request, by the message that the code host gave it."""

from __future__ import annotations

import re

from branchmem.git.repository import Repository

_REACH = 20_000  # commits

# GitHub, Gitea, Bitbucket and Azure DevOps name it in the subject, and GitLab in the body.
_LANDED = (
    r"\A(?:Merge pull request #{0}\b|Merged PR {0}:|.*\((?:pull request )?[#!]{0}\)$"
    r"|Merge pull request '.*' \(#{0}\) from )|^See merge request \S*!{0}$"
)


def landing_of(repository: Repository, number: str, head: str) -> str | None:
    """The newest commit in `head`'s history that says it merged or squashed the pull request."""
    # Most questions are about recent work, which a short walk finds.
    for reach in _REACH // 40, _REACH:
        walk = ("rev-list", f"--max-count={reach}", "--no-commit-header", "--format=%x00%H%B")
        entries = repository.git(*walk, head, "--").split("\0")[1:]
        for entry in entries:
            commit, message = entry[: len(head)], entry[len(head) :]
            if number in message and re.search(_LANDED.format(number), message, re.MULTILINE):
                return commit
        if len(entries) < reach:
            break
    return None
