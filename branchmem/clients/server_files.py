"""Adds our MCP server to a client's JSON or TOML settings, and removes it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from branchmem.clients.config_files import newline_of, unusable
from branchmem.clients.jsonc import Document

Options = dict[str, object]

_NAME = "branchmem"
_IN_TOML = "mcp_servers"
_COMMENT = "  # added by branchmem"
# From the line break before a heading of ours to the last value under it.
_OUR_TABLE = re.compile(
    rf"(?:\r?\n|\A)\[{_IN_TOML}\.{_NAME}[].].*\n"
    r"(?:(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[^\s#[].*\n?)*"
)


@dataclass(frozen=True)
class JsonServer:
    """A JSON file that lists MCP servers by name."""

    path: str
    options: Options
    key: str = "mcpServers"
    # Whether `command` holds the arguments too.
    command_is_list: bool = False
    takes_trailing_commas: bool = False

    def add(self, text: str, words: Sequence[str]) -> str:
        """`text` with our server in it. Options that the person gave an earlier entry stay."""
        document = Document(Path(self.path), text, trailing_commas=self.takes_trailing_commas)
        present = document.get((self.key, _NAME), dict) or {}
        start: Options = {"command": [*words]} if self.command_is_list else _start(words)
        for key, value in (start | _missing(self.options, present)).items():
            document.set((self.key, _NAME, key), value)
        return document.text

    def remove(self, text: str) -> str:
        document = Document(Path(self.path), text, trailing_commas=self.takes_trailing_commas)
        if document.get((self.key, _NAME)) is None:
            return text
        document.remove((self.key, _NAME))
        return document.text


@dataclass(frozen=True)
class TomlServer:
    """A TOML file with a table for each MCP server."""

    path: str
    options: Options
    # A setting outside any table that the server needs. The person's own value stays.
    top_setting: tuple[str, int]

    def add(self, text: str, words: Sequence[str]) -> str:
        text = _add_to_toml(Path(self.path), text, _start(words), self.options)
        if self.top_setting[0] in tomlkit.parse(text):
            return text
        # Editors look for a schema on the first line.
        at = text.find("\n") + 1 if text.startswith("#:schema") else 0
        return f"{text[:at]}{self._top_line}{newline_of(text)}{text[at:]}"

    def remove(self, text: str) -> str:
        text = re.sub(rf"(?m)^{re.escape(self._top_line)}\r?\n", "", text)
        return _remove_from_toml(Path(self.path), text)

    @property
    def _top_line(self) -> str:
        return f"{self.top_setting[0]} = {self.top_setting[1]}{_COMMENT}"


Server = JsonServer | TomlServer


def _start(words: Sequence[str]) -> Options:
    return {"command": words[0], "args": [*words[1:]]}


def _missing(options: Options, present: Options) -> Options:
    return {key: value for key, value in options.items() if key not in present}


def _add_to_toml(path: Path, text: str, start: Options, options: Options) -> str:
    def update(text: str) -> str:
        document = tomlkit.parse(text)
        entry = document[_IN_TOML].setdefault(_NAME, {})
        for key, value in (start | _missing(options, entry)).items():
            if entry.get(key) != value:
                entry[key] = value
        return document.as_string()

    servers = _parse_toml(path, text).get(_IN_TOML, {})
    if _NAME in servers or isinstance(servers, InlineTable):
        return _in_our_table(text, update, update(text), count=1)
    # At the very end, it comes between no comment and the table that the comment is about.
    table = tomlkit.dumps({_IN_TOML: {_NAME: start | options}})
    return text + (f"\n{table}" if text else table).replace("\n", newline_of(text))


def _remove_from_toml(path: Path, text: str) -> str:
    document = _parse_toml(path, text)
    if _NAME not in document.get(_IN_TOML, {}):
        return text
    del document[_IN_TOML][_NAME]
    return _in_our_table(text, lambda _table: "", document.as_string())


def _in_our_table(text: str, edit: Callable[[str], str], whole: str, count: int = 0) -> str:
    """`text` with only our table edited, if that gives the same settings as `whole`.

    tomlkit takes the comments after a table for part of it, though they are about what follows.
    """
    with suppress(TOMLKitError):
        edited = _OUR_TABLE.sub(lambda table: edit(table[0]), text, count)
        if _settings(edited) == _settings(whole):
            return edited
    return whole


def _settings(text: str) -> Options:
    return {_IN_TOML: {}} | tomlkit.parse(text).unwrap()


def _parse_toml(path: Path, text: str) -> tomlkit.TOMLDocument:
    try:
        document = tomlkit.parse(text)
    except TOMLKitError as error:
        raise unusable(path, f"it is not TOML ({error})") from error
    servers = document.get(_IN_TOML, {})
    if not isinstance(servers, dict) or not isinstance(servers.get(_NAME, {}), dict):
        raise unusable(path, f"{_IN_TOML}.{_NAME} is not a table")
    return document
