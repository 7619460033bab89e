"""Each stated limit, met and passed, under a cap on memory and processor time."""

import json
import random

import pytest

from branchmem import BranchmemError, InputError
from branchmem.capture import spool
from branchmem.core.drafts import MAX_NAME, MAX_TEXT, MAX_TITLE
from branchmem.recall.search.query import MAX_QUERY
from branchmem.transfer.reader import MAX_VALUE
from tests.capture.agents import payload
from tests.support.caps import refusal, run_capped
from tests.support.stories import opened, store

pytestmark = pytest.mark.slow

CAPS = {"DATA": 400 * 2**20, "CPU": 20}
WORDS = " ".join(f"w{number:x}" for number in range(MAX_TEXT // 5))


def noise(length):
    """Four bytes a character, and nothing to compress: the worst for an index."""
    chance = random.Random(7)
    return "".join(chr(chance.randint(0x20000, 0x2A6DF)) for _ in range(length))


def test_an_observation_at_every_limit_is_stored_and_found(url, repo):
    name = noise(MAX_NAME)
    names = ["--session", name, "--type", name, "--read", name[:60]]
    text = WORDS[: MAX_TEXT - 60].encode()
    title = noise(MAX_TITLE)
    stored = run_capped(repo, "store", title, *names, "--narrative", "-", stdin=text, **CAPS)
    assert stored.returncode == 0, stored.stderr
    found = run_capped(repo, "search", WORDS[:MAX_QUERY], "--json", **CAPS)
    assert [hit["title"] for hit in json.loads(found.stdout)] == [title]


def test_one_character_more_is_refused_with_the_limit(sqlite_url, repo):
    with opened(repo) as memory:
        for limit, attempt in (
            (MAX_TITLE, memory.store),
            (MAX_TEXT, lambda text: memory.store("A", text)),
            (MAX_NAME, lambda text: memory.store("A", session=text)),
            (MAX_NAME, lambda text: memory.store("A", type=text)),
            (MAX_NAME, lambda text: memory.store("A", project=text)),
            (MAX_QUERY, memory.search),
        ):
            with pytest.raises(InputError, match=f"limit of {limit:,}"):
                attempt("x" * (limit + 1))
        assert memory.list(all=True) == []


@pytest.fixture
def huge(tmp_path):
    """A file that takes no room, and is larger than the memory allowed."""
    with open(tmp_path / "huge", "wb") as file:
        file.write(b'{"title": "')
        file.truncate(8 * MAX_VALUE)
    return tmp_path / "huge"


def test_a_huge_narrative_is_refused_unread(sqlite_url, repo, huge):
    with open(huge, "rb") as file:
        result = run_capped(repo, "store", "A", "--narrative", "-", stdin=file, **CAPS)
    assert "limit" in refusal(result)


def test_a_huge_import_is_refused(sqlite_url, repo, huge):
    result = run_capped(repo, "import", huge, **CAPS | {"DATA": 4 * MAX_VALUE})
    assert "nothing was imported" in refusal(result)


@pytest.mark.parametrize("filler", ["a", "password=<private>'\"\\\n"])
def test_a_large_payload_is_captured_in_little_room(repo, filler):
    text = filler * (10_000_000 // len(filler))
    call = {"tool_name": "Bash", "tool_input": {"command": text}, "tool_response": {"stdout": text}}
    sent = json.dumps(payload(repo.path, "PostToolUse", **call)).encode()
    assert run_capped(repo, "hook", "claude", stdin=sent, **CAPS).returncode == 0
    [event] = spool.entries()
    assert len(json.dumps(spool.read(event.name))) < 100_000


def test_numbers_of_any_size_get_an_answer_or_a_message(url, repo):
    stored, huge = store(repo, "A"), 10**30
    with opened(repo) as memory:
        assert len(memory.list(huge)) == len(memory.search("a", huge)) == 1
        assert len(memory.timeline(stored.id, huge, huge)) == 1
        assert "A" in memory.context(huge)
        for attempt in memory.show, memory.why, memory.timeline, memory.promote, memory.forget:
            with pytest.raises(BranchmemError, match="no observation"):
                attempt(huge)
