"""Search answers what people type, from this checkout's observations, on both databases."""

import random
from importlib import import_module

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from branchmem import Memory
from branchmem.core.errors import InputError
from branchmem.core.records import Draft
from branchmem.recall.search.query import MAX_QUERY
from branchmem.recall.search.snippets import WIDTH
from branchmem.store import search
from branchmem.store.search_patterns import Phrase
from tests.support.stories import record

NOTES = {
    "totals": Draft(title="Totals are kept in whole cents", narrative="Floats rounded badly."),
    "lookup": Draft(title="getUserById caches its result"),
    "decoy": Draft(title="A user can get a refund", narrative="It is a pool of connection fees."),
    "snake": Draft(title="Raised max_retry_count", facts=["We wrote the migrations twice"]),
    "login": Draft(title="Fixed the redirect", files_modified=["src/auth/login.py"]),
    "error": Draft(narrative="TypeError: 'NoneType' object is not subscriptable"),
    "pool": Draft(title="The connection pool leaks", subtitle="Seen on GitHub", concepts=["C++"]),
    "cafe": Draft(title="Café résumé upload in utf8"),
    "plurals": Draft(title="Both SDKs need two PRs for v1.20.3 over HTTPS"),
    "rocket": Draft(title="Launch 🚀 day"),
    "chinese": Draft(title="修复了数据库缓存的问题"),
    "russian": Draft(title="Нельзя выкладывать в субботу без кэша"),
    "german": Draft(title="Die Zahlung wird geprüft"),
    "word": Draft(title="To be or not to be", narrative="Authentication at 3f2a9c1d07be."),
}
ANSWERS = {
    "why do we keep totals in cents?": ["totals"],
    "cents whole": ["totals"],
    "rounding float": ["totals"],
    "migrating": ["snake"],
    "write": ["snake"],
    "getUser": ["lookup"],
    "get_user_by_id()": ["lookup"],
    "getuserbyid": ["lookup"],
    "retry_count": ["snake"],
    "maxRetryCount": ["snake"],
    "count-retry": ["snake"],
    "min_retry_count": [],
    "src/auth/login.py": ["login"],
    "/srv/shop/src/auth/login.py:12": ["login"],
    "auth\\login.py": ["login"],
    "src/auth/logout.py": [],
    "TypeError: 'NoneType' object is not subscriptable": ["error"],
    'TypeError: "Decimal" object is not subscriptable': ["error"],
    '"connection pool"': ["pool"],
    "\u201cconnection pool\u201d refund": ["pool"],
    '"pool connection"': [],
    '"leaks seen"': [],
    '"not to be"': ["word"],
    "connection pool": ["pool", "decoy"],
    "github": ["pool"],
    "c++": ["pool"],
    "CAFE resume": ["cafe"],
    "utf-8": ["cafe"],
    "sdk": ["plurals"],
    "PR": ["plurals"],
    '"http"': [],
    "1.20.3": ["plurals"],
    "v1.20": ["plurals"],
    "🚀": ["rocket"],
    "缓存": ["chinese"],
    "库": ["chinese"],
    "为什么缓存会失效": ["chinese"],
    "存缓": [],
    "authen": ["word"],
    "3f2a9c1": ["word"],
    "red*": ["login"],
    "суббота": ["russian"],
    "кэшем": ["russian"],
    "Zahlungen": ["german"],
    "leakage": [],
    '"connection pool" OR "slow query"': ["pool"],
    '"slow query" OR "no such words" OR launch': ["rocket"],
    '"whole cents" "slow query" OR "rounded badly"': ["totals"],
    '"whole cents" "slow query" OR "connection pool"': [],
    "OR launch OR OR": ["rocket"],
    "zeppelin": [],
    "": [],
    "?!": [],
}


@pytest.fixture
def narrow_window(monkeypatch):
    """Makes a few matches count as many."""

    def narrow(size):
        for module in ("branchmem.recall.search", "branchmem.recall.search.candidates"):
            monkeypatch.setattr(import_module(module), "WINDOW", size)

    return narrow


def titles(memory, query, **options):
    return [hit.title for hit in memory.search(query, **options)]


def fill(memory, texts):
    return record(memory, [Draft(title=title, narrative=body) for title, body in texts])


def test_each_kind_of_query_finds_its_notes_and_no_others(memory):
    names = dict(zip(record(memory, NOTES.values()), NOTES, strict=True))
    found = {query: [names[hit.id] for hit in memory.search(query)] for query in ANSWERS}
    assert found == ANSWERS


SYNTAX = [*"\"'*^:()-+&|!<>\\%_{}\0\ud800 ", " AND ", " NOT ", "NEAR(", "title:", "c++", "数", "x"]


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(noise=st.text() | st.lists(st.sampled_from(SYNTAX)).map("".join))
def test_no_query_is_a_syntax_error(memory, noise):
    memory.store("zeppelin")
    assert titles(memory, f"zeppelin {noise}")[:1] == ["zeppelin"]
    assert memory.count_hidden(noise) == 0


def test_a_long_query_is_answered_and_an_absurd_one_refused(memory):
    memory.store("zeppelin")
    assert titles(memory, "zeppelin " + " ".join(f"a/b{n}.py" for n in range(3000))) == ["zeppelin"]
    with pytest.raises(InputError, match="over the limit"):
        memory.search("a" * (MAX_QUERY + 1))


def test_other_branches_are_filtered_before_the_limit_and_counted(memory, repo, narrow_window):
    narrow_window(2)
    memory.store("On main", "One cache among many other words that dilute it")
    repo.branch("feature")
    repo.commit("feature.py")
    for number in range(15):
        memory.store(f"cache {number}")
    repo.switch("main")

    assert titles(memory, "cache", limit=1) == ["On main"]
    assert memory.count_hidden("cache") == 15
    assert [hit.visible for hit in memory.search("cache", 2, all=True)] == [False, False]
    repo.squash("feature")
    assert len(memory.search("cache", 50)) == 16
    assert memory.count_hidden("cache") == 0


def test_many_hidden_matches_are_counted_exactly(memory, repo):
    repo.branch("feature")
    commits = [repo.head, repo.commit("feature.py")]
    repo.switch("main")
    record(
        memory,
        [
            Draft(
                title=f"{'cache' if n % 5 else 'queue'} {n}", commit_sha=commits[n % 2], uid=str(n)
            )
            for n in range(1000)
        ],
    )
    assert memory.count_hidden("cache") == 400


def test_a_word_on_another_branch_is_not_swapped_for_a_looser_one(memory, repo):
    memory.store("Portal is slow")
    assert titles(memory, "port") == ["Portal is slow"]
    repo.branch("feature")
    repo.commit("feature.py")
    memory.store("Port is 8080")
    repo.switch("main")
    assert (titles(memory, "port"), memory.count_hidden("port")) == ([], 1)


def test_search_keeps_to_the_project_and_the_filters(memory):
    old = memory.store("cache for an hour", type="decision")
    memory.store("cache for a day", type="decision", supersedes=old.id)
    memory.store("cache misses", files_read=["lib.py"])
    memory.store("cache elsewhere", project="other")
    assert titles(memory, "cache", type="decision") == ["cache for a day"]
    assert titles(memory, "cache", file="lib.py") == ["cache misses"]
    assert titles(memory, "cache", project="other") == ["cache elsewhere"]
    assert titles(memory, "cache", project="unknown") == titles(memory, "cache", limit=0) == []
    assert len(memory.search("cache", 10**30)) == 2


def test_a_rare_word_outweighs_a_common_one(memory):
    fill(memory, [("rare", "a deadlock"), *((str(n), "worker worker worker") for n in range(20))])
    assert titles(memory, "worker deadlock")[0] == "rare"


def test_words_that_stand_together_rank_higher(memory):
    filler = "lorem ipsum " * 40
    fill(memory, [("near", f"lock then timeout {filler}"), ("far", f"lock then {filler} timeout")])
    assert titles(memory, "timeout lock") == ["near", "far"]


def test_a_sentence_finds_the_parts_of_its_paths_and_does_not_insist_on_its_quotes(memory):
    fill(memory, [("parts", "The merged reftable iterator"), ("quoted", "It is generic")])

    assert titles(memory, "reftable/merged: stop doing lookups") == ["parts"]
    assert titles(memory, 'merged "generic"') == ["quoted"]
    assert titles(memory, 'The merged reftable iterator stops using "generic" tables')[0] == "parts"


def test_a_task_finds_the_large_change_and_a_question_its_answer(memory):
    files = [f"cart{n}.py" for n in range(12)]
    drafts = [
        Draft(title="Refund webhook is retried on a timeout"),
        Draft(title="Refund page rewritten", files_modified=files, lines_written=900),
        Draft(title="Refund page typo mended", files_modified=files[:1], lines_written=1),
        *(Draft(title=word) for word in ["customers", "see", "status", "history", "dates"]),
    ]
    record(memory, drafts)

    task = "Let customers see the status, history and dates on the refund page"
    assert titles(memory, task)[0] == drafts[1].title
    assert titles(memory, "When is it that the refund webhook is retried?")[0] == drafts[0].title


def test_old_good_matches_are_found_behind_many_newer_ones(memory, narrow_window):
    narrow_window(20)
    fill(memory, [("cache", "design"), ("both", "queue cache"), ("rare", "zeppelin")])
    fill(memory, ((str(n), f"{'queue' if n % 2 else 'cache'} and more") for n in range(100)))
    assert titles(memory, "cache")[0] == "cache"
    assert titles(memory, "cache queue")[0] == "both"
    assert titles(memory, "cache zeppelin")[0] == "rare"


def test_a_stale_note_keeps_its_rank(memory, repo):
    memory.store("retry twice", files_read=["lib.py"])
    memory.store("retry thrice", files_read=["app.py"])
    repo.git("rm", "app.py")
    repo.git("commit", "-m", "Remove the app")
    assert [bool(hit.stale) for hit in memory.search("retry")] == [True, False]


@pytest.mark.parametrize(
    ("filler", "passage", "query"),
    [
        ("Other words here. ", "the workers deadlocked on exit ", "worker deadlock"),
        ("Other words here. ", "call fetchUserName first ", "fetchusername"),
        ("这是一些别的文字", "缓存失效", "缓存"),
    ],
)
def test_the_snippet_is_the_passage_that_matched(memory, filler, passage, query):
    memory.store("Notes", f"A worker. {filler * 100}{passage}{filler * 100}")
    (hit,) = memory.search(query)
    assert passage in hit.snippet
    assert len(hit.snippet) <= WIDTH
    assert hit.snippet[0] == hit.snippet[-1] == "…"


def test_the_snippet_is_the_title_if_only_that_matched(memory):
    memory.store("Cache design", "Entries last an hour")
    assert memory.search("cache")[0].snippet == "Cache design"


def test_the_snippet_adds_to_a_title_that_matches_better(memory):
    memory.store("Totals are whole cents", "Floats lost a cent on VAT.")
    assert memory.search("why are totals in cents?")[0].snippet == "Floats lost a cent on VAT."


def test_both_databases_rank_alike(sqlite_url, postgres_url, tmp_path):
    chance, words = random.Random(0), [f"{a}{b}x" for a in "bcdfg" for b in "aeiou"]

    def text(length):
        return " ".join(chance.choices(words, range(1, 26), k=length))

    texts = [(text(3), text(chance.randrange(60))) for _ in range(200)]
    queries = [*(text(n) for n in (1, 2, 3, 5) * 3), f'"{text(2)}"', f'"{text(2)}" {text(1)}']
    results = []
    for url in (sqlite_url, postgres_url):
        with Memory.open(url, tmp_path) as memory:
            fill(memory, texts)
            results.append([titles(memory, query, limit=200) for query in queries])
    assert results[0] == results[1]
    assert all(results[0])


def test_the_note_with_most_of_several_common_words_is_found_however_old(memory, narrow_window):
    narrow_window(20)
    words = ["queue", "cache", "lock", "retry"]
    fill(memory, [("three", "queue cache lock")])
    fill(memory, ((str(n), f"{words[n % 4]} {words[(n + 1) % 4]} more") for n in range(200)))
    assert titles(memory, " ".join(words))[0] == "three"


def test_frequencies_in_a_large_project_are_close_to_the_true_ones(memory, monkeypatch):
    monkeypatch.setattr(search, "_COUNTED", 150)
    fill(memory, ((str(n), f"note {'even' if n % 2 else f'odd{n % 20}'}") for n in range(600)))
    fill(memory.at(project="other"), ((str(n), "elsewhere") for n in range(200)))
    with memory.checkout.database.reading() as connection:
        found = search.Occurrences(connection, memory.checkout.project().id, 100)
        words = [Phrase(("even",)), Phrase(("odd", "4")), Phrase(("elsewher",))]
        assert found.size == pytest.approx(600, rel=0.05)
        assert [*map(found.count, words)] == [pytest.approx(300, rel=0.4), 30, 0]
