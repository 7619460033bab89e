"""The store's public functions, on both databases."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from threading import Barrier

import pytest
from sqlalchemy.orm import Session

from branchmem import (
    InputError,
    compute_observation_content_hash,
    get_observations_by_ids,
    get_unique_commit_shas_for_project,
    get_visible_observations,
    open_engine,
    store_observation,
)

NOON = datetime(2026, 10, 1, 12, tzinfo=timezone.utc)
A, B = "a" * 40, "b" * 40


@pytest.fixture
def engine(url):
    engine = open_engine(url)
    yield engine
    engine.dispose()


@pytest.fixture
def session(engine):
    with Session(engine) as session:
        yield session


def test_the_content_hash_joins_its_four_parts_by_nul():
    expected = hashlib.sha256("s\0\0títle\0".encode()).hexdigest()[:16]
    assert compute_observation_content_hash("s", None, "títle", None) == expected
    assert compute_observation_content_hash("s", "", "títle", "") == expected
    assert compute_observation_content_hash("s", "main", "títle", None) != expected


def test_an_observation_comes_back_whole(session):
    fields = {
        "subtitle": "second line",
        "narrative": "two\nlines 🙂",
        "type": "decision",
        "facts": ("one", "两"),
        "concepts": ("money",),
        "files_read": ("a.py",),
        "files_modified": ("b c.py",),
        "agent": "codex",
        "branch": "main",
        "commit_sha": A,
        "created_at": NOON.astimezone(timezone(timedelta(hours=9))),
    }
    stored = store_observation(session, "shop", "Title", session_id="s", **fields)
    assert {name: getattr(stored, name) for name in fields} == fields
    assert (stored.project, stored.session, stored.created_at.tzinfo) == ("shop", "s", timezone.utc)


def test_the_caller_owns_the_transaction(session):
    stored = store_observation(session, "shop", "Title")
    session.rollback()
    assert get_observations_by_ids(session, [stored.id]) == []


@pytest.mark.parametrize(
    ("later", "is_repeat"),
    [
        ({"created_at": NOON + timedelta(seconds=29.999)}, True),
        ({"created_at": NOON + timedelta(seconds=30)}, False),
        ({"created_at": NOON - timedelta(seconds=31)}, False),
        ({"branch": "other"}, False),
        ({"project": "other"}, False),
        ({"checkout": "other"}, False),
        ({"session_id": "other"}, False),
    ],
)
def test_the_same_content_is_stored_once_in_thirty_seconds(session, later, is_repeat):
    fields = {"project": "shop", "title": "Same", "branch": "main", "created_at": NOON}
    first = store_observation(session, **fields)
    assert (store_observation(session, **fields | later).id == first.id) == is_repeat


def test_a_repeat_adds_what_the_first_one_lacked(memory):
    first = memory.store("Needs a null check", files_read=["app.py"], facts=["line 3"])
    more = {"files_read": ["lib.py"], "facts": ["line 9", "line 3"], "subtitle": "in the parser"}
    second = memory.store("Needs a null check", type="bugfix", **more)
    assert (second.id, second.type, second.subtitle) == (first.id, "bugfix", "in the parser")
    assert (second.facts, second.files_read) == (("line 3", "line 9"), ("app.py", "lib.py"))
    assert [hit.id for hit in memory.search("parser", file="lib.py")] == [first.id]
    assert memory.store("Needs a null check").type == "bugfix"


def test_concurrent_writers_store_the_same_content_once(engine):
    start = Barrier(8)

    def write(_):
        start.wait()
        with Session(engine) as session, session.begin():
            return store_observation(session, "shop", "Same").id

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(write, range(8)))) == 1


def test_ids_are_filtered_by_one_value_or_a_list(session):
    one = store_observation(session, "shop", "One", branch="x", commit_sha=A).id
    two = store_observation(session, "shop", "Two", branch="y", commit_sha=B).id

    def found(**filters):
        return [o.id for o in get_observations_by_ids(session, [two, 2**70, -1, one], **filters)]

    assert found() == found(branch=["x", "y"]) == [two, one]
    assert found(branch="x") == found(commit_sha=[A]) == [one]
    assert found(branch=[]) == found(commit_sha=[]) == found(branch="x", commit_sha=B) == []
    assert len(get_observations_by_ids(session, range(100_000))) == 2


def test_a_projects_commits_are_distinct_and_its_own(session):
    for title, project, commit in (("1", "p", A), ("2", "p", A), ("3", "p", None), ("4", "q", B)):
        store_observation(session, project, title, commit_sha=commit)
    assert get_unique_commit_shas_for_project(session, "p") == [A]
    assert get_unique_commit_shas_for_project(session, "unknown") == []


def test_visible_observations_are_at_ancestors_or_at_no_commit(session, repo, tmp_path):
    for title, commit in (("Here", repo.head), ("Anywhere", None), ("Elsewhere", A)):
        store_observation(session, "shop", title, commit_sha=commit)
    store_observation(session, "other", "Other", commit_sha=repo.head)

    def titles(cwd):
        return [o.title for o in get_visible_observations(session, "shop", cwd)]

    assert titles(repo.path) == ["Anywhere", "Here"]
    assert titles(tmp_path) == ["Elsewhere", "Anywhere", "Here"]


def test_text_that_a_database_refuses_is_replaced(session):
    stored = store_observation(session, "shop", "a\0b\ud800", facts=["\0"], branch="\udcff")
    assert (stored.title, stored.facts, stored.branch) == ("a\ufffdb\ufffd", ("\ufffd",), "\ufffd")


@pytest.mark.parametrize(
    "fields",
    [{"title": " "}, {"title": "x" * 10_001}, {"narrative": "x" * 1_000_001}, {"facts": "text"}],
)
def test_empty_oversized_or_misshapen_input_is_refused(session, fields):
    with pytest.raises(InputError):
        store_observation(session, "shop", **{"title": "Title"} | fields)
