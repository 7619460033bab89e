"""A repository with a past."""

import pytest

from tests.capture.backfill.past import Past


@pytest.fixture
def past(tmp_path, sqlite_url):
    return Past(tmp_path / "shop")
