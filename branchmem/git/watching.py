"""Runs a process, and tells one that hangs from one that has much to say."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from threading import Thread

TYPE_CHECKING = False  # as in typing, which the capture hook has no time to import
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import IO

_CHUNK = 1 << 16
CUT_SHORT = 256  # the status of a process that had more to print than was wanted


def run_watched(
    command: Sequence[str],
    cwd: str | os.PathLike[str],
    env: Mapping[str, str],
    data: bytes,
    seconds: float,
    *,
    renewed_by_output: bool,
    most_bytes: int | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """As `subprocess.run`, whose own timeout can neither be renewed nor leave a pipe behind.

    A filter or wrapper that outlives the process keeps its pipes open, so threads wait on those.
    """
    pipe = subprocess.PIPE
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW  # or each would flash a console, under an editor
    process = subprocess.Popen(
        command,
        bufsize=0,
        cwd=cwd,
        env=env,
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        creationflags=flags,
    )
    try:
        assert process.stdin and process.stdout and process.stderr
        output, complaints = _Reader(process.stdout, most_bytes), _Reader(process.stderr)
        if data:
            Thread(target=_feed, args=(process.stdin, data), daemon=True).start()
        else:
            process.stdin.close()
        started = time.monotonic()

        def left() -> float:
            return (output.heard if renewed_by_output else started) + seconds - time.monotonic()

        for reader in output, complaints:
            while reader.is_alive():
                if left() <= 0:
                    raise subprocess.TimeoutExpired(command, seconds)
                reader.join(left())
        # With its pipes closed it is ending, and a wait with a timeout would poll.
        status = process.wait()
        if output.is_cut:
            status = CUT_SHORT
    except BaseException:
        process.kill()
        Thread(target=process.wait, daemon=True).start()  # on a dead mount, even this hangs
        raise
    return subprocess.CompletedProcess(command, status, output.all(), complaints.all())


class _Reader(Thread):
    """Reads a pipe to its end or past `most_bytes`, and closes it, which ends the writer."""

    def __init__(self, pipe: IO[bytes], most_bytes: int | None = None) -> None:
        super().__init__(daemon=True)
        self.heard = time.monotonic()
        self._pipe = pipe
        self._room = most_bytes or float("inf")
        self._chunks: list[bytes] = []
        self._failure: Exception | None = None
        self.start()

    @property
    def is_cut(self) -> bool:
        return self._room < 0

    def run(self) -> None:
        try:
            with self._pipe:
                while not self.is_cut and (chunk := self._pipe.read(_CHUNK)):
                    self._chunks.append(chunk)
                    self._room -= len(chunk)
                    self.heard = time.monotonic()
        except Exception as error:
            self._failure = error

    def all(self) -> bytes:
        if self._failure:
            raise self._failure
        return b"".join(self._chunks)


def _feed(pipe: IO[bytes], data: bytes) -> None:
    rest = memoryview(data)
    try:
        with pipe:
            while rest:
                rest = rest[pipe.write(rest) :]
    except OSError:
        pass  # it stopped reading, and its exit status says why
