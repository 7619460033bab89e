"""The search index follows the observations: through upgrades, writes and deletions."""

import io
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta, timezone

from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import delete, make_url, select, text

from branchmem import Memory
from branchmem.core.drafts import storable
from branchmem.core.records import Draft
from branchmem.core.tokenizer import split
from branchmem.store import search_index
from branchmem.store.migrate import downgrade_store, upgrade_store, write_upgrade_script
from branchmem.store.models import observations
from branchmem.store.search_terms import stem, terms_of
from tests.support.stories import record


def found(memory, query):
    return [hit.id for hit in memory.search(query)]


def store_before_the_index(url, repo):
    with Memory.open(url, repo.path) as memory:
        record(memory, [Draft(title=f"note {n}", uid=str(n)) for n in range(600)])
        last = memory.store("Cached", facts=["getUserById is slow"], files_read=["lib.py"])
    downgrade_store("0003", url)
    return last.id


@given(st.text() | st.text("aB1'#+_ cé数\u0301\u2019"))
def test_a_note_and_a_query_of_the_same_text_have_the_same_terms(words):
    words = storable(words)
    assert terms_of([words]).partition("|")[0].split() == list(map(stem, split(words)))


def test_the_revision_indexes_existing_observations(url, repo):
    id_ = store_before_the_index(url, repo)
    upgrade_store(url=url)
    with Memory.open(url, repo.path) as memory:
        with memory.checkout.database.reading() as connection:
            assert connection.scalar(text("SELECT count(*) FROM search_index")) == 601
        assert found(memory, "getUser") == found(memory, "lib.py") == [id_]


def test_after_an_upgrade_by_script_the_first_search_indexes_them(postgres, postgres_url, repo):
    id_, script = store_before_the_index(postgres_url, repo), io.StringIO()
    write_upgrade_script("0003:head", script)
    postgres.execute(script.getvalue(), make_url(postgres_url).database)
    with Memory.open(postgres_url, repo.path) as memory:
        assert found(memory, "getUser") == [id_]


def test_an_entry_leaves_with_its_observation(memory):
    kept, gone = memory.store("zeppelin kept"), memory.store("zeppelin gone")
    with memory.checkout.database.writing() as connection:
        connection.execute(delete(observations).where(observations.c.id == gone.id))
        assert connection.scalars(text("SELECT rowid FROM search_index")).all() == [kept.id]


def test_compacting_leaves_no_trace_of_deleted_text(sqlite_url, repo):
    def traces():
        with closing(sqlite3.connect(make_url(sqlite_url).database)) as raw:
            tables = [f"search_index_{name}" for name in ("data", "idx", "content")]
            return any(
                "zeppelin" in str(raw.execute(f"SELECT * FROM {t}").fetchall()) for t in tables
            )

    with Memory.open(sqlite_url, repo.path) as memory:
        memory.store("airship")
        gone = memory.store("zeppelin")
        with memory.checkout.database.writing() as connection:
            connection.execute(delete(observations).where(observations.c.id == gone.id))
        assert traces()
        with memory.checkout.database.writing() as connection:
            search_index.compact(connection)
    assert not traces()


def test_secrets_are_not_indexed(memory):
    memory.store("Deploy", "password=hunter2x <private>zeppelin</private>")
    assert found(memory, "hunter2x") == found(memory, "zeppelin") == []


def test_a_phrase_is_found_at_the_end_of_a_long_note(memory):
    long = memory.store("Log", "pool connection lorem. " * 20_000 + "final connection pool")
    assert found(memory, '"final connection pool"') == [long.id]
    assert found(memory, '"pool final"') == []


def test_a_note_with_more_distinct_words_than_a_tsvector_holds_is_stored(memory):
    huge = memory.store("Dump", "zeppelin " + " ".join(f"{n}я" for n in range(120_000)))
    assert found(memory, "zeppelin") == [huge.id]


def test_a_time_is_stored_as_queries_compare_it(memory):
    moment = datetime(2024, 5, 1, 12, tzinfo=timezone(timedelta(hours=2)))
    (id_,) = record(memory, [Draft(title="Noon", created_at=moment)])
    with memory.checkout.database.reading() as connection:
        assert connection.scalar(select(observations.c.id).filter_by(created_at=moment)) == id_


def test_a_batch_is_stored_as_single_observations_are(memory):
    awkward = 'tab\t "quote" back\\slash \\N é\nline'
    fields = {"narrative": awkward, "facts": (awkward, "x"), "files_read": ("a\\b.py",)}
    ids = record(memory, [Draft(title=f"Batch {n}", **fields) for n in range(50)])
    for observation in memory.show(*ids):
        assert {name: getattr(observation, name) for name in fields} == fields
    assert [(hit.id, hit.title) for hit in memory.search("37")] == [(ids[37], "Batch 37")]


def test_stems_are_those_that_stored_indexes_hold():
    # A change here needs a revision that indexes every observation again.
    words = "added emergency organization university lateral deployed wrote migrations"
    stems = "add emerg organ univers later deploy write migrat"
    assert list(map(stem, words.split())) == stems.split()
