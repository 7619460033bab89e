"""The command by which a client starts branchmem, whatever its PATH and working folder."""

from __future__ import annotations

import os
import re
import shlex
import site
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from branchmem.core.errors import InputError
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


def python(program: str) -> list[str]:
    """The words that run a line of Python which imports this package.

    -I keeps the working folder and PYTHONPATH, and so the user's code, off the module path.
    -c starts sooner than -m. A script that went missing would exit with 2, which blocks a prompt.
    """
    if Path(__file__).is_relative_to(user_site := site.getusersitepackages()):
        program = f"import site; site.addsitedir({user_site!r}); {program}"
    return [sys.executable, "-I", "-c", program]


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
