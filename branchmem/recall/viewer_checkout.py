"""Finds a checkout for the viewer to show, since the one that its page asks for may be gone."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from branchmem.checkout import Checkout
from branchmem.core.errors import BranchmemError, GitError, InputError
from branchmem.known_checkouts import Checkouts
from branchmem.recall import listing
from branchmem.store import read


@dataclass(frozen=True, kw_only=True)
class ViewerCheckout:
    """A checkout that can be read, and the others that there are to choose from."""

    # None while the store has nothing to show.
    project: str | None = None
    project_id: int | None = None
    # None where this machine has no clone.
    cwd: str | None = None
    revision: str | None = None
    projects: Sequence[str]
    clones: Sequence[str] = ()
    # Changes whenever what that checkout shows does.
    version: str = ""


def viewer_checkout(
    known: Checkouts, project: str, project_id: int, cwd: str, revision: str
) -> ViewerCheckout:
    """The checkout asked for, with a stand-in for each part of it that is gone.

    A project is found by its name or, after a rename, its id. Failing both, it is the server's own
    or the one that was last written to.
    """
    own = _own_project(known.home)
    with known.home.database.reading() as connection:
        stored = read.projects_by_use(connection)
    ids = {name: id_ for id_, name, _ in stored}
    names = sorted({*ids, *own})
    candidates = (
        *([project] if project in names else []),
        *(name for name, id_ in ids.items() if id_ == project_id),
        *own,
        *(name for _, name, last_at in stored if last_at),
    )
    if not candidates:
        return ViewerCheckout(projects=names)
    name = candidates[0]
    found = ViewerCheckout(project=name, project_id=ids.get(name), projects=names)
    try:
        return _in_clone(known, found, *((cwd, revision) if name == project or not project else ()))
    except GitError:
        return found  # reading it will say what is wrong, and the other projects stay in reach


def _own_project(home: Checkout) -> list[str]:
    """The name of the project that the server was started in or for, if there is one."""
    with suppress(BranchmemError):
        project = home.view().project
        if home.repository or (home.project_name and project.id):
            return [project.name]
    return []


def _in_clone(
    known: Checkouts, found: ViewerCheckout, cwd: str = "", revision: str = ""
) -> ViewerCheckout:
    assert found.project is not None
    clones = [
        str(each.repository.folder) for each in known.clones(found.project) if each.repository
    ]
    folder = cwd if cwd in clones else next(iter(clones), None)
    found = replace(found, cwd=folder, clones=clones)
    checkout = known.checkout(found.project, folder)
    if revision and folder:
        with suppress(InputError):
            version = listing.version(known.on(checkout, revision))
            return replace(found, revision=revision, version=version)
    return replace(found, version=listing.version(checkout))
