"""A repository with a past, and a user folder for the transcripts of it."""

import pytest

from tests.capture.backfill.past import Past
from tests.clients.conftest import user  # noqa: F401 - a fixture for every test here


@pytest.fixture
def past(tmp_path, sqlite_url):
    return Past(tmp_path / "shop")
