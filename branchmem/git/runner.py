"""Runs git so that it neither writes, fetches nor prompts, whatever the user has configured."""

from __future__ import annotations

import os
import subprocess

from branchmem.core.errors import GitError
from branchmem.core.settings import setting
from branchmem.git.watching import run_watched

TYPE_CHECKING = False  # as in typing, which the capture hook has no time to import
if TYPE_CHECKING:
    from collections.abc import Iterable

    Folder = str | os.PathLike[str]

# Seconds before git counts as hung: in all, to look up a ref, and without a word, to walk history.
QUICK = 5.0
_SILENCE = 30.0
_LONGEST_SILENCE = 24 * 60 * 60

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
READ_ONLY = {
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_FLUSH": "0",
    "LC_ALL": "C",
}
_CONFIG = (
    "core.bigFileThreshold=4m",
    "core.fsmonitor=false",
    "core.warnAmbiguousRefs=false",
    "diff.suppressBlankEmpty=false",
    "i18n.logOutputEncoding=UTF-8",
    "log.showSignature=false",
)
_OPTIONS = [word for entry in _CONFIG for word in ("-c", entry)]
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
    seconds = _silence() if timeout is None else timeout
    name = next((word for word in arguments if not word.startswith("-")), "")
    try:
        result = run_watched(
            (_find_program(), *_OPTIONS, *arguments),
            cwd,
            {**environment, **READ_ONLY},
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


def _find_program() -> str:
    """Left to itself, Windows looks in the working folder first, where a clone could have one."""
    for folder in filter(os.path.isabs, os.get_exec_path()):
        if os.access(path := os.path.join(folder, _PROGRAM), os.X_OK) and os.path.isfile(path):
            return path
    raise FileNotFoundError("it was not found")


def _silence() -> float:
    chosen = setting("GIT_TIMEOUT")
    try:
        if (seconds := float(chosen or _SILENCE)) > 0:
            return min(seconds, _LONGEST_SILENCE)
    except ValueError:
        pass
    raise GitError(f"BRANCHMEM_GIT_TIMEOUT is {chosen!r}; set it to a number of seconds, like 120")
