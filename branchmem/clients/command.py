"""The command by which a client starts branchmem, whatever its PATH and working folder."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from collections.abc import Sequence

from branchmem.core.errors import InputError
from branchmem.core.process import python
from branchmem.core.settings import home, setting

_PROGRAM = "from branchmem.cli.launch import main; main()"
# As we write it, or as a person would by hand. Beside each other they would capture twice.
_HOOK = re.compile(
    rf".*{re.escape(_PROGRAM)}.* hook \w+( \|\| exit 1)?"
    r"|[^;&|]*\bbranchmem(\.exe)?['\"]? hook \w+"
)


def launcher() -> list[str]:
    """The words that stand for `branchmem`."""
    moved = setting("HOME") or os.environ.get("XDG_DATA_HOME")
    return [*python(_PROGRAM), *(["--home", home()] if moved else [])]


def check(words: Sequence[str]) -> None:
    """Refuse a launcher that cannot start, as when only PYTHONPATH leads to the package."""
    if subprocess.run([*words, "--version"], capture_output=True).returncode:
        raise InputError(
            f"{words[0]} cannot start branchmem on its own; install it with "
            "`uv tool install` or pipx, or in a virtual environment, and run this again"
        )


def for_shell(words: Sequence[str], *, powershell: bool) -> str:
    if not powershell:
        return shlex.join(words)
    # Without the call operator, PowerShell would print a quoted path instead of running it.
    return " ".join(["&", *map(_for_powershell, words)])


def is_our_hook(command: object) -> bool:
    return isinstance(command, str) and bool(_HOOK.fullmatch(command.strip()))


def _for_powershell(word: str) -> str:
    return word if word.isalpha() else "'" + re.sub("(['\u2018-\u201b])", r"\1\1", word) + "'"
