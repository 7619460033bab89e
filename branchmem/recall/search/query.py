"""Reads a query as people and agents type it. Every text is a valid one."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from branchmem.core.drafts import storable
from branchmem.core.errors import InputError
from branchmem.core.tokenizer import folded, is_unspaced, split
from branchmem.store.search_patterns import Pattern, Phrase, all_of, any_of
from branchmem.store.search_terms import stem

MAX_QUERY = 100_000  # characters
MAX_WORDS = 48
_MAX_PHRASE = 64
_SHORTEST_PREFIX = 4
_SENTENCE, _REPORT = 3, 5  # words outside quotes: of a sentence, and of one that merely quotes
_LONGEST_ENDING = 3  # characters

_QUOTED_OR_BARE = re.compile(r'["\u201c\u201e]([^"\u201c\u201d\u201e]*)["\u201c\u201d]|([^\s"]+)')
_UNTELLING = """
    a about after all also am an and any are as at be because been before being both but by can
    could did do does doing done during each for from had has have having he her here hers him
    his how i if in into is it its just many may me might more most much my no not of on or other
    our ours she should so some such than that the their them then there these they this those
    to too us very was we were what when where whether which while who whom whose why will with
    would you your didnt doesnt dont isnt
"""
STOP_WORDS = frozenset(_UNTELLING.split())


class Word(NamedTuple):
    """One thing that a query asks for."""

    # Strictest first. A looser form is used only if the project holds none of the stricter.
    forms: tuple[Pattern, ...]
    # Those of an identifier or a path. Alone they find nothing, but they add to a rank.
    parts: tuple[Phrase, ...] = ()
    quoted: bool = False


class Query(NamedTuple):
    words: list[Word]
    # Neighbours in the query, which count for more where they are neighbours in a note too.
    pairs: list[Phrase]

    @property
    def is_sentence(self) -> bool:
        """True if it says more than a look-up does, so that no one word must be found whole."""
        return sum(not word.quoted for word in self.words) >= _SENTENCE


def parse(text: str) -> Query:
    if len(text) > MAX_QUERY:
        raise InputError(f"the query is over the limit of {MAX_QUERY:,} characters; shorten it")
    text = storable(text).replace("\ufffd", " ")
    words: list[Word] = []
    stop_words: list[Word] = []
    for (quoted, bare), *others in dict.fromkeys(_alternatives(text)):
        parts = split(quoted or bare)
        if others:
            texts = ("".join(each) for each in [(quoted, bare), *others][:MAX_WORDS])
            either = any_of(_exactly(split(each), each) for each in texts)
            words.append(Word((either,), quoted=True))
        elif quoted and parts:
            words.append(Word((_exactly(parts, quoted),), quoted=True))
        elif len(parts) == 1 and parts[0] in STOP_WORDS:
            stop_words.append(Word((_phrase(parts),)))
        elif parts:
            words += _words_in(bare, parts)
    chosen = sorted(dict.fromkeys(words or stop_words), key=lambda word: not word.quoted)
    pairs = (pair for pair in pairwise(split(text)) if not STOP_WORDS.intersection(pair))
    return Query(chosen[:MAX_WORDS], [*dict.fromkeys(map(_phrase, pairs))][:MAX_WORDS])


def _alternatives(text: str) -> Iterator[tuple[tuple[str, str], ...]]:
    """Each quoted phrase or bare word by itself, but a phrase with what OR joins to it."""
    groups: list[list[tuple[str, str]]] = []
    is_joined = False
    for quoted, bare in _QUOTED_OR_BARE.findall(text):
        if bare == "OR" and groups and not is_joined:
            is_joined = True
        elif split(quoted or bare):
            if not is_joined:
                groups.append([])
            groups[-1].append((quoted, bare))
            is_joined = False
    for group in groups:
        # Bare words are alternatives as it is.
        yield from [tuple(group)] if any(quoted for quoted, _ in group) else zip(group)


def _words_in(chunk: str, parts: list[str]) -> Iterator[Word]:
    """Where no space marks the words, every two characters in a row may be one."""
    if not any(map(is_unspaced, parts)):
        yield _word(chunk, parts)
        return
    for clause in re.split(r"[\u3000-\u3003\uff01\uff0c\uff1a\uff1b\uff1f,]", chunk):
        for unspaced, group in groupby(split(clause), is_unspaced):
            run = list(group)
            if unspaced:
                yield from (Word((_phrase(run[n : n + 2]),)) for n in range(max(len(run) - 1, 1)))
            else:
                yield _word("".join(run), run)


def _word(chunk: str, parts: list[str]) -> Word:
    exact, begun = _exactly(parts, chunk), _phrase(parts, prefix=True)
    if chunk.endswith("*"):
        return Word((any_of([exact, begun]),))
    long_enough = len(parts[-1]) >= _SHORTEST_PREFIX
    if len(parts) == 1:
        return Word((exact, begun, *_shortened(parts[0])) if long_enough else (exact,))

    each = tuple(dict.fromkeys(_phrase([part]) for part in parts[:_MAX_PHRASE]))
    forms = [exact, *_path_endings(chunk), *([begun] if long_enough else []), all_of(each)]
    telling = [_phrase([part]) for part in parts[:8] if part not in STOP_WORDS]
    return Word(tuple(dict.fromkeys(forms)), tuple(dict.fromkeys(telling)))


def _shortened(word: str) -> Iterator[Phrase]:
    """Ever shorter beginnings of a word, which find its other forms in any language."""
    term = stem(word)
    # English has had its ending taken off already, and its short words begin many others.
    shortest = max(5 if term.isascii() else 3, len(term) - _LONGEST_ENDING, 2 * len(term) // 3)
    for size in range(len(term) - 1, shortest - 1, -1) if term.isalpha() else ():
        yield Phrase((term[:size],), prefix=True)


def _exactly(parts: list[str], text: str) -> Pattern:
    """`GitHub` also finds `github`, and `utf-8` finds `utf8`."""
    whole = "".join(parts)
    if " " in text or not whole.isalnum() or parts[0].isdigit():
        return _phrase(parts)
    return any_of([_phrase(parts), _phrase([folded(whole)])])


def _path_endings(chunk: str) -> Iterator[Phrase]:
    """`/srv/shop/cart.py:12` is in a note as `shop/cart.py`, or as `cart.py`."""
    names = re.split(r"[/\\]", re.sub(r"(?<=\w):\d{1,9}(?::\d{1,9})?\W{0,3}$", "", chunk))
    if "." in names[-1].strip("."):
        for start in range(max(0, len(names) - 3), len(names)):
            if parts := split(" ".join(names[start:])):
                yield _phrase(parts)


def _phrase(words: list[str] | tuple[str, ...], *, prefix: bool = False) -> Phrase:
    return Phrase(tuple(map(stem, words[:_MAX_PHRASE])), prefix)


class Meaning(NamedTuple):
    """A query's words, each in the strictest form that the project holds."""

    # A match has every required pattern or, if there are none, any of the optional ones.
    required: list[Pattern]
    optional: list[Pattern]

    @property
    def pattern(self) -> Pattern:
        return all_of(self.required) if self.required else any_of(self.optional)


def meaning_of(query: Query, occurs: Callable[[Pattern], object]) -> Meaning | None:
    """None if the project holds nothing that the query asks for."""
    quoted = [word.forms[0] for word in query.words if word.quoted]
    insists = quoted and len(query.words) - len(quoted) < _REPORT
    required = quoted if insists and occurs(all_of(quoted)) else []
    # A pasted error message quotes values that no note has, and its other words still count.
    if not required and len(quoted) == len(query.words):
        return None
    forms = (next(filter(occurs, word.forms), None) for word in query.words)
    optional = [form for form in dict.fromkeys(forms) if form and form not in required]
    return Meaning(required, optional) if required or optional else None
