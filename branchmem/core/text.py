"""Makes stored text safe and short enough to show."""

from __future__ import annotations

import re

# C0 and C1 controls but for tab and newline, and the marks that reorder a line.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """`text` with every character that could steer a terminal replaced."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, width: int | None = None) -> str:
    """`text` as a single printable line of at most `width` characters."""
    line = printable(" ".join(text.split()))
    return line if width is None or len(line) <= width else line[: width - 1].rstrip() + "…"


def counted(number: int, noun: str) -> str:
    """Such as "1 observation" or "1,200 observations"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
