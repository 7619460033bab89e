"""Adds and removes our MCP server in a client's JSON or TOML settings."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from branchmem.clients.config_files import newline_of, unusable
from branchmem.clients.jsonc import Document
from branchmem.clients.targets import Target

Options = dict[str, object]

_NAME = "branchmem"
_IN_JSON = ("mcpServers", _NAME)
_IN_TOML = "mcp_servers"
# Codex begins a turn without any server that takes over a second to start, as the SDK may.
# Marking ours as required would make it wait too, but stop Codex for good if we went missing.
_GRACE, _MARK = "mcp_optional_startup_grace_ms", "  # added by branchmem"
_OUR_GRACE = re.compile(rf"^{_GRACE} = 5000{_MARK}\r?\n", re.MULTILINE)
# From the line break before a heading of ours to the last value under it.
_OUR_TABLE = re.compile(
    rf"(?:\r?\n|\A)\[{_IN_TOML}\.{_NAME}[].].*\n"
    r"(?:(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[^\s#[].*\n?)*"
)


def add(target: Target, text: str, words: Sequence[str]) -> str:
    """`text` with our server in it. Options that the person gave an earlier entry stay."""
    path = target.server_file
    start: Options = {"command": words[0], "args": [*words[1:]]}
    if path.suffix == ".toml":
        return _with_grace(_add_to_toml(path, text, start, target.server_options))
    document = Document(path, text)
    present = document.get(_IN_JSON, dict) or {}
    for key, value in (start | _missing(target.server_options, present)).items():
        document.set((*_IN_JSON, key), value)
    return document.text


def remove(target: Target, text: str) -> str:
    if target.server_file.suffix == ".toml":
        return _remove_from_toml(target.server_file, _OUR_GRACE.sub("", text))
    document = Document(target.server_file, text)
    if document.get(_IN_JSON) is None:
        return text
    document.remove(_IN_JSON)
    return document.text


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


def _with_grace(text: str) -> str:
    if _GRACE in tomlkit.parse(text):
        return text
    # Editors look for a schema on the first line.
    at = text.find("\n") + 1 if text.startswith("#:schema") else 0
    return f"{text[:at]}{_GRACE} = 5000{_MARK}{newline_of(text)}{text[at:]}"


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
