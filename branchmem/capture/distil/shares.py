"""Shares out a turn's sentences among its pieces, so that each stays on its own branch."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from branchmem.core.prose import split
from branchmem.core.words import words_of

if TYPE_CHECKING:
    from branchmem.capture.distil.pieces import Piece

# Words of branch names, paths and commit subjects that any sentence might use.
_COMMON = words_of(
    "a add an and as at by feat feature fix for from in is it md new of on py js ts src test "
    "the to txt update use with"
)


def names_of(pieces: Sequence[Piece]) -> list[set[str]]:
    """For each piece, the words of its branch, files and commits that no other piece has."""
    words = [words_of(" ".join(_labels(piece))) - _COMMON for piece in pieces]
    uses = Counter(word for own in words for word in own)
    return [{word for word in own if uses[word] == 1} for own in words]


def share_out(text: str, names: Sequence[set[str]], fallback: Sequence[int]) -> list[str]:
    """For each piece, the sentences of a text that use its `names` and no other's.

    A sentence that names none goes where the one before it went, or at first to those in
    `fallback`. One that names several goes to none.
    """
    shares = [""] * len(names)
    listeners = list(fallback)
    for line in text.split("\n"):
        for sentence in split(line):
            named = _named(sentence, names)
            clauses = re.split(r"(?<=;) |, (?:and |then )+", sentence) if named[1:] else [sentence]
            for clause in clauses:
                if named := _named(clause, names):
                    listeners = named if len(named) == 1 else []
                for listener in listeners:
                    shares[listener] += f"{clause} "
        shares = [f"{share.rstrip()}\n" for share in shares]
    return [share.strip() for share in shares]


def _named(text: str, names: Sequence[set[str]]) -> list[int]:
    words = words_of(text)
    return [at for at, own in enumerate(names) if own & words]


def _labels(piece: Piece) -> list[str]:
    return [
        piece.events[-1]["branch"] or "",
        *(os.path.basename(path) for path in piece.modified),
        *(commit.subject for commit in piece.commits),
    ]
