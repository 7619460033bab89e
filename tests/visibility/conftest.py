import pytest


@pytest.fixture(autouse=True)
def _store(request):
    """Stories run on SQLite, unless they ask for both databases."""
    if not {"url", "postgres_url"} & set(request.fixturenames):
        request.getfixturevalue("sqlite_url")
