"""Adds our hooks to a client's settings, finds them there, and removes them."""

from __future__ import annotations

import json
import re
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from branchmem.clients.config_files import has_byte_order_mark
from branchmem.clients.jsonc import Document, Keys

LAUNCH = "from branchmem.cli.launch import main; main()"
# As we write it, or as a person would by hand. Beside each other they would capture twice.
_OURS = re.compile(
    rf"(.*{re.escape(LAUNCH)}.*|[^;&|]*\bbranchmem(\.exe)?['\"]?) hook \w+( \|\| exit [01])?"
)
_COMMAND = re.compile(r'const COMMAND = \[("(?:[^"\\]|\\.)*").*')


@dataclass(frozen=True)
class JsonHooks:
    """A JSON file that lists shell commands under `hooks`, by event."""

    path: str
    # The events, each with the options of a new hook.
    events: Mapping[str, Mapping[str, object]]
    _: KW_ONLY
    # Whether hooks stand in groups, each with a matcher. Else the file has a `version`.
    grouped: bool = True
    # Whether the file is there for our hooks alone, and goes with them.
    is_ours: bool = False
    powershell: bool = sys.platform == "win32"
    # Follows the command in a POSIX shell.
    ending: str = ""
    # The keys and the value of a setting that keeps every hook from running.
    off_switch: tuple[Keys, bool] | None = None
    # Whether the client still loads the file with these in it.
    takes_comments: bool = False
    takes_byte_order_mark: bool = True

    def add(self, text: str, words: Sequence[str]) -> str:
        """`text` with one hook of ours on each event. One that is there keeps its options."""
        document = Document(Path(self.path), text)
        command = for_powershell(words) if self.powershell else shlex.join(words) + self.ending
        if not self.grouped and document.get(("version",)) is None:
            document.set(("version",), 1)
        for event, options in self.events.items():
            document.get(("hooks", event), list)
            present = [keys for keys in _ours(document) if keys[1] == event]
            for keys in reversed(present[1:]):
                _remove(document, keys)
            if present:
                document.set((*present[0], "command"), command)
            elif self.grouped:
                hook = {"type": "command", "command": command, **options}
                group = {"matcher": hook.pop("matcher")} if "matcher" in hook else {}
                document.append(("hooks", event), group | {"hooks": [hook]})
            else:
                document.append(("hooks", event), {"command": command, **options})
        return document.text

    def remove(self, text: str) -> str:
        document = Document(Path(self.path), text)
        found = _ours(document)
        for keys in reversed(found):
            _remove(document, keys)
        if found and self.is_ours and not document.get(("hooks",)):
            return ""
        return document.text if found else text

    def programs(self, text: str) -> list[str]:
        """The program that each hook of ours runs."""
        document = Document(Path(self.path), text)
        return [_program(document.get((*keys, "command"))) for keys in _ours(document)]

    def obstacles(self, text: str) -> Iterator[str]:
        """What in the file keeps the client from running its hooks."""
        document = Document(Path(self.path), text)
        if self.off_switch and document.get(self.off_switch[0]) is self.off_switch[1]:
            yield ".".join(map(str, self.off_switch[0]))
        if document.has_comments and not self.takes_comments:
            yield "the comments"
        if has_byte_order_mark(document.path) and not self.takes_byte_order_mark:
            yield "the byte order mark"


@dataclass(frozen=True)
class Plugin:
    """A JavaScript file of our own: `source`, with the hook's words as its COMMAND."""

    path: str
    source: str

    def add(self, text: str, words: Sequence[str]) -> str:
        source = Path(self.source).read_text("utf-8")
        return _COMMAND.sub(lambda _: f"const COMMAND = {json.dumps(words)};", source)

    def remove(self, text: str) -> str:
        return ""

    def programs(self, text: str) -> list[str]:
        with suppress(ValueError):
            if found := _COMMAND.search(text):
                return [json.loads(found[1])]
        return ["branchmem"] if text else []

    def obstacles(self, text: str) -> Iterator[str]:
        yield from ()


Hooks = JsonHooks | Plugin


def for_powershell(words: Sequence[str]) -> str:
    """A command line. Without the call operator, PowerShell would print a quoted path."""
    quoted = (re.sub("(['\u2018-\u201b])", r"\1\1", word) for word in words)
    return " ".join(["&", *(word if word.isalpha() else f"'{word}'" for word in quoted)])


def _program(command: str) -> str:
    """The first word of a command line that names a program."""
    if called := re.match("& '((?:[^']|'')*)'", command):
        return called[1].replace("''", "'")
    try:
        return next(word for word in shlex.split(command) if not re.match(r"\w+=", word))
    except ValueError:
        return command


def _ours(document: Document) -> list[Keys]:
    """The keys of each hook of ours, whether it stands alone under its event or in a group."""
    found: list[tuple[Keys, dict[str, object]]] = []
    for event, entries in (document.get(("hooks",), dict) or {}).items():
        for number, entry in _objects_in(entries):
            found.append((("hooks", event, number), entry))
            for index, hook in _objects_in(entry.get("hooks")):
                found.append((("hooks", event, number, "hooks", index), hook))
    return [keys for keys, hook in found if _OURS.fullmatch(str(hook.get("command")).strip())]


def _remove(document: Document, keys: Keys) -> None:
    """A group goes with its last hook, as a matcher alone is not valid."""
    alone = len(keys) > 3 and len(document.get(keys[:-1])) == 1
    document.remove(keys[:-2] if alone else keys)


def _objects_in(items: object) -> list[tuple[int, dict[str, object]]]:
    numbered = enumerate(items if isinstance(items, list) else ())
    return [(number, item) for number, item in numbered if isinstance(item, dict)]
