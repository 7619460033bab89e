"""What clones of one repository have in common: the root commit and the remote."""

from __future__ import annotations

import re
from pathlib import Path

from branchmem.git.commits import list_commits
from branchmem.git.head import read_head
from branchmem.git.refs import default_branch, read_refs
from branchmem.git.repository import Repository

_URL = re.compile(r"[\w+]+://(?:[^/]*@)?([^/:]*)(?::\d*)?/(.*)")
_SCP = re.compile(r"(?:[^/]*@)?([^/:]{2,}):/?(.*)")


def root_commit(repository: Repository) -> str | None:
    """The first commit of the default branch or, in a shallow clone, the oldest that is here.

    By first parents, so that merging another repository in does not make us that one.
    """
    refs = read_refs(repository)
    head = read_head(repository.folder)
    tip = (
        refs.remote.get(refs.remote_default or "")
        or refs.local.get(default_branch(repository, refs) or "")
        or (head and head.commit_sha)
    )
    roots = list_commits(repository, [tip] if tip else [], (), "--first-parent", "--max-parents=0")
    return roots[0] if roots else None


def remote_address(repository: Repository, machine: str) -> str | None:
    """Origin's address without scheme or credentials, so that ssh and https clones agree."""
    url = repository.ask("config", "--get", "remote.origin.url")
    if not url:
        return None
    found = None if url.startswith("file://") else _URL.fullmatch(url) or _SCP.fullmatch(url)
    if found:
        address = f"{found[1]}/{found[2].partition('?')[0]}".lower()
    else:
        address = local_address(repository.clone_folder / url.removeprefix("file://"), machine)
    return address.rstrip("/").removesuffix(".git").rstrip("/")


def local_address(folder: Path, machine: str) -> str:
    return f"{machine}/{folder.resolve().as_posix()}"
