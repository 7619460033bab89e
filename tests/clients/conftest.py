"""The repository that the clients' recordings were made in."""

import pytest

from tests.capture.agents import make_shop


@pytest.fixture
def shop(tmp_path):
    return make_shop(tmp_path / "shop")
