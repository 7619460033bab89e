"""Reads a shell command line for what it does. It is never run, so this is a careful guess."""

from __future__ import annotations

import os
import re
from itertools import pairwise

# A quoted word or part of one, an operator, or a plain run.
_TOKEN = r"""(?:'[^']*'|"(?:[^"\\]|\\.)*"|[^\s;&|<>()'"])+|[0-9]?>&[0-9-]|>>?|<<?|[;&|()\n]"""
_WRAPPERS = {
    *("sudo", "time", "command", "exec"),
    *("uv", "uvx", "pipx", "run", "python", "python3", "-m"),
}
_READERS = {"cat", "head", "tail", "nl", "less", "bat", "sed", "Get-Content"}
_ENVIRONMENT_LISTS = (["env"], ["set"], ["export"], ["export", "-p"], ["declare", "-x"])
_WRITERS = {"cat", "echo", "printf"}
_LENGTH = 20_000


class Script:
    """The simple commands in a command line, each as its words."""

    def __init__(self, line: str) -> None:
        self.line = line[:_LENGTH]
        self.commands: list[list[str]] = [[]]
        for token in re.findall(_TOKEN, _without_documents(self.line)):
            if token in ";&|()\n":
                self.commands.append([])
            elif self.commands[-1] or "=" not in token or token.startswith("-"):
                self.commands[-1].append(token.replace('"', "").replace("'", ""))
        self.commands = [words for words in self.commands if words]

    def runs(self, program: str) -> bool:
        for words in self.commands:
            name = next((word for word in words if word not in _WRAPPERS), "")
            if os.path.basename(name).removesuffix(".exe") == program:
                return True
        return False

    def git_verbs(self) -> list[str]:
        verbs = []
        for program, *words in self.commands:
            while words[:1] in (["-C"], ["-c"]):
                del words[:2]
            if program == "git":
                verbs += [word for word in words if not word.startswith("-")][:1]
        return verbs

    def prints_environment(self) -> bool:
        return self.runs("printenv") or any(
            # PowerShell lists it as a drive.
            words in _ENVIRONMENT_LISTS or words[-1].lower() in ("env:", "env:*", "env:\\")
            for words in self.commands
        )

    def folder(self) -> str:
        """Where it works, relative to where it starts."""
        words = self.commands[0] if self.commands else []
        if words[:1] == ["cd"] and len(words) == 2:
            return words[1]
        return words[2] if words[:2] == ["git", "-C"] and len(words) > 2 else ""

    def read(self) -> list[str]:
        """Words that may name a file that it shows."""
        return [
            word
            for words in self.commands
            if words[0] in _READERS and not _written_by(words)
            for word in words[1:]
        ]

    def written(self) -> list[str]:
        """Words that may name a file that it writes by hand, as opposed to a log or a build."""
        return [word for words in self.commands for word in _written_by(words)]

    def logs(self) -> list[str]:
        """Words that may name a file that a program's output is sent to."""
        return [
            word
            for words in self.commands
            for word in (words[1:] if words[0] == "tee" else _redirected(words))
        ]

    def removed(self) -> list[str]:
        return [word for words in self.commands if words[0] == "rm" for word in words[1:]]


def _written_by(words: list[str]) -> list[str]:
    program, *rest = words
    if program in ("sed", "perl"):
        in_place = any(word.startswith(("-i", "-pi", "-Ei", "-0pi", "--in-place")) for word in rest)
        return rest if in_place else []
    if program in _WRITERS:
        return _redirected(words)
    return rest[-1:] if words[:2] == ["git", "mv"] else []


def _redirected(words: list[str]) -> list[str]:
    return [word for sign, word in pairwise(words) if sign in (">", ">>")]


def _without_documents(line: str) -> str:
    """The lines of a here-document are text, not commands."""
    if "<<" not in line:
        return line
    kept, end = [], None
    for row in line.split("\n"):
        if end is None:
            kept.append(row)
            opening = re.search(r"""(?<!<)<<-? ?['"]?(\w+)""", row)
            end = opening[1] if opening else None
        elif row.strip() == end:
            end = None
    return "\n".join(kept)


_WRITING_WORDS = {
    *("format", "fmt", "fix", "lint:fix", "--fix", "--write", "--in-place", "--autocorrect"),
    *("black", "isort", "autopep8", "yapf", "gofmt", "goimports", "rustfmt", "clang-format"),
    *("shfmt", "patch", "apply", "Set-Content", "Add-Content"),
}
_WRITING_CALLS = (".write(", ".write_text(", ".writelines(", "writeFile", "json.dump(")
# Any other git command may put a file back, which changes it too.
_HARMLESS_VERBS = {"add", "apply", "commit", "diff", "log", "show", "status"}
_PATH = r"(?<![\w./\\@+~-])(?:[A-Za-z]:)?[\w./\\@+~-]{1,300}\.\w{1,12}\b"
# What formatters and `patch` print of each file: "reformatted a.py", or Prettier's "a.js 12ms".
_REPORTED = r"(?m)^(?:(?:reformatted|Fixing|patching file) (\S+)|(\S+) [0-9]+ms)\r?$"


def may_write(script: Script) -> bool:
    words = (word for command in script.commands for word in command)
    writes = not _WRITING_WORDS.isdisjoint(words) or any(c in script.line for c in _WRITING_CALLS)
    return writes and _HARMLESS_VERBS.issuperset(script.git_verbs())


def named(script: Script, output: str) -> list[str]:
    """Words that may name a file that it wrote. One that its output is sent to is a log."""
    reported = ["".join(groups) for groups in re.findall(_REPORTED, output[:_LENGTH])]
    logs = script.logs()
    words = dict.fromkeys([*re.findall(_PATH, script.line), *reported])
    return [word for word in words if word not in logs]


def has_changed(path: str, since: int) -> bool:
    """Whether a file was written after a time in nanoseconds."""
    return os.path.isfile(path) and os.stat(path).st_mtime_ns > since
