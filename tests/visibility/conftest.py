import pytest

from tests.support import twin


@pytest.fixture(autouse=True)
def _store(request, monkeypatch):
    """Stories run on SQLite, unless they ask for both databases."""
    monkeypatch.setenv(twin.KEPT, "1")
    if not {"url", "postgres_url"} & set(request.fixturenames):
        request.getfixturevalue("sqlite_url")
