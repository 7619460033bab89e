"""Splits text into the words that search compares, the same for notes and for queries."""

from __future__ import annotations

import re
import unicodedata

MAX_WORD = 64  # characters; the rest of a longer word is ignored

# Scripts that put no space between words: Thai, Lao, Burmese, Khmer, kana, Han and Hangul.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\uf900-\ufaff\U00020000-\U000323af"
)
# Accents, soft hyphens, joiners, and what only restyles an emoji.
_IGNORED = "[\u0300-\u036f\u00ad\u200c\u200d\ufe00-\ufe0f\U0001f3fb-\U0001f3ff]"
_PLAIN = str.maketrans(
    "\u00f8\u00d8\u0142\u0141\u0111\u0110\u0131\u2019",
    "oOlLdDi'",
)
_APOSTROPHE = re.compile(r"(?<=\w)'(?:[sS]\b|(?=(?i:t|ll|re|ve|d|m)\b))")
_RUN = re.compile(r"\b[cC]\+\+|\b[cCfF]#(?!\w)|[0-9A-Za-z\x80-\U0010ffff]+")
_HUMP = re.compile(
    r"(?<=[a-z])(?=[A-Z])|(?<=[0-9])(?=[A-Z][a-z])|(?<=[A-Z]{2})(?=[A-Z](?:[a-rt-z]|s[a-z]))"
)
_NUMBERED = re.compile(r"([A-Za-z]{2,}|[vV])([0-9]+)")


def split(text: str) -> list[str]:
    """The words of `text`, in lower case and without accents."""
    return [word for run in runs_of(text) for word in words_of(run)]


def runs_of(text: str) -> list[str]:
    """What stands between spaces and punctuation, without accents.

    An emoji is a run by itself, and so is each character of a script written without spaces.
    """
    if not text.isascii():
        text = _simplified(text)
    elif text.isalnum():
        return [text]
    if "'" in text:
        text = _APOSTROPHE.sub("", text)
    return _RUN.findall(text)


def words_of(run: str) -> list[str]:
    """`parseUtf8` holds parse, utf and 8."""
    if run.isdigit() or (run.isalpha() and run[1:].islower()):
        return [folded(run)]
    words: list[str] = []
    for hump in _HUMP.split(run):
        numbered = _NUMBERED.fullmatch(hump)
        words += numbered.groups() if numbered else [hump]
    return list(map(folded, words))


def folded(word: str) -> str:
    return word.casefold()[:MAX_WORD]


def is_unspaced(word: str) -> bool:
    """Whether `word` is one character of a script that does not mark where its words end."""
    return not word.isascii() and bool(re.match(f"[{_UNSPACED}]", word))


def _simplified(text: str) -> str:
    """`text` in which every character beyond ASCII is part of a word."""
    bare = re.sub(_IGNORED, "", unicodedata.normalize("NFKD", text.replace("\u2122", " ")))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN).translate(_spacing)


class _Spacing(dict[int, str]):
    """A table for `str.translate` that blanks punctuation, and sets one-character words apart."""

    def __missing__(self, code: int) -> str:
        character = spaced = chr(code)
        if not character.isascii():
            category = unicodedata.category(character)
            # An emoji that is newer than this Python has no category yet.
            if category == "So" or 0x1F300 <= code <= 0x1FAFF:
                spaced = f" {character} "
            elif category[0] not in "LMN":
                spaced = " "
            elif is_unspaced(character):
                spaced = f" {character} "
        self[code] = spaced
        return spaced


_spacing = _Spacing()
