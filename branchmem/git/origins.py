"""What clones of one repository have in common: the root commit and the remotes."""

from __future__ import annotations

import re
from pathlib import Path

from branchmem.core.drafts import storable
from branchmem.git.commits import list_commits
from branchmem.git.head import read_head
from branchmem.git.refs import default_branch, read_refs
from branchmem.git.repository import Repository

_URL = re.compile(r"[\w+]+://(?:[^/]*@)?([^/:]*)(?::\d*)?/(.*)", re.DOTALL)
_SCP = re.compile(r"(?:[^/]*@)?([^/:]{2,}):/?(.*)", re.DOTALL)


def root_commit(repository: Repository) -> str | None:
    """The first commit of the default branch or, in a shallow clone, the oldest that is here.

    By first parents, so that merging another repository in does not make us that one.
    """
    head = read_head(repository.folder)
    tip = default_branch(repository, read_refs(repository)).tip or (head and head.commit_sha)
    roots = list_commits(repository, [tip] if tip else [], (), "--first-parent", "--max-parents=0")
    return roots[0] if roots else None


def remotes(repository: Repository) -> tuple[str | None, tuple[str, ...]]:
    """The address of `origin`, and those of the other remotes."""
    listed = repository.ask("config", "--null", "--get-regexp", r"^remote\..*\.url$") or ""
    entries = (entry.partition("\n") for entry in listed.split("\0"))
    found = {key: address_of(url, repository.clone_folder) for key, _, url in entries if url}
    origin = found.pop("remote.origin.url", None)
    return origin, tuple(sorted(set(found.values()) - {origin}))


def address_of(url: str, folder: Path | None = None) -> str:
    """A URL without scheme or credentials, so that ssh and https clones agree.

    A path is resolved from `folder`, if one is given.
    """
    found = None if url.startswith("file://") else _URL.fullmatch(url) or _SCP.fullmatch(url)
    if found:
        url = f"{found[1]}/{found[2].partition('?')[0]}".lower()
    elif folder:
        url = (folder / url.removeprefix("file://")).resolve().as_posix()
    return storable(url.rstrip("/").removesuffix(".git").rstrip("/"))
