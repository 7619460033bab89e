"""A home of its own and a small repository for each test of capture."""

import pytest

from tests.capture.agents import Agent, make_shop


@pytest.fixture(autouse=True)
def capture_home(tmp_path, monkeypatch):
    monkeypatch.setenv("BRANCHMEM_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def shop(tmp_path):
    return make_shop(tmp_path / "shop")


@pytest.fixture
def agent(shop):
    return Agent(shop)
