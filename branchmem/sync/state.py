"""What a home remembers of a project's sync: the remote, the consent, and how it last went."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import msgspec

from branchmem.checkout import Checkout
from branchmem.core import settings
from branchmem.core.digests import digest
from branchmem.core.errors import StoreError
from branchmem.core.files import write_atomically
from branchmem.store import projects
from branchmem.store.projects import ProjectRef


class State(msgspec.Struct):
    # The project is the one that has this clone, or this name. An id would be another project's
    # in a store that was made anew, and the consent with it.
    clone: str
    named: str | None
    # The last part of this home's ref.
    writer: str
    # A remote's name or a URL, and how it is shown.
    remote: str | None = None
    shown: str = ""
    # Digests of each store and destination that the person has agreed to.
    consents: set[str] = set()
    # The address that it last sent to.
    sent_to: str | None = None
    auto: bool = False
    auto_sends: bool = False
    synced_at: datetime | None = None
    failure: str | None = None
    # While the store, the clone and the remote have this digest, there is nothing to do.
    mark: str | None = None
    # As the last full sync found them.
    kept: int = 0
    other_projects: int = 0
    problems: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return Path(settings.home(), "sync", self.writer)

    def save(self) -> None:
        path = os.path.join(settings.private_folder("sync", self.writer), "state.json")
        write_atomically(path, msgspec.json.encode(self), durable=True)
        # The capture hook looks no further than this folder, and keeps its times in it.
        if any(state.auto for state in _all()):
            settings.private_folder("sync", "auto")
        elif (auto := self.folder.with_name("auto")).exists():
            shutil.rmtree(auto, ignore_errors=True)


def find(checkout: Checkout, project: ProjectRef) -> State | None:
    """The project's state, if it was ever synced from this home."""
    if not (states := _all()):
        return None
    with checkout.database.reading() as connection:
        for state in states:
            owner = state.named or projects.of_clone(connection, state.clone)
            if project.name == (owner.name if isinstance(owner, ProjectRef) else owner):
                return state
    return None


def new(checkout: Checkout, project: ProjectRef) -> State:
    with checkout.database.reading() as connection:
        own = projects.of_clone(connection, checkout.clone_id)
    named = None if own and own.id == project.id else project.name
    # A clone's id is a digest of the machine's, and neither can be told from the writer's.
    return State(checkout.clone_id, named, digest("writer", checkout.clone_id, named)[:16])


@contextmanager
def lock(checkout: Checkout, project: ProjectRef, seconds: float) -> Iterator[None]:
    """Keeps other syncs of the project away. Two clones of it would else become two writers."""
    from filelock import FileLock, Timeout

    name = f"sync-{digest(checkout.database.name, project.id)}"
    try:
        held = FileLock(os.path.join(settings.private_folder("locks"), name)).acquire(seconds)
    except Timeout:
        raise StoreError("another sync of this project is running; try again later") from None
    with held:
        yield


def _all() -> list[State]:
    states = []
    for path in sorted(Path(settings.home(), "sync").glob("*/state.json")):
        with suppress(OSError, ValueError, msgspec.DecodeError):  # consent is then asked again
            states.append(msgspec.json.decode(path.read_bytes(), type=State))
    return states
