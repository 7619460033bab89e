"""Masks secrets and private spans, before any text is written down.

This is on the capture hook's path, so a pattern is compiled only once a text holds one of its
keywords. Every pattern is linear: where a match can still fail, the run before it is bounded, or
can begin in one place only.
"""

from __future__ import annotations

import re

from branchmem.core.redaction import names, patterns, tokens

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

MASK = "[redacted]"
PRIVATE = "[private]"

_KEY_LINE = r"-----{} [A-Z0-9 ]{{0,30}}PRIVATE KEY(?: BLOCK)?-----"
# What parts a key's lines: a newline, which may be spelt out, with any quotes or line numbers.
_BREAK = r"(?:\\{1,2}[nr]|[^A-Za-z]){1,30}?"
_PRIVATE_KEY = (
    rf"{_KEY_LINE.format('BEGIN')}(?:{_BREAK}[\w-]{{1,20}}: [^\n\\]{{1,100}}){{0,4}}"
    rf"(?:(?:{_BREAK}[A-Za-z0-9+/=]{{16,}})+|(?={_BREAK}[\w+/=.]{{1,99}}{_BREAK}-----END))"
    rf"(?:[\s\S]{{0,200}}?{_KEY_LINE.format('END')}|{_BREAK}[A-Za-z0-9+/]{{1,15}}=+)?"
)
# A placeholder such as `<private key>` is no tag.
_PRIVATE_TAG = r"(?ai)<(/?)private(?:\s{1,9}[\w-]{1,40}=[^<>]{1,200}|\s{0,9})>"
# A type's argument, as in `PKey<Private>`, or the tag spoken of in backticks.
_LIKE_A_TAG = r"(?a)(?<=[\w:])<Private>|(?<=`)</?(?i:private)>`"


def redact(text: str, removed: list[str] | None = None) -> str:
    """`text` with its `<private>` spans and secrets masked. Each is appended to `removed`."""
    text = redact_spans(text, removed)
    text = mask(text, tokens.secrets_in(text), removed)
    lowered = text.lower()
    for pattern in patterns.patterns_for(lowered):
        text = mask(text, patterns.secrets_in(text, pattern), removed)
    if any(map(lowered.__contains__, names.KEYWORDS)):
        from branchmem.core.redaction import assignments

        text = mask(text, assignments.secrets_in(text), removed)
    return text


def redact_spans(text: str, removed: list[str] | None = None) -> str:
    """`text` without the secrets that span lines, so that it can be cut between any two."""
    if "<" in text and "<private" in text.lower():
        text = mask(text, _private_spans(text), removed, PRIVATE)
    if "PRIVATE KEY" in text:
        text = mask(text, map(re.Match.span, re.finditer(_PRIVATE_KEY, text)), removed)
    return text


def mask(
    text: str, spans: Iterable[tuple[int, int]], removed: list[str] | None = None, mark: str = MASK
) -> str:
    """`text` with `mark` in place of each span, or of each run of overlapping spans."""
    kept, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            kept.append(text[position:start])
        position = max(position, end)
        if removed is not None:
            removed.append(text[start:end])
    return mark.join([*kept, text[position:]])


def _private_spans(text: str) -> Iterator[tuple[int, int]]:
    """The outermost `<private>` spans, with their tags. An unclosed one runs to the end."""
    tags = list(re.finditer(_PRIVATE_TAG, text))
    depth = start = 0
    for tag, following in zip(tags, [*tags[1:], *tags[-1:]], strict=True):
        if not tag[1]:
            # Within a span, only a closing tag that is spelt the same can be a doubtful tag's own.
            own = following[0][2:] == tag[0][1:] if depth else following[1]
            if _is_doubtful(tag) and (not own or _is_doubtful(following)):
                continue
            start = start if depth else tag.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield start, tag.end()
    if depth:
        yield start, len(text)


def _is_doubtful(tag: re.Match[str]) -> bool:
    return bool(re.compile(_LIKE_A_TAG).match(tag.string, tag.start()))
