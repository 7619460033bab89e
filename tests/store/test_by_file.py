"""A list by file is the same, however many observations are about the file."""

from datetime import datetime, timedelta, timezone

import pytest

from branchmem.core.records import Draft
from branchmem.store import by_file
from tests.support.stories import record

START = datetime(2026, 1, 1, tzinfo=timezone.utc)


@pytest.mark.parametrize("recent", [1_000, 30, 4], ids=["all", "enough", "too few"])
@pytest.mark.parametrize("file", ["src/cart.py", "src"])
def test_a_busy_file_lists_its_newest_visible_observations(memory, repo, monkeypatch, recent, file):
    monkeypatch.setattr(by_file, "_MANY", 10)
    monkeypatch.setattr(by_file, "_RECENT", recent)
    repo.branch("feature")
    repo.commit("feature.py")
    elsewhere = memory.checkout.commit_id("HEAD")
    repo.switch("main")
    # Stored in another order than their times', as an import may.
    minutes = [number * 37 % 60 for number in range(60)]
    record(
        memory,
        [
            Draft(
                title=str(minute),
                created_at=START + timedelta(minutes=minute),
                files_read=["other.py" if minute % 2 else "src/cart.py"],
                commit_sha=elsewhere if minute == 56 else None,
            )
            for minute in minutes
        ],
    )
    assert [o.title for o in memory.list(4, file=file)] == ["58", "54", "52", "50"]
    assert len(memory.list(40, file=file)) == 29
    assert [o.title for o in memory.list(3, file=[file, "other.py"])] == ["59", "58", "57"]
