"""Reads a shell command line into its commands. It is never run, so this is a careful guess."""

from __future__ import annotations

import os
import re

# A quoted word or part of one, an operator, or a plain run.
_TOKEN = r"""(?:'[^']*'|"(?:[^"\\]|\\.)*"|[^\s;&|<>()'"])+|[0-9]?>&[0-9-]|>>?|<<?|[;&|()\n]"""
_WRAPPERS = {
    *("sudo", "time", "command", "exec"),
    *("uv", "uvx", "pipx", "run", "python", "python3", "-m"),
}
_READERS = {"cat", "head", "tail", "nl", "less", "bat", "sed", "Get-Content"}
_LENGTH = 20_000


class Script:
    """The simple commands in a command line, each as its words."""

    def __init__(self, line: str) -> None:
        self.commands: list[list[str]] = [[]]
        for token in re.findall(_TOKEN, _without_documents(line[:_LENGTH])):
            if token in ";&|()\n":
                self.commands.append([])
            elif self.commands[-1] or "=" not in token or token.startswith("-"):
                self.commands[-1].append(token.replace('"', "").replace("'", ""))
        self.commands = [words for words in self.commands if words]

    def git_verbs(self) -> list[str]:
        verbs = []
        for program, *words in self.commands:
            while words[:1] in (["-C"], ["-c"]):
                del words[:2]
            if program == "git":
                verbs += [word for word in words if not word.startswith("-")][:1]
        return verbs


def program_of(words: list[str]) -> str:
    """The name of the program that a simple command runs, past any wrapper."""
    name = next((word for word in words if word not in _WRAPPERS), "")
    return os.path.basename(name).removesuffix(".exe")


def shows_files(words: list[str]) -> bool:
    """True if a simple command prints the files that it names."""
    edits = any(word.startswith(("-i", "-Ei", "--in-place", ">")) for word in words)
    return words[0] in _READERS and not edits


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
