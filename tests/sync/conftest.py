import pytest

from tests.sync.people import Person


@pytest.fixture
def origin(repo):
    return repo.publish()


@pytest.fixture
def dev(origin, repo, tmp_path, migrated_sqlite):
    return Person(repo, tmp_path / "dev-home", "Dev", migrated_sqlite)


@pytest.fixture
def join(origin, tmp_path, migrated_sqlite):
    """Makes a teammate, with a home and a clone of their own."""

    def join(name, *options):
        clone = origin.clone(name.lower(), *options)
        return Person(clone, tmp_path / f"{name.lower()}-home", name, migrated_sqlite)

    return join


@pytest.fixture
def kim(join):
    return join("Kim")
