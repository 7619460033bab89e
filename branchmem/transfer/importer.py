"""Imports a file, whose kind is told by its content: all of it, or nothing."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from branchmem.checkout import Checkout
from branchmem.core.errors import BranchmemError, GitError, InputError
from branchmem.store import projects
from branchmem.transfer.batches import Batches
from branchmem.transfer.claude_mem import waiting
from branchmem.transfer.claude_mem.convert import ClaudeMemImport
from branchmem.transfer.claude_mem.source import (
    SQLITE_HEADER,
    JsonExport,
    Source,
    is_export,
    open_database,
)
from branchmem.transfer.format import KEY
from branchmem.transfer.jsonl import LinesImport
from branchmem.transfer.reader import read_values


@dataclass(frozen=True, kw_only=True)
class ImportReport:
    """What came, and what did not."""

    format: str  # jsonl or claude-mem
    added: int  # observations, with the summaries
    summaries: int
    sessions: int
    already_present: int
    # The observations that each project gained.
    projects: Mapping[str, int]
    left_out: Mapping[str, int]
    # Projects whose checkout is yet to be met, and advice where only the name fits this one.
    waiting: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()


def import_file(checkout: Checkout, source: str | os.PathLike[str]) -> ImportReport:
    """Import a file or, for "-", stdin."""
    path = None if source == "-" else Path(source).expanduser()
    name = path or "stdin"
    try:
        with open(path or 0, "rb", closefd=bool(path)) as stream:
            if not stream.peek(len(SQLITE_HEADER)).startswith(SQLITE_HEADER):
                return _import_json(checkout, read_values(stream))
        if not (path and path.is_file()):
            raise InputError("a database cannot be piped in; give its path")
        with open_database(path) as database:
            return _move_in(checkout, database)
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}; name a readable file") from error
    except InputError as error:
        raise InputError(f"nothing was imported from {name}: {error}") from error


def _import_json(checkout: Checkout, values: Iterator[tuple[int, Any]]) -> ImportReport:
    first = list(islice(values, 1))
    if first and is_export(first[0][1]):
        for line, _ in values:
            raise InputError(f"line {line}: more follows a claude-mem export; import each alone")
        return _move_in(checkout, JsonExport(first[0][1]))

    # An export names its projects, and the folder that it is imported from need not become one.
    exported = all(isinstance(f, dict) and KEY in f and f.get("project") for _, f in first)
    needed = checkout.repository or checkout.project_name or not exported
    current = checkout.project() if needed else None
    with checkout.database.writing() as connection:
        projects.lock_all(connection)
        work = LinesImport(connection, current, checkout.repository)
        work.run(chain(first, values))
        report = _report(connection, "jsonl", work.batches, work.left_out)
    if current and current.id in work.batches.added:
        _learn(checkout)
    return report


def _move_in(checkout: Checkout, source: Source) -> ImportReport:
    with checkout.database.writing() as connection:
        projects.lock_all(connection)
        work = ClaudeMemImport(connection, source)
        work.run()
        report = _report(connection, "claude-mem", work.batches, work.left_out)
    waiting.adopt_waiting(checkout)

    gains: Counter[str] = Counter()
    with checkout.database.reading() as connection:
        ids = set(work.project_ids.values())
        waits = sorted(
            {c.project.name for c in projects.waiting(connection) if c.project.id in ids}
        )
        now = {id_: projects.with_id(connection, id_) for id_ in sorted(ids)}
    for id_, project in now.items():
        # Those that are gone have just been merged into this checkout's.
        gains[(project or checkout.project()).name] += work.batches.added[id_]
    hints: list[str] = []
    with suppress(GitError):
        hints = waiting.hints(checkout)
        if checkout.repository and +gains:
            _learn(checkout)
    return replace(report, projects=dict(+gains), waiting=tuple(waits), hints=tuple(hints))


def _report(
    connection: Connection, format: str, batches: Batches, left_out: Counter[str]
) -> ImportReport:
    gains = ((projects.with_id(connection, id_), added) for id_, added in batches.added.items())
    return ImportReport(
        format=format,
        added=batches.added.total(),
        summaries=batches.summaries,
        sessions=batches.sessions,
        already_present=batches.already_present,
        projects={project.name: added for project, added in gains if project and added},
        left_out=dict(+left_out),
    )


def _learn(checkout: Checkout) -> None:
    """Take fingerprints while git has the commits. If it fails, the next read says so."""
    with suppress(BranchmemError):
        checkout.view()
