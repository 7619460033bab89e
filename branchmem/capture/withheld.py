"""Remembers the secrets that a session has met, so that they are masked wherever they recur.

A secret itself is never written down. Its record is its length and five bytes of salted hashes.
"""

from __future__ import annotations

import os
import re
import time
import zlib

from branchmem.capture import spool
from branchmem.core.redaction import MASK, mask, redact, redact_spans, values
from branchmem.core.settings import private_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_FOLDER = "withheld"
# Seconds after its last new secret for which a session's records are kept.
_KEPT = 30 * 24 * 60 * 60
# The length of a secret in characters, and how many one event can add.
_SHORTEST, _LONGEST = 4, 2000
_AT_ONCE = 500

_NAME = r"""(?m)^[\W0-9]{0,20}(?:export )?[A-Za-z_][\w.-]{0,99}['"]? ?[:=](?![=\n]|$)"""
_SETTING = _NAME + r""" *['"]?([^\s'"]{6,200}?)['"]?,?\r?$"""
_WORD = r"""(?a)[^\s'"`=,;:|\x80-\U0010ffff]{6,}"""
# Passwords that are left as they came, and that name other things too.
_DEFAULTS = r"(?i)postgres(?:ql)?|mysql|redis|root|admin|guest|user|test|example|default|secret"


class Withheld:
    """The secrets of one session."""

    def __init__(self, session: str) -> None:
        self._salt = spool.key(session)
        self._path = spool.path_of(self._salt, _FOLDER)
        # For the hash of a secret's start, the length and hash of each secret that starts so.
        self._records: dict[int, set[tuple[int, str]]] = {}
        try:
            with open(self._path, encoding="ascii", errors="replace") as file:
                for start, length, digest in re.findall(r"([0-9]+) ([0-9]+) (\w+)\n", file.read()):
                    self._records.setdefault(int(start), set()).add((int(length), digest))
        except (FileNotFoundError, NotADirectoryError):
            pass

    def redact(self, text: str) -> str:
        """`text` with its secrets masked, and the session's earlier ones. Remembers new ones."""
        text = self.note(text)
        return mask(text, self._repeats(text)) if self._records else text

    def note(self, text: str) -> str:
        """`text` with only its own secrets masked, which are remembered."""
        removed: list[str] = []
        text = redact(text, removed)
        self._remember(secret for each in removed for secret in _secrets_in_mask(each, text))
        return text

    def redact_spans(self, text: str) -> str:
        """`text` without its private spans and keys, which are remembered."""
        removed: list[str] = []
        text = redact_spans(text, removed)
        self._remember(secret for each in removed for secret in _secrets_in_mask(each, text))
        return text

    def learn(self, text: str, *, is_secret: bool = False) -> None:
        """Remember what looks secret in a withheld text. If it `is_secret`, any lone word is."""
        masked, lone = self.redact(text).replace(MASK, " "), text.strip().strip("'\"")
        if len(lone.split()) == 1 and not re.match(_NAME, lone):
            self._remember(filter(_could_be_password if is_secret else values.looks_secret, [lone]))
        settings = (value for value in re.findall(_SETTING, masked) if not value.isalpha())
        self._remember(v for v in settings if values.looks_secret(v) and not values.is_code(v))
        # The text may as well be source code that speaks of secrets, whose names must stay.
        self._remember(filter(values.is_unlike_code, re.findall(_WORD, re.sub(_NAME, "", masked))))

    def _remember(self, secrets: Iterable[str]) -> None:
        lines: list[str] = []
        for secret in secrets:
            if _SHORTEST <= len(secret) <= _LONGEST and len(lines) < _AT_ONCE:
                start, record = _hash_of_start(secret), (len(secret), self._digest(secret))
                if record not in self._records.setdefault(start, set()):
                    self._records[start].add(record)
                    lines.append(f"{start} {record[0]} {record[1]}\n")
        if lines:
            if not os.path.exists(self._path):
                _remove_old_records()
            # Appended in one write, since a session's hooks may run at the same time.
            file = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            os.write(file, "".join(lines).encode())
            os.close(file)

    def _repeats(self, text: str) -> Iterator[tuple[int, int]]:
        for word in re.finditer(r"(?:(?<![A-Za-z0-9])|(?<=\\n))\S", text):
            start = word.start()
            for length, digest in self._records.get(_hash_of_start(text, start), ()):
                end = start + length
                goes_on = text[end : end + 1].isalnum() and text[end].isascii()
                if not goes_on and self._digest(text[start:end]) == digest:
                    yield start, end

    def _digest(self, secret: str) -> str:
        import hashlib

        return hashlib.sha256(f"{self._salt}{secret}".encode(errors="replace")).hexdigest()[:8]


def _hash_of_start(text: str, start: int = 0) -> int:
    return zlib.crc32(text[start : start + _SHORTEST].encode(errors="replace")) & 255


def _secrets_in_mask(removed: str, rest: str) -> list[str]:
    """The texts to remember for something that was masked. `rest` is the text around it."""
    if removed.startswith("-----"):
        return re.findall("[A-Za-z0-9+/]{16,}", removed)
    if not removed.startswith("<"):
        # A word that also stands unmasked in the same text is an ordinary one.
        is_ordinary = removed.isalpha() and removed in rest
        return [removed] if _could_be_password(removed) and not is_ordinary else []
    inside = re.sub("(?i)</?private[^<>]*>", "\n", removed)
    # Of a private sentence, the names and numbers are what an answer would repeat.
    names = re.findall(r"\w*[0-9@_](?:[\w@.,-]*\w)?|(?<=\w )[A-Z]\w+", inside[:_LONGEST])
    words = filter(values.looks_secret, re.findall(_WORD, inside))
    return [*map(str.strip, inside.split("\n")), *names, *words]


def _could_be_password(word: str) -> bool:
    if values.looks_secret(word):
        return True
    is_ordinary = values.is_term(word) or re.fullmatch(_DEFAULTS, word) or word[0] in "/{["
    return (
        len(word) >= 6 and not is_ordinary and not (word.isalpha() and values.could_be_prose(word))
    )


def _remove_old_records() -> None:
    for entry in os.scandir(private_folder(_FOLDER)):
        try:
            if time.time() - entry.stat().st_mtime > _KEPT:
                os.unlink(entry.path)
        except FileNotFoundError:
            pass  # another hook was faster
