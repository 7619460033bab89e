"""Edits JSON with comments in place, so that every character outside the edit stays."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from branchmem.clients.config_files import newline_of, unusable

Keys = tuple[str | int, ...]

_STRING_OR_COMMENT = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")|//[^\r\n]*|/\*.*?\*/', re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")|,(?=\s*[]}])')
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    """Where a member of an object, or an item of an array, stands in the text."""

    key: str | int
    start: int
    value: int
    end: int


class Document:
    """The text of a file that holds one object."""

    def __init__(self, path: Path, text: str, *, trailing_commas: bool = False) -> None:
        self.path, self._newline, self._trailing_commas = path, newline_of(text), trailing_commas
        indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
        self._indent = indented[1] if indented else "  "
        if not _blanked(_STRING_OR_COMMENT, text).strip():
            text += f"{self._newline if text.strip() else ''}{{}}{self._newline}"
        self._load(text)

    @property
    def has_comments(self) -> bool:
        return self.text != self._uncommented

    def get(self, keys: Keys, kind: type = object) -> Any:
        """The value at `keys`, or None. It must be a `kind`, and lie within objects."""
        value = self._value
        for depth, key in enumerate(keys):
            if isinstance(key, str):
                self._expect(value, dict, keys[:depth])
                if key not in value:
                    return None
            value = value[key]
        self._expect(value, kind, keys)
        return value

    def set(self, keys: Keys, value: object) -> None:
        """Put `value` at `keys`, making the objects above it if need be."""
        parent, key = self.get(keys[:-1], dict), keys[-1]
        if parent is None:
            self.set(keys[:-1], {key: value})
        elif key not in parent:
            self._add(keys[:-1], f"{json.dumps(key)}: ", value)
        elif parent[key] != value:
            member = self._find(keys)
            self._splice(member.value, member.end, self._dump(value, self._margin(member.start)))

    def append(self, keys: Keys, value: object) -> None:
        if self.get(keys, list) is None:
            self.set(keys, [value])
        else:
            self._add(keys, "", value)

    def remove(self, keys: Keys) -> None:
        """Remove a value, and each container above it that holds nothing else, not a comment."""
        parent, member = self._find(keys[:-1]), self._find(keys)
        before = self.text[parent.value + 1 : member.start]
        if not (before + self.text[member.end : parent.end - 1]).strip(", \t\r\n"):
            if keys[:-1]:
                self.remove(keys[:-1])
            else:
                self._splice(parent.value, parent.end, "{}")
            return
        start = parent.value + 1 + len(before.rstrip())
        following = self._uncommented[member.end : parent.end].lstrip()
        cuts = [(start, member.end)]
        if following.startswith(","):
            comma = parent.end - len(following)
            cuts.insert(0, (comma, comma + 1))
        elif (preceding := self._plain[: member.start].rstrip()).endswith(","):
            cuts.append((len(preceding) - 1, len(preceding)))
        rest_of_line = self.text[member.end :].partition("\n")[0]
        if rest_of_line.strip(", \t\r") and "\n" in self.text[start : member.start]:
            # What follows on this line must not be drawn up into a comment on the line before.
            cuts[cuts.index((start, member.end))] = (member.start, member.end)
        text = self.text
        for first, last in cuts:
            text = text[:first] + text[last:]
        self._load(text)

    def _add(self, keys: Keys, label: str, value: object) -> None:
        parent = self._find(keys)
        members = self._members(parent.value)
        outer = self._margin(parent.start)
        margin = outer + self._indent
        # After any comment that trails the last member, which is that member's own.
        at = len(self.text[: parent.end - 1].rstrip())
        if members and "\n" not in self.text[parent.value : parent.end]:
            new = f" {label}{json.dumps(value, ensure_ascii=False)}"
        else:
            new = f"{self._newline}{margin}{label}{self._dump(value, margin)}"
            if "\n" not in self.text[at : parent.end]:
                new += "" if members else self._newline + outer
        last = members[-1].end if members else at
        if "," in self._uncommented[last:at]:
            self._splice(at, at, f"{new},")
        else:
            self._splice(last, at, f"{',' if members else ''}{self.text[last:at]}{new}")

    def _find(self, keys: Keys) -> _Member:
        start = self._plain.index("{")
        found = _Member("", start, start, len(self._plain.rstrip()))
        for key in keys:
            # Of two members with one name, the last counts.
            found = {member.key: member for member in self._members(found.value)}[key]
        return found

    def _members(self, opening: int) -> list[_Member]:
        members: list[_Member] = []
        start = self._next(opening + 1)
        while self._plain[start] not in "]}":
            key, value = len(members), start
            if self._plain[opening] == "{":
                key, after_key = _DECODER.raw_decode(self._plain, start)
                value = self._next(after_key)
            members.append(_Member(key, start, value, _DECODER.raw_decode(self._plain, value)[1]))
            start = self._next(members[-1].end)
        return members

    def _next(self, position: int) -> int:
        gap = _BETWEEN.match(self._plain, position)
        return gap.end() if gap else position

    def _margin(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip())]

    def _dump(self, value: object, margin: str) -> str:
        text = json.dumps(value, indent=self._indent, ensure_ascii=False)
        return text.replace("\n", self._newline + margin)

    def _splice(self, start: int, end: int, new: str) -> None:
        self._load(self.text[:start] + new + self.text[end:])

    def _load(self, text: str) -> None:
        self.text = text
        self._plain = self._uncommented = _blanked(_STRING_OR_COMMENT, text)
        if self._trailing_commas:
            self._plain = _blanked(_STRING_OR_LAST_COMMA, self._plain)
        try:
            self._value = json.loads(self._plain)
        except json.JSONDecodeError as error:
            cause = f"it is not JSON at line {error.lineno}, column {error.colno} ({error.msg})"
            raise unusable(self.path, cause) from error
        except (ValueError, RecursionError) as error:
            raise unusable(self.path, "it is nested too deep, or has a number too long") from error
        self._expect(self._value, dict, ())

    def _expect(self, value: object, kind: type, keys: Keys) -> None:
        if not isinstance(value, kind):
            name = ".".join(map(str, keys)) or "it"
            raise unusable(self.path, f"{name} is not {'a list' if kind is list else 'an object'}")


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """`text` with spaces for each match that is no string, so that all else keeps its place."""
    return pattern.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)
