"""The short-lived process in which a model rewords stored turns."""

from __future__ import annotations

import json
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from branchmem.capture import log
from branchmem.capture.compression.prompt import INSTRUCTIONS, drafts_in, unmask
from branchmem.capture.compression.providers import Model
from branchmem.core.parts import DECISION
from branchmem.store import write
from branchmem.store.database import Database

PROGRAM = f"from {__name__} import main; main()"
# Failures in a row after which it gives up.
_FAILURES = 3


class Job(NamedTuple):
    """A stored observation, and the turn behind it. Only `text` is for the model."""

    id: int
    uid: str
    text: str
    masked: list[str]
    # What stays as it is: the person's words, what came of commands, and commits.
    facts: list[str]
    is_decision: bool


def main() -> None:
    """Do the jobs on stdin. The argument is a file to touch meanwhile, and to remove at the end."""
    marker = Path(sys.argv[1])
    try:
        _work([Job(*fields) for fields in json.load(sys.stdin.buffer)], marker)
    except Exception as error:
        log.failure("compression", error)
    finally:
        marker.unlink(missing_ok=True)


def stays_plain(id: int, error: Exception) -> None:
    log.failure(f"compression of observation {id}, which stays plain", error)


def _work(jobs: list[Job], marker: Path) -> None:
    model, failures = Model.configured(), 0
    with closing(Database.open()) as database:
        for job in jobs:
            marker.touch()
            try:
                _compress(database, model, job)
                failures = 0
            except Exception as error:
                stays_plain(job.id, error)
                failures += 1
                if failures == _FAILURES:
                    return


def _compress(database: Database, model: Model, job: Job) -> None:
    with database.reading() as connection:
        if not write.is_stored(connection, job.id, job.uid):
            return
    answer = model.ask(INSTRUCTIONS, job.text)
    first, *others = drafts_in(answer, lambda text: unmask(text, job.masked))
    kind = DECISION if job.is_decision else first.type
    first = replace(first, type=kind, facts=[*first.facts, *job.facts])
    with database.writing() as connection:
        write.reword(connection, job.id, job.uid, [first, *others])
