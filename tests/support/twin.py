"""A second store that is told and asked the same as the first, and never has a cache.

If a test goes past it to the first store, it starts again from that one's rows.
"""

import os
import shutil
import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path
from unittest.mock import patch

from sqlalchemy import func, insert, select

from branchmem.core import settings
from branchmem.core.machine import machine_id
from branchmem.store import models
from branchmem.store.database import Database
from branchmem.store.migrate import upgrade_store

# Where this variable is set, writes go to both stores. Elsewhere the twin only copies rows.
KEPT = "TEST_TWIN_STORE"

_last_seen = {}


def is_kept():
    return KEPT in os.environ


def in_both(action):
    """What `action` returns with the first store, and then with the twin."""
    home = Path(f"{settings.home()}-twin")
    url = f"sqlite:///{home / 'branchmem.db'}"

    def in_twin():
        shutil.rmtree(home / "cache", ignore_errors=True)
        with patch.dict(os.environ, BRANCHMEM_HOME=str(home), BRANCHMEM_DATABASE_URL=url):
            return action()

    with closing(Database.open()) as first:
        if _last_seen.get(home) != _state(first):
            _copy(first, home, url)
        results = action(), in_twin()
        _last_seen[home] = state = _state(first)
        with closing(Database.open(url)) as second:
            has_drained = _state(second)[0] != state[0]
        if has_drained:
            _copy(first, home, url)
            results = results[0], in_twin()
    return results


def _state(database):
    with database.reading() as connection:
        count = connection.scalar(select(func.count()).select_from(models.observations))
        superseding = select(models.observations.c.id, models.observations.c.supersedes_id)
        others = (select(models.projects), select(models.clones.c.id), superseding)
        return count, *(set(connection.execute(query)) for query in others)


def _copy(first, home, url):
    shutil.rmtree(home, ignore_errors=True)
    (home / "machine" / machine_id()).mkdir(parents=True)
    (home / "branchmem.db").write_bytes(_empty_store())
    with closing(Database.open(url)) as second, first.reading() as old, second.writing() as new:
        for table in models.metadata.sorted_tables:
            if rows := old.execute(select(table)).mappings().all():
                new.execute(insert(table), rows)


@cache
def _empty_store():
    with tempfile.TemporaryDirectory() as folder:
        upgrade_store(url=f"sqlite:///{folder}/store.db")
        return Path(folder, "store.db").read_bytes()
