"""Keeps each folder's latest briefing, so that a session can start without the store's libraries.

It is used only while its grounds hold: the same rows, refs and working files.
"""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from branchmem.capture import spool
from branchmem.capture.spool import BRIEFINGS
from branchmem.core.digests import digest
from branchmem.core.errors import BranchmemError
from branchmem.core.files import write_atomically
from branchmem.core.settings import installation, private_folder
from branchmem.git import worktree
from branchmem.git.head import find_top
from branchmem.git.repository import Repository, is_settled, stamp
from branchmem.store.state import state_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from branchmem.capture.telling import Answer
    from branchmem.checkout import Checkout

# Seconds. An observation's age counts in the choice, so the briefing changes slowly by itself.
_LONGEST = 24 * 3600


def load(folder: str) -> Answer | None:
    """The briefing that was kept for a folder, if it is still the one that would be made."""
    try:
        kept = spool.read(spool.key(folder), BRIEFINGS)
        repository = Repository(*map(Path, kept["repository"]))
        if not 0 <= time.time() - kept["time"] < _LONGEST or spool.has_finished_turns():
            return None
        if find_top(folder) != str(repository.top):
            return None
        answer: Answer = kept["answer"]
        return answer if kept["grounds"] == _grounds(repository, kept["clone"]) else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def keep(folder: str, checkout: Checkout, brief: Callable[[], Answer]) -> Answer:
    """The briefing that `brief` makes, which is also kept if nothing changed meanwhile."""
    repository, clone = checkout.repository, checkout.clone_id
    if not (repository and repository.top) or checkout.project_name:
        return brief()
    grounds, answer = _grounds(repository, clone), brief()
    if not (grounds and answer["complete"]):
        return answer
    paths = repository.git_dir, repository.common_dir, repository.top
    kept = {"repository": [*map(str, paths)], "clone": clone, "grounds": grounds, "answer": answer}
    with suppress(OSError, BranchmemError):
        path = os.path.join(private_folder(BRIEFINGS), spool.key(folder))
        write_atomically(path, json.dumps(kept | {"time": time.time()}).encode())
        # Looked at afterwards, so that a `forget` which ran meanwhile leaves no copy here.
        if _grounds(repository, clone) != grounds:
            os.unlink(path)
    return answer


def erase_all() -> None:
    """Call this after erasing rows, whose words a kept briefing may hold."""
    for name in spool.names(BRIEFINGS):
        spool.remove(name, BRIEFINGS)


def _grounds(repository: Repository, clone: str) -> str | None:
    """A digest of all that a briefing is made from. None if that cannot be told just now."""
    now, refs = time.time_ns(), repository.signature()
    if not refs.settled or (rows := state_of(clone)) is None:
        return None
    try:
        paths = worktree.changed_paths(repository)
    except BranchmemError:
        return None
    files = {path: stamp(repository.folder / path) for path in paths}
    if not all(is_settled(written, now) for written, _size in files.values()):
        return None
    return digest(installation(), time.tzname, rows, refs.digest, files)
