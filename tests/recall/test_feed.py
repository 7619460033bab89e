from datetime import datetime, timezone

from branchmem.core.records import Draft
from branchmem.recall.listing import page, version
from tests.support.stories import record


def test_pages_miss_and_repeat_nothing_though_times_tie_and_more_arrives(memory):
    moment = datetime(2026, 5, 1, tzinfo=timezone.utc)
    ids = record(memory, [Draft(title=f"note {n}", created_at=moment) for n in range(6)])
    first = page(memory.checkout, 3)
    memory.store("meanwhile")
    second = page(memory.checkout, 3, first.next)
    assert [o.id for o in first.observations + second.observations] == ids[::-1]
    assert second.next is None


def test_the_version_changes_with_whatever_the_viewer_shows(memory, repo):
    first, second = memory.store("one").id, memory.store("two").id
    seen = version(memory.checkout)
    assert version(memory.checkout) == seen
    for change in (
        lambda: memory.store("three"),
        lambda: memory.promote(first, everywhere=True),
        lambda: memory.promote(second, everywhere=True),
        lambda: memory.undo_promotion(first),
        lambda: memory.forget(first),
        lambda: repo.commit("app.py"),
    ):
        change()
        before, seen = seen, version(memory.checkout)
        assert seen != before
