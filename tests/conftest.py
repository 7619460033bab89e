"""Every test gets its own home and git identity, and can ask for a repository and a store."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from branchmem import Memory
from branchmem.store.migrate import upgrade_store
from tests.support.postgres import Postgres, find_programs
from tests.support.repos import CHANCE, Repo

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """BRANCHMEM_HOME, with the user's own settings and git configuration out of reach."""
    for name in list(os.environ):
        if name.startswith(("BRANCHMEM_", "GIT_")):
            monkeypatch.delenv(name)
    environment = {
        "BRANCHMEM_HOME": str(tmp_path / "home"),
        "GIT_CEILING_DIRECTORIES": str(tmp_path.parent),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_EDITOR": "true",
        # New git detaches its upkeep, which would change a repository behind a test's back.
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "maintenance.auto",
        "GIT_CONFIG_VALUE_0": "false",
    }
    if ref_format := os.environ.get("TEST_REF_FORMAT"):
        environment["GIT_DEFAULT_REF_FORMAT"] = ref_format
    for role in ("AUTHOR", "COMMITTER"):
        environment |= {f"GIT_{role}_NAME": "Dev", f"GIT_{role}_EMAIL": "dev@example.com"}
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def user(tmp_path_factory, monkeypatch):
    """HOME, so that no real client's settings or transcripts are in reach."""
    folder = tmp_path_factory.mktemp("user") / "Dev O'Neil"
    folder.mkdir()
    # The embedding model is downloaded once.
    monkeypatch.setenv(
        "HF_HOME", os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface"))
    )
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(folder))
    for name in "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME":
        monkeypatch.delenv(name, raising=False)
    for name in "XDG_CONFIG_HOME", "XDG_DATA_HOME":
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture(autouse=True)
def _seed(request):
    CHANCE.seed(request.node.nodeid)


@pytest.fixture
def repo(tmp_path):
    """The repository "shop", on main, with two commits."""
    return Repo.started(tmp_path / "shop")


@pytest.fixture(scope="session")
def postgres():
    programs = find_programs()
    if programs is None:
        pytest.skip("PostgreSQL is not installed")
    pytest.importorskip("psycopg")
    with Postgres(programs) as server:
        yield server


@pytest.fixture(scope="session")
def migrated_postgres(postgres):
    name = postgres.create_database()
    upgrade_store(url=postgres.url(name))
    return name


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "store.db"
    upgrade_store(url=f"sqlite:///{path}")
    return path


@pytest.fixture
def sqlite_url(migrated_sqlite, home, monkeypatch):
    """The default store, already migrated."""
    home.mkdir(mode=0o700, exist_ok=True)
    return f"sqlite:///{shutil.copy(migrated_sqlite, home / 'branchmem.db')}"


@pytest.fixture
def postgres_url(postgres, migrated_postgres, monkeypatch):
    """A migrated PostgreSQL database, which BRANCHMEM_DATABASE_URL names."""
    name = postgres.create_database(migrated_postgres)
    monkeypatch.setenv("BRANCHMEM_DATABASE_URL", postgres.url(name))
    yield postgres.url(name)
    postgres.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgres"])
def url(request):
    """Each database in turn, as the store that the library and the command line use."""
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def memory(url, repo):
    """A Memory on `repo`, on each database in turn."""
    with Memory.open(cwd=repo.path) as opened:
        yield opened


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks the tests that need PostgreSQL or a browser, by the fixtures that they ask for."""
    for item in items:
        parameters = getattr(item, "callspec", None)
        if "postgres" in item.fixturenames or (parameters and "postgres" in parameters.id):
            item.add_marker("postgres")
        if "browser" in item.fixturenames:
            item.add_marker("browser")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs all that the tests need, so a skip there is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report
