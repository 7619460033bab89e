"""Runs git so that it writes, fetches, prompts for and starts nothing, whatever is configured.

A cloned folder can hold a repository of its own, whose settings name any command at all.
"""

from __future__ import annotations

import os
import subprocess
import sys
import time
from threading import Thread

from branchmem.core import settings
from branchmem.core.errors import GitError

TYPE_CHECKING = False  # as in typing, which the capture hook has no time to import
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from typing import IO

    Folder = str | os.PathLike[str]

# Seconds before git counts as hung: in all, to look up a ref, and without a word, to walk history.
QUICK = 5.0
_SILENCE = 30.0

CUT_SHORT = 256  # the status of a process that had more to print than was wanted
_CHUNK = 1 << 16

# A git hook or alias that starts us passes these on, and they would outrank the folder.
INHERITED = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIFF_OPTS",
    "GIT_DIR",
    "GIT_EXTERNAL_DIFF",
    "GIT_GLOB_PATHSPECS",
    "GIT_GRAFT_FILE",
    "GIT_ICASE_PATHSPECS",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
)
_EMPTY = "BRANCHMEM_EMPTY"
_READ_ONLY = {
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_FLUSH": "0",
    "LC_ALL": "C",
    _EMPTY: "",
}
_CONFIG = (
    "core.bigFileThreshold=4m",
    "core.fsmonitor=",  # before git 2.36, "false" would be a command
    f"core.hooksPath={os.devnull}",
    "core.warnAmbiguousRefs=false",
    "diff.suppressBlankEmpty=false",
    "i18n.logOutputEncoding=UTF-8",
    "log.showSignature=false",
    "safe.bareRepository=all",  # it guards against commands, and we run none
)
_OPTIONS = [word for entry in _CONFIG for word in ("-c", entry)]
# The commands that pass working files through filters, and those that would run diff drivers.
_FILTERING = {"blame", "diff", "diff-files", "diff-index", "hash-object", "ls-files", "status"}
_CONVERTING = {"blame", "diff", "log", "show"}
_PROGRAM = "git.exe" if os.name == "nt" else "git"


def attempt(
    cwd: Folder,
    *arguments: str,
    stdin: Iterable[str] = (),
    timeout: float | None = None,
    most_bytes: int | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Run git, with one line of input for each of `stdin`. Any exit status is an answer.

    Without a `timeout`, git may take as long as it needs, provided that it keeps printing.
    Once it has printed over `most_bytes`, it is stopped, with the status CUT_SHORT.
    """
    environment = {name: value for name, value in os.environ.items() if name not in INHERITED}
    seconds = settings.seconds("GIT_TIMEOUT", _SILENCE) if timeout is None else timeout
    name = next((word for word in arguments if not word.startswith("-")), "")
    if name in _CONVERTING:
        after = arguments.index(name) + 1
        arguments = (*arguments[:after], "--no-textconv", "--no-ext-diff", *arguments[after:])
    if name in _FILTERING:
        arguments = (*_without_filters(cwd), *arguments)
    try:
        result = _run_watched(
            (find_program(), *_OPTIONS, *arguments),
            cwd,
            {**environment, **_READ_ONLY},
            "".join(f"{line}\n" for line in stdin).encode(errors="surrogateescape"),
            seconds,
            renewed_by_output=timeout is None,
            most_bytes=most_bytes,
        )
    except subprocess.TimeoutExpired:
        slow = ", and raise BRANCHMEM_GIT_TIMEOUT if it is only slow" if timeout is None else ""
        raise GitError(
            f"git {name} gave no answer in {seconds:g} s in {cwd}; "
            f"check that `git status` works there{slow}"
        ) from None
    except (OSError, ValueError) as error:
        raise GitError(
            f"cannot run git in {cwd}: {error}; check that git is installed and on PATH"
        ) from error
    # Half an answer must not pass for a "no", which would be remembered.
    if result.returncode < 0:
        raise GitError(
            f"git {name} was ended by signal {-result.returncode} in {cwd}; "
            "check that the machine has memory to spare, and try again"
        )
    return result


def git(
    cwd: Folder, *arguments: str, stdin: Iterable[str] = (), timeout: float | None = None
) -> str:
    """What git prints, or a GitError with its complaint."""
    result = attempt(cwd, *arguments, stdin=stdin, timeout=timeout)
    if result.returncode:
        raise refusal(cwd, result)
    return decode(result.stdout)


def decode(output: bytes) -> str:
    """Git's bytes as text that any database and terminal takes."""
    return output.decode(errors="replace")


def refusal(cwd: Folder, result: subprocess.CompletedProcess[bytes]) -> GitError:
    """Git's own words, which often hold the cure, on one line."""
    if result.stderr.startswith(b"usage: git rev-list"):
        return too_old()
    words = " ".join(decode(result.stderr).split())[:600] or f"exit status {result.returncode}"
    return GitError(f"git cannot read the repository at {cwd}: {words}")


def too_old() -> GitError:
    return GitError("this git is too old; install git 2.33 or newer")


def _without_filters(cwd: Folder) -> list[str]:
    """The options that switch off each configured filter. Git has none for all of them."""
    listing = ("config", "--null", "--name-only", "--get-regexp", r"^filter\.")
    result = attempt(cwd, *listing, timeout=QUICK)
    if result.returncode > 1:
        raise refusal(cwd, result)
    drivers = {key.rpartition(".")[0] for key in os.fsdecode(result.stdout).split("\0") if key}
    # Unlike -c, this takes a driver with "=" in its name.
    return [
        f"--config-env={driver}.{field}={_EMPTY}"
        for driver in drivers
        for field in ("clean", "smudge", "process", "required")
    ]


def find_program() -> str:
    """Left to itself, Windows looks in the working folder first, where a clone could have one."""
    for folder in filter(os.path.isabs, os.get_exec_path()):
        if os.access(path := os.path.join(folder, _PROGRAM), os.X_OK) and os.path.isfile(path):
            return path
    raise FileNotFoundError("it was not found")


def _run_watched(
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

    A wrapper that outlives the process keeps its pipes open, so threads wait on those.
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
