"""Finds the names of code that an observation mentions, and looks for them in a file."""

from __future__ import annotations

import re

from branchmem.core.records import Observation

_MOST_NAMES, _LONGEST_TEXT = 20, 4_000

_LETTER = re.compile(r"\w")
_QUOTED = re.compile(r"`([^`\s/]{3,100})`")
_IDENTIFIER = re.compile(r"[^\W\d]\w{2,}")
# A word that only code would spell so: snake_case, camelCase or a call.
_CODE = re.compile(r"(?<![\w/-])(?=\w*(?:[^\W_]_+[^\W_]|[a-z][A-Z][a-z]|\w\(\)))(\w{3,})\b(?!/)")


def names_in(observation: Observation, *, title_only: bool = False) -> list[str]:
    """The names in an observation, those of its title first."""
    texts = [observation.headline, "" if title_only else (observation.narrative or "")]
    found = (
        name
        for text in (text[:_LONGEST_TEXT] for text in texts)
        for name in (*_IDENTIFIER.findall(" ".join(_QUOTED.findall(text))), *_CODE.findall(text))
    )
    return list(dict.fromkeys(found))[:_MOST_NAMES]


def has_name(text: str, name: str) -> bool:
    """True if `text` has `name` as a whole word."""
    at = text.find(name)
    while at >= 0 and ((at and _LETTER.match(text, at - 1)) or _LETTER.match(text, at + len(name))):
        at = text.find(name, at + 1)
    return at >= 0
