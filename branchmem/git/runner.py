"""Runs git so that it neither writes, fetches nor prompts, whatever the user has configured."""

from __future__ import annotations

import os
import subprocess

from branchmem.core.errors import GitError

TYPE_CHECKING = False  # as in typing, which the capture hook has no time to import
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    Folder = str | os.PathLike[str]

# Seconds before git counts as hung: for looking up a ref, and for walking history.
QUICK = 5.0
PATIENT = 300.0

# A git hook or alias that starts us passes these on, and they would outrank the folder.
INHERITED = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIFF_OPTS",
    "GIT_DIR",
    "GIT_EXTERNAL_DIFF",
    "GIT_GLOB_PATHSPECS",
    "GIT_GRAFT_FILE",
    "GIT_ICASE_PATHSPECS",
    "GIT_INDEX_FILE",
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
_COMMAND = ("git", *(word for entry in _CONFIG for word in ("-c", entry)))


def attempt(
    cwd: Folder,
    *arguments: str,
    stdin: Iterable[str] = (),
    timeout: float = PATIENT,
    env: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Run git, with one line of input for each of `stdin`. Any exit status is an answer."""
    environment = {name: value for name, value in os.environ.items() if name not in INHERITED}
    try:
        return subprocess.run(
            (*_COMMAND, *arguments),
            cwd=cwd,
            env={**environment, **READ_ONLY, **(env or {})},
            input=os.fsencode("".join(f"{line}\n" for line in stdin)),
            capture_output=True,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        raise GitError(
            f"git {arguments[0]} gave no answer in {timeout:g} s in {cwd}; "
            "check that `git status` works there"
        ) from None
    except (OSError, ValueError) as error:
        raise GitError(
            f"cannot run git in {cwd}: {error}; check that git is installed and on PATH"
        ) from error


def git(cwd: Folder, *arguments: str, stdin: Iterable[str] = (), timeout: float = PATIENT) -> str:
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
    words = " ".join(decode(result.stderr).split())[:600] or f"exit status {result.returncode}"
    return GitError(f"git cannot read the repository at {cwd}: {words}")
