"""Reads what the person and the agent wrote, in Markdown, as plain sentences."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_SENTENCE_END = re.compile(
    r"(?:(?<=[.!?])|(?<=[.!?][\")])(?! +[a-z]))"
    r"(?<!\b[ei]\.[ge]\.)(?<!\bvs\.)(?<!\betc\.)(?<!\.\.\.)"
    r"(?<!^\d\.) +|(?<=[。\uff01\uff1f])"
)
CODE = re.compile(r"`[^`]*`")
_HEADING = re.compile(r"#{1,6} .*|\*\*[^*]+[^*.]\*\*:?")
_ITEM = re.compile(r"(?:[-*+•]|\d{1,2}[.)]) +(?:\[[ x]\] )?")
_LINK = re.compile(r"!?\[([^][]{0,300})\]\([^()\s]{0,1000}\)")
# Bold and italic marks, and emoji and rules. Arrows are words of a kind, and stay.
_ORNAMENT = re.compile(
    r"\*\*|(?<![\w*`/.])[*_](?=\w[^*_`]{0,80}[*_](?![\w*]))([^*_`]+)[*_]"
    "|[\u2500-\u27bf\u2b50\ufe0f\U0001f300-\U0001faff]"
)
# A line that was wrapped in the middle of a sentence.
_WRAPPED = re.compile(r"(?<=[^\n]{60}[\w,`])\n *(?=[a-z`(])")


class Sentence(NamedTuple):
    """A sentence, heading or table row without its marks."""

    text: str
    # The heading or the line with a colon that it stands under.
    under: str
    is_heading: bool
    # Whether it is the first of its line.
    opens: bool
    # Whether several words of it are in bold.
    is_stressed: bool
    # The block of code that follows it.
    code: str
    is_item: bool
    is_row: bool
    # Whether its line is a quotation.
    is_quoted: bool


def each_sentence(markdown: str) -> Iterator[Sentence]:
    """The sentences of a message, read no further than they are asked for. Code has none."""
    # Each waits for the next, since a block of code may come between them.
    last, under = None, ""
    for number, block in enumerate(markdown.split("```")):
        if number % 2:
            if last and not last.code:
                last = last._replace(code=block.partition("\n")[2].strip())
            continue
        for line, is_item, is_row, is_quoted in _lines(block):
            if not (text := _plain(line)):
                continue
            is_whole = bool(_HEADING.fullmatch(line))
            is_heading = is_whole and not is_item
            bold = [_plain(words) for words in line.split("**")[1::2] if words.count(" ") > 2]
            for at, each in enumerate([text] if is_whole else split(text)):
                if last:
                    yield last
                is_stressed = any(words in each for words in bold)
                last = Sentence(
                    each, under, is_heading, not at, is_stressed, "", is_item, is_row, is_quoted
                )
            if last and not is_item and (is_heading or text.endswith(":")):
                under = last.text
    if last:
        yield last


def split(line: str) -> list[str]:
    """The sentences of one line. A stop within backticks ends none."""
    blanked = CODE.sub(lambda code: "x" * len(code[0]), line)
    ends = [end.end() for end in _SENTENCE_END.finditer(blanked)]
    pieces = (line[start:end].strip() for start, end in zip([0, *ends], [*ends, None], strict=True))
    return list(filter(None, pieces))


def _lines(block: str) -> Iterator[tuple[str, bool, bool, bool]]:
    """Each line without its bullet, and whether it is an item, a table's row or quoted."""
    lines = [line.strip() for line in _WRAPPED.sub(" ", block).split("\n")]
    for marked, following in zip(lines, [*lines[1:], ""], strict=True):
        line, is_quoted = marked.lstrip("> "), marked.startswith(">")
        if line.startswith("|"):
            if not re.match(r"[> ]*\|[ :]*--", following):
                cells = (cell.strip() for cell in line.split("|"))
                row = ": ".join(cell for cell in cells if re.search(r"[^\W\d]", cell))
                yield row, True, True, is_quoted
        elif bullet := _ITEM.match(line):
            yield line[bullet.end() :], True, False, is_quoted
        elif not re.match(r"::[\w-]+\{", line):  # a directive to the client's own window
            yield line, False, False, is_quoted


def _plain(line: str) -> str:
    text = _ORNAMENT.sub(r"\1", _LINK.sub(r"\1", re.sub("^#{1,6} ", "", line)))
    text = re.sub(r"^\d{1,2}[.)] ", "", " ".join(text.split()))
    # A rule may have a word set into it, which is no sentence.
    return text if re.search(r"\w", text) and "\u2500" * 9 not in line else ""
