"""The repository of the recordings, and an agent at work in it."""

import pytest

from tests.capture.agents import Agent, make_shop


@pytest.fixture
def shop(tmp_path):
    return make_shop(tmp_path / "shop")


@pytest.fixture
def agent(shop):
    return Agent(shop)
