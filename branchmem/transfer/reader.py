"""Reads a stream of JSON values: one a line, indented as jq prints them, or in an array."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from branchmem.core.errors import InputError

MAX_VALUE = 256 * 2**20  # bytes. A claude-mem export is one value.
_CHUNK = 2**18
# Files that were joined have a byte order mark at the start of each.
_GAP = re.compile(r"[\s\ufeff,]*")
_decode = json.JSONDecoder().raw_decode


def read_values(stream: BinaryIO) -> Iterator[tuple[int, Any]]:
    """Each value with the line that it starts on. An outermost array gives its elements."""
    window = _Window(stream)
    array_line = None
    while character := window.next_character():
        if character == ("]" if array_line else "["):
            array_line = None if array_line else window.line
            window.move_to(window.position + 1)
        else:
            yield window.line, window.take_value()
    if array_line:
        raise InputError(f"line {array_line}: this array never ends; the file may be cut short")


class _Window:
    """Some whole lines of the stream, so that its end never splits a string or a number."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._text = ""
        self.position = 0
        self.line = 1

    def move_to(self, position: int) -> None:
        self.line += self._text.count("\n", self.position, position)
        self.position = position

    def next_character(self) -> str:
        """The start of what comes next, or nothing at the end of the stream."""
        while True:
            gap = _GAP.match(self._text, self.position)
            assert gap is not None
            self.move_to(gap.end())
            if self.position < len(self._text) or not self._extend():
                return self._text[self.position : self.position + 1]

    def take_value(self) -> Any:
        while True:
            try:
                value, end = _decode(self._text, self.position)
            except json.JSONDecodeError as error:
                if error.pos < len(self._text) or not self._extend():
                    raise self._malformed(error) from None
            except (RecursionError, ValueError):
                raise InputError(
                    f"line {self.line}: the JSON is nested too deep, or has a number too long; "
                    "correct or remove the line"
                ) from None
            else:
                self.move_to(end)
                return value

    def _extend(self) -> bool:
        """Read on. The window grows by multiples, so that a long value is parsed few times."""
        rest = self._text[self.position :]
        room = MAX_VALUE + 1 - len(rest)
        data = self._stream.read(max(min(3 * len(rest), room), _CHUNK))
        if not data:
            return False
        data += self._stream.readline(max(room - len(data), 0))
        if len(data) >= room:
            raise InputError(
                f"line {self.line}: one JSON value is over the limit of {MAX_VALUE >> 20} MB; "
                "put each observation on a line of its own, or import claude-mem's database"
            )
        try:
            self._text, self.position = rest + data.decode(), 0
        except UnicodeDecodeError as error:
            line = self.line + rest.count("\n") + data.count(b"\n", 0, error.start)
            raise InputError(f"line {line}: this is not UTF-8 text; save it as UTF-8") from None
        return True

    def _malformed(self, error: json.JSONDecodeError) -> InputError:
        line = self.line + self._text.count("\n", self.position, error.pos)
        where = f"column {error.colno}" if line == self.line else f"line {line}"
        return InputError(
            f"line {self.line}: this is not valid JSON ({error.msg.removesuffix(' at')} at "
            f'{where}); write one object a line, such as {{"title": "Totals are whole cents"}}'
        )
