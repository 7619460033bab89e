"""Imports a file, whose kind is told by its content: all of it, or nothing."""

from __future__ import annotations

import os
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from io import BufferedReader
from itertools import chain, islice
from typing import Any, cast

from sqlalchemy.orm import Session

from branchmem.core.errors import BranchmemError, InputError
from branchmem.store import projects
from branchmem.transfer.batches import Batches
from branchmem.transfer.extras import KEY
from branchmem.transfer.jsonl import LinesImport
from branchmem.transfer.values import read_values
from branchmem.visibility.checkout import Checkout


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
    piped = source == "-"
    name = "stdin" if piped else os.fspath(source)
    try:
        with nullcontext(sys.stdin.buffer) if piped else open(name, "rb") as stream:
            return _import_lines(checkout, read_values(cast(BufferedReader, stream)))
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}; check the path") from error
    except InputError as error:
        raise InputError(f"nothing was imported from {name}: {error}") from error


def _import_lines(checkout: Checkout, values: Iterator[tuple[int, Any]]) -> ImportReport:
    first = list(islice(values, 1))
    # An export names its projects, and the folder that it is imported from need not become one.
    exported = all(isinstance(f, dict) and KEY in f and f.get("project") for _, f in first)
    needed = checkout.repository or checkout.project_name or not exported
    current = checkout.project() if needed else None
    with checkout.database.writing() as session:
        projects.lock_all(session)
        work = LinesImport(session, current, checkout.repository)
        work.run(chain(first, values))
        report = _report(session, "jsonl", work.batches, work.left_out)
    if current and current.id in work.batches.added:
        _learn(checkout)
    return report


def _report(
    session: Session, format: str, batches: Batches, left_out: Counter[str]
) -> ImportReport:
    gains = ((projects.with_id(session, id_), added) for id_, added in batches.added.items())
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
