"""Finds the files that a formatter or an inline script has changed.

Git could only say that a file differs, and not who changed it. So three things must agree: the
command is one that writes, it names the file, and the file has changed since the session's last
event. What the person edits meanwhile is then not taken for the agent's work.
"""

from __future__ import annotations

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from branchmem.capture.tools.shell import Script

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
_LENGTH = 20_000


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
