"""Semantic search, with the real model. Its first run downloads that."""

from importlib.util import find_spec

import pytest
from sqlalchemy import text

from branchmem.recall import search
from branchmem.store import vectors
from tests.support.commands import run

pytestmark = [
    pytest.mark.model,
    pytest.mark.skipif(not find_spec("fastembed"), reason="needs the extra `semantic`"),
]

QUESTION = "how is money represented?"
ANSWER = "Prices are stored as whole cents"


@pytest.fixture(autouse=True)
def switched_on(home, monkeypatch):
    monkeypatch.setenv("BRANCHMEM_SEMANTIC", "1")


def titles(memory, query, **options):
    return [hit.title for hit in memory.search(query, **options)]


def embedded(memory):
    with memory.checkout.database.reading() as connection:
        return connection.scalars(text("SELECT id FROM search_vectors ORDER BY id")).all()


def test_a_note_is_found_by_its_meaning_alone(memory, monkeypatch):
    memory.store(ANSWER)
    memory.store("The test runner hangs on Windows")
    assert embedded(memory) == []
    assert [hit.snippet for hit in memory.search(QUESTION)] == [ANSWER]
    assert titles(memory, "zeppelin") == titles(memory, '"money"') == []
    monkeypatch.setenv("BRANCHMEM_SEMANTIC", "0")
    assert titles(memory, QUESTION) == []


def test_a_passage_deep_in_a_note_is_found(memory):
    memory.store("Review", "The test runner hangs on Windows. " * 60 + f"\n{ANSWER}. " * 8)
    assert titles(memory, QUESTION) == ["Review"]


def test_other_branches_are_filtered_before_the_limit(memory, repo):
    memory.store(ANSWER)
    repo.branch("feature")
    repo.commit("feature.py")
    for number in range(15):
        memory.store(f"Money is represented by class {number}")
    repo.switch("main")
    assert search.embed_all(memory.checkout) == 16
    assert titles(memory, QUESTION, limit=1) == [ANSWER]


def test_vectors_go_when_their_observation_is_forgotten(memory):
    gone, kept = memory.store(ANSWER), memory.store("The test runner hangs")
    search.embed_all(memory.checkout)
    memory.forget(gone.id)
    # As a process would that was embedding them meanwhile.
    with memory.checkout.database.writing() as connection:
        vectors.save(connection, {gone.id: b"late", kept.id: b"late"})
    assert embedded(memory) == [kept.id]
    assert titles(memory, QUESTION) == []


def test_a_note_that_awaits_its_vectors_is_found_by_its_words(memory, monkeypatch):
    monkeypatch.setattr(search, "_EMBEDDING_TIME", 0)
    memory.store(ANSWER)
    assert titles(memory, "cents") == [ANSWER]
    assert embedded(memory) == []


def test_a_model_that_cannot_be_fetched_is_one_clear_line(sqlite_url, repo, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    (line,) = run(repo, "search", "money", status=1, **offline).stderr.splitlines()
    assert "cannot download the model" in line
