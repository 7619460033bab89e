"""Tells whether a project's rows have changed, by the driver alone: a hook has no time for more."""

from __future__ import annotations

import os
from contextlib import closing

from branchmem.core import settings

# A new observation has a higher id, and any other change gives the project a new stamp.
# After a restore an id is given again, so the hash of its text goes with it.
# "+ 0" has SQLite walk back from the last row, and not through all of the project's.
_STATE = """
SELECT p.id, p.name, p.stamp, (SELECT count(*) FROM projects),
  (SELECT id || content_hash FROM observations WHERE project_id + 0 = p.id ORDER BY id DESC LIMIT 1)
FROM projects p JOIN clones c ON c.project_id = p.id WHERE c.id = {}
"""
_WAIT = 2  # seconds


def state_of(clone: str) -> tuple[object, ...] | None:
    """Values that change with any write to a clone's project. None if they cannot be read."""
    url = settings.store_url()
    read = _from_sqlite if url.startswith("sqlite") else _from_postgresql
    try:
        return read(url.partition("://")[2], clone)
    except Exception:
        return None  # opening the store in the usual way names the cause


def _from_sqlite(address: str, clone: str) -> tuple[object, ...] | None:
    import sqlite3

    if not os.path.exists(path := address[1:]):
        return None  # to connect would create it
    with closing(sqlite3.connect(path, timeout=_WAIT)) as connection:
        row: tuple[object, ...] | None = connection.execute(_STATE.format("?"), [clone]).fetchone()
    return row


def _from_postgresql(address: str, clone: str) -> tuple[object, ...] | None:
    import psycopg

    with psycopg.connect(f"postgresql://{address}", connect_timeout=_WAIT) as connection:
        return connection.execute(_STATE.format("%s"), [clone]).fetchone()
