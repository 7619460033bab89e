"""A server on the repository, for each test that asks for one."""

from importlib.util import find_spec

import pytest

from branchmem import Memory

# Without the `serve` extra there is nothing here to test. CI has it.
collect_ignore_glob = [] if find_spec("fastapi") and find_spec("uvicorn") else ["*"]


@pytest.fixture
def shop(sqlite_url, repo):
    """A Memory on `repo`. What differs between the databases is tested below the interface."""
    with Memory.open(cwd=repo.path) as opened:
        yield opened


@pytest.fixture
def server(shop):
    from tests.web.serving import serving

    with serving(shop) as client:
        yield client


@pytest.fixture
def story(shop, repo):
    """Main has a note and a squashed branch's. "exp" is open. Gives each note's id by title."""
    notes = [shop.store("prices are cents")]
    for branch, title in ("oauth", "login uses PKCE"), ("exp", "prices are floats"):
        repo.branch(branch, "main")
        repo.commit(f"{branch}.py")
        notes.append(shop.store(title))
    repo.switch("main")
    repo.squash("oauth")
    return {note.title: note.id for note in notes}
