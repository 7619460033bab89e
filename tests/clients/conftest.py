"""A user folder of its own for each test, so that no real client's settings are in reach."""

import pytest

from tests.capture.agents import make_shop


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    folder = tmp_path / "Dev O'Neil"
    folder.mkdir()
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(folder))
    for name in "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME":
        monkeypatch.delenv(name, raising=False)
    for name in "XDG_CONFIG_HOME", "XDG_DATA_HOME":
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def shop(tmp_path):
    return make_shop(tmp_path / "shop")
