"""Masks secrets and drops private spans, before any text is written down.

This is on the capture hook's path, so a pattern is compiled only once a text holds one of its
keywords. Every pattern is linear: where a match can still fail, the run before it is bounded, or
can begin in one place only.
"""

from __future__ import annotations

import re

from branchmem.core.redaction import assignments, names, patterns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

MASK = "[redacted]"

_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?=[\s\S]{0,200}?[\w+/]{16}|[\w\s+/=.\\]{1,200}-----END)"
    r"[\s\S]*?(?:-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----|\Z)"
)
# A placeholder such as `<private key>` is no tag.
_PRIVATE_TAG = r"(?ai)<(/?)private(?:\s{1,9}[\w-]{1,40}=[^<>]{1,200}|\s{0,9})>"


def redact(text: str) -> str:
    """`text` without its `<private>` spans, and with its secrets masked."""
    text = redact_spans(text)
    lowered = text.lower()
    for pattern in patterns.patterns_for(lowered):
        text = _mask(text, patterns.secrets_in(text, pattern))
    for keyword in names.KEYWORDS:
        if keyword in lowered:
            return _mask(text, assignments.secrets_in(text))
    return text


def redact_spans(text: str) -> str:
    """The part of `redact` that has no bounds. After it, a text can be cut between two lines."""
    if "<" in text and "<private" in text.lower():
        text = _drop_private(text)
    if "PRIVATE KEY" in text:
        text = re.sub(_PRIVATE_KEY, MASK, text)
    return text


def _drop_private(text: str) -> str:
    kept, depth, position = [], 0, 0
    for tag in re.finditer(_PRIVATE_TAG, text):
        if not tag[1]:
            if not depth:
                kept.append(text[position : tag.start()])
            depth += 1
        elif depth:
            depth -= 1
            position = tag.end()
    if not depth:
        kept.append(text[position:])
    # The pieces may meet to spell a new tag, which counts as unclosed.
    return re.split(_PRIVATE_TAG.replace("(/?)", ""), "".join(kept), maxsplit=1)[0]


def _mask(text: str, spans: Iterable[tuple[int, int]]) -> str:
    kept, position = [], 0
    for start, end in spans:
        kept.append(text[position:start])
        position = end
    return MASK.join([*kept, text[position:]])
