"""The copies of a SQLite store that are made before its schema changes."""

from __future__ import annotations

import glob
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from branchmem.core.errors import StoreError

_KEPT = 3


def backups_of(store: Path) -> list[Path]:
    """Oldest first."""
    return sorted(store.parent.glob(f"{glob.escape(store.name)}.*.backup"))


def back_up(source: sqlite3.Connection, store: Path, revision: str) -> None:
    """Copy the store beside itself, and drop all but the newest few copies."""
    now = time.strftime("%Y%m%dT%H%M%S", time.gmtime())
    backup = store.with_name(f"{store.name}.{now}-{revision}.backup")
    draft = store.with_name(f"{store.name}.backup-draft")
    try:
        draft.unlink(missing_ok=True)
        draft.touch(mode=0o600)
        with closing(sqlite3.connect(draft)) as target:
            source.backup(target)
        draft.replace(backup)
    except (OSError, sqlite3.Error) as error:
        draft.unlink(missing_ok=True)
        raise StoreError(
            f"cannot back up {store} before changing its schema: {error}; "
            "free some disk space, or make its folder writable"
        ) from error
    # After the clock was set back, the new one does not sort last.
    others = [other for other in backups_of(store) if other != backup]
    for old in others[: 1 - _KEPT]:
        old.unlink()
