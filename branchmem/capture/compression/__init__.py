"""Hands stored turns to a process of their own, in which a model rewords them.

The plain observation is stored first, and the drain never waits. So whatever becomes of the model
or of that process, each turn is in the store once, and no read is held up.
"""

from __future__ import annotations

import json
import os
import tempfile
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from branchmem.capture import log
from branchmem.capture.compression.prompt import mask, names_in, transcript
from branchmem.capture.compression.providers import Model
from branchmem.capture.compression.worker import PROGRAM, Job, stays_plain
from branchmem.core import process
from branchmem.core.errors import BranchmemError
from branchmem.core.parts import COMMITTED, DECISION, OPENED, RULE, Parts
from branchmem.core.settings import private_folder

if TYPE_CHECKING:
    from branchmem.capture.distil import Distilled
    from branchmem.checkout import Checkout

# Processes that may wait for the model at once.
_WORKERS = 4
# Of a larger backlog, only the latest turns are worth the time and money.
_JOBS = 100


class Batch:
    """The jobs of one drain. The turns are stored already, so a failure here is only logged."""

    def __init__(self) -> None:
        self._jobs: deque[Job] = deque(maxlen=_JOBS)

    def add(self, piece: Distilled, checkout: Checkout, id: int, uid: str) -> None:
        if piece.draft.type == RULE:
            return
        try:
            text, masked = mask(transcript(piece), names_in(piece, checkout))
            parts = Parts.read(None, piece.draft.facts)
            receipts = [fact for fact in parts.other if fact.startswith((COMMITTED, OPENED))]
            kept = replace(parts, other=receipts).facts
            self._jobs.append(Job(id, uid, text, masked, kept, piece.draft.type == DECISION))
        except Exception as error:
            stays_plain(id, error)

    def hand_over(self) -> None:
        try:
            if self._jobs:
                _start(list(self._jobs))
        except (BranchmemError, OSError) as error:
            log.failure("compression", error)


def _start(jobs: list[Job]) -> None:
    """Start a process for the jobs, and do not wait for it."""
    marker = _new_marker(Model.configured().timeout)
    # A file without a name leaves no copy of the turns for `forget` to miss.
    with tempfile.TemporaryFile(dir=marker.parent.parent) as file:
        file.write(json.dumps(jobs).encode())
        file.seek(0)
        process.detach(PROGRAM, str(marker), stdin=file)


def _new_marker(timeout: float) -> Path:
    """A file that stands for a working process. One that was killed stops touching its own."""
    folder = Path(private_folder("compressing"))
    for marker in folder.iterdir():
        with suppress(FileNotFoundError):
            if time.time() - marker.stat().st_mtime > 2 * timeout + 60:
                marker.unlink()
    if len(os.listdir(folder)) >= _WORKERS:
        raise BranchmemError("the model is behind, so some turns stay plain; try a faster one")
    marker = folder / os.urandom(8).hex()
    marker.touch(0o600)
    return marker
