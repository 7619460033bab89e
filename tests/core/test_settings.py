"""Settings, from the environment and from the saved file as people leave it."""

import pytest

from branchmem.core import settings
from branchmem.core.errors import InputError, StoreError

URL = "postgresql://dev:a#b@db/memory"


def save(home, text, encoding="utf-8"):
    home.mkdir(exist_ok=True)
    (home / "agents.env").write_bytes(text.encode(encoding))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff{}={}\r\n",
        "# Ours\n\n  {} = {}  ",
        'export {}="{}"',
        "{}='{}'  # ours",
        "{}={}\t# ours",
    ],
)
def test_a_saved_setting_is_read_as_people_type_it(home, text):
    save(home, text.format("BRANCHMEM_DATABASE_URL", URL))
    assert settings.database_url() == URL


@pytest.mark.parametrize("value", ["a # b", "'a'", 'a"b'])
def test_any_value_is_read_back_as_it_was_saved(home, value):
    save(home, settings.as_saved({"BRANCHMEM_MODEL_KEY": value}))
    assert settings.setting("MODEL_KEY") == value


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_a_saved_file_that_cannot_be_read_is_not_passed_over(home, encoding):
    save(home, "BRANCHMEM_DATABASE_URL=sqlite:///café.db", encoding)
    with pytest.raises(StoreError, match="UTF-8"):
        settings.database_url()


def test_a_saved_key_goes_to_no_other_service(home, monkeypatch):
    save(home, "BRANCHMEM_MODEL=openai:small\nBRANCHMEM_MODEL_KEY=abc\n")
    monkeypatch.setenv("BRANCHMEM_MODEL", "openai:large")
    assert (settings.setting("MODEL"), settings.setting("MODEL_KEY")) == ("openai:large", "abc")
    monkeypatch.setenv("BRANCHMEM_MODEL_URL", "http://127.0.0.1:11434/v1")
    assert settings.setting("MODEL_KEY") is None


@pytest.mark.parametrize("value", ["soon", "0", "-1", "nan"])
def test_a_value_of_the_wrong_kind_is_named(monkeypatch, value):
    monkeypatch.setenv("BRANCHMEM_GIT_TIMEOUT", value)
    with pytest.raises(InputError, match="BRANCHMEM_GIT_TIMEOUT is"):
        settings.seconds("GIT_TIMEOUT", 30)
