"""The remote that memory goes through, as a clone knows it."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

from branchmem.core.digests import digest
from branchmem.core.errors import InputError
from branchmem.git.origins import address_of
from branchmem.git.refs import read_refs
from branchmem.git.repository import Repository

_TIPS_TRIED = 20  # of a remote's branches, to tell whether it has this project's history


@dataclass(frozen=True)
class Remote:
    # None for a repository that is not one of the clone's remotes.
    name: str | None
    url: str
    push_url: str

    @property
    def address(self) -> str:
        """Where what is sent ends up, by whichever protocol and credentials."""
        return _address(self.push_url)

    @property
    def key(self) -> str:
        return digest(self.address)

    @property
    def shown(self) -> str:
        url = without_credentials(self.push_url)
        return f"{self.name} ({url})" if self.name else url


def without_credentials(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def remotes_of(repository: Repository) -> dict[str, Remote]:
    """The clone's remotes by name, with any `insteadOf` applied."""
    urls: dict[str, dict[str, str]] = {}
    listed = repository.git("remote", "--verbose")
    for name, url, use in re.findall(r"(?m)^(.+)\t(.+) \((fetch|push)\)", listed):
        urls.setdefault(name, {}).setdefault(use, _absolute(url, repository.clone_folder))
    return {
        name: Remote(name, of["fetch"], of.get("push", of["fetch"]))
        for name, of in urls.items()
        if "fetch" in of
    }


def find_remote(
    repository: Repository, remotes: dict[str, Remote], given: str, cwd: Path
) -> Remote:
    """The remote that a name, URL or path stands for."""
    url = _absolute(given, cwd)
    twins = (name for name, each in remotes.items() if _address(each.url) == _address(url))
    remote = remotes.get(given) or Remote(next(twins, None), url, url)
    if given not in remotes and (not given.strip() or (_is_path(given) and not os.path.isdir(url))):
        names = ", ".join(remotes) or "none"
        raise InputError(
            f"{given!r} is no remote of this repository (it has {names}), and no folder; give a "
            "remote's name or a repository's URL"
        )
    folder = Path(remote.push_url.removeprefix("file://"))
    if folder.is_absolute() and folder.resolve() in (
        repository.common_dir,
        repository.clone_folder,
        repository.top,
    ):
        raise InputError("that is this clone itself; give a remote that others can fetch from")
    return remote


def has_the_code(repository: Repository, remote: Remote) -> bool:
    """Whether the project's commits are pushed to the remote, and not only its memory."""
    if remote.name in (None, "origin"):
        return remote.name is not None
    tips = tracked_tips(repository, remote.name)[:_TIPS_TRIED]
    return bool(tips and repository.ask("merge-base", "HEAD", *tips))


def tracked_tips(repository: Repository, name: str | None) -> list[str]:
    """The tips of one remote's branches, or of every remote's, as they were last fetched."""
    start = f"{name}/" if name else ""
    return [tip for ref, tip in read_refs(repository).remote.items() if ref.startswith(start)]


def tracks_all_branches(repository: Repository, remote: Remote) -> bool:
    """False in a single-branch clone, where a push of another branch leaves no trace."""
    return "*" in (repository.ask("config", "--get-all", f"remote.{remote.name}.fetch") or "")


def _address(url: str) -> str:
    return address_of(url, Path(os.sep))


def _is_path(url: str) -> bool:
    return not re.match(r"[^/\\]{2,}:", url)


def _absolute(url: str, folder: Path) -> str:
    return str((folder / os.path.expanduser(url)).resolve()) if _is_path(url) else url
