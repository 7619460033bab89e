"""Makes stored text safe and short enough to show, to a person or to an agent.

The patterns are compiled on first use, as most runs of the capture hook need none of them.
"""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

# C0 and C1 controls, but for tab and newline.
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f]"
# Unicode's default-ignorable code points and annotation marks: none has a shape of its own.
_INVISIBLE = (
    "[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff]+"
)
# What a run of them may start with, where it shapes the character before it.
_SHAPING = (
    # Joiners in Persian, the Indic scripts and emoji, and an emoji's style.
    "(?<=[^\x00-\u05ff])[\ufe0e\ufe0f]?[\u200c\u200d]|(?<=[^\x00-\xa8])[\ufe0e\ufe0f]"
    "|(?<=[0-9#*])\ufe0f(?=\u20e3)"
    # The variants of Mongolian letters and of Han characters.
    "|(?<=[\u1820-\u18aa])[\u180b-\u180f]"
    "|(?<=[\u3400-\u9fff\U00020000-\U0003ffff])[\U000e0100-\U000e011f]"
    # The flags of England, Scotland and Wales.
    "|(?<=\U0001f3f4)\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f"
)

# What follows the `<` of `Vec<T>`, `Promise<void>` or `parse::<u32>`. No client names a frame so.
_TYPE = (
    r"(?:[A-Z][A-Z0-9]{0,3}|[A-Z]+[a-z][A-Za-z0-9]*|[a-z]|[iuf]\d+|[iu]size|[a-z0-9]+_t|str|string"
    r"|number|bool|boolean|int|long|char|float|double|void|any|unknown|object|dyn|impl|const"
    r"|typeof|keyof|\w+(?:::|\.)[\w:.]+)(?![\w:.-])"
)
_TAG = (
    rf"(?:(?<![\w:])<|<(?!{_TYPE}))"
    r"(?=\s*/|[|\uff5c!?]\S|[^\W\d][\w:.-]*(?:[\s/>…]|\Z)|\s+[^\W\d][\w:.-]*\s*>)"
)


def printable(text: str) -> str:
    """`text` without invisible characters, and with those that steer a terminal replaced."""
    if not text.isascii() and re.search(_INVISIBLE, text):
        text = re.sub(f"({_SHAPING})(?:{_INVISIBLE})?|{_INVISIBLE}", r"\1", text)
    return text if text.isprintable() else re.sub(_CONTROLS, "\ufffd", text.replace("\r\n", "\n"))


def inert(text: str) -> str:
    """`text` for an agent: printable, and with no tag that could open or close a frame."""
    text = printable(text)
    return re.sub(_TAG, "\u2039", text) if "<" in text else text


def one_line(text: str, width: int | None = None) -> str:
    """`text` as a single printable line of at most `width` characters."""
    line = printable(" ".join(text.split()))
    return line if width is None or len(line) <= width else line[: width - 1].rstrip() + "…"


def counted(number: int, noun: str) -> str:
    """Such as "1 observation" or "1,200 observations"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def without_middle(text: str, reach: int, mark: str) -> str:
    """The first and last `reach` characters of a long text, with `mark` between them.

    The words at the cuts go too, since half of a secret or a name would pass unmasked.
    """
    if len(text) <= 2 * reach:
        return text
    head, tail = text[:reach].rsplit(None, 1)[:-1], text[-reach:].split(None, 1)[1:]
    return "\n".join([*head, mark, *tail])


def folder_replacer(names: Mapping[str, str]) -> Callable[[str], str]:
    """A function that writes each of these folders in a text as its name. "./" is left out."""
    spelled = {
        spelling: name
        for folder, name in names.items()
        if re.search(r"[/\\][^/\\]", folder)  # the root would match every path
        for spelling in (folder, folder.replace("\\", "/"))
    }
    either = "|".join(map(re.escape, sorted(spelled, key=len, reverse=True))) or "(?!)"
    # A colour code may come right before a path.
    start = r"(?:(?<![\w.~-])|(?<=[0-9]m))(?:file:///??)?"
    pattern = re.compile(rf"{start}({either})(?:([/\\])|(?![\w-]|\.\w))")

    def name_of(found: re.Match[str]) -> str:
        name, slash = spelled[found[1]], found[2] or ""
        return "" if name == "." and slash else name + slash

    return lambda text: pattern.sub(name_of, text) if "/" in text or "\\" in text else text
