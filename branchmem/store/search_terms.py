"""Turns text into index terms: its words, each reduced to a stem.

Both databases index exactly these, so both find the same rows. A change to what this module or
the tokenizer yields needs a revision that indexes every observation again.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import Row
from Stemmer import Stemmer  # type: ignore[import-not-found]

from branchmem.core.records import Draft, Observation
from branchmem.core.tokenizer import folded, runs_of, words_of

Note = Draft | Observation | Row[Any]

_GAP = "|"  # a term between two fields, so that no phrase spans them
_NEXT_FIELD = "\0"  # which no stored text holds

# A tsvector holds a megabyte of distinct terms.
_MAX_DISTINCT_BYTES = 900_000
_REMEMBERED_BYTES = 16_000_000

# Forms that no suffix rule reaches. Those with a second meaning, such as "bit", are left out.
_FORMS = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chose chosen, come came, draw drew drawn,
    drive drove driven, eat ate eaten, fall fell fallen, feel felt, find found, fly flew flown,
    forget forgot forgotten, freeze froze frozen, get got gotten, give gave given,
    go goes went gone, grow grew grown, hang hung, hear heard, hide hid hidden, hold held,
    index indices, keep kept, know knew known, lose lost, make made, mean meant, meet met,
    override overrode overridden, overwrite overwrote overwritten, pay paid, person people,
    rebuild rebuilt, rewrite rewrote rewritten, run ran, say said, see saw seen, sell sold,
    send sent, show shown, sleep slept, speak spoke spoken, spend spent, stick stuck,
    take took taken, teach taught, tell told, think thought, throw threw thrown,
    understand understood, win won, write wrote written
"""
_IRREGULAR = {form: base for base, *forms in map(str.split, _FORMS.split(",")) for form in forms}
_IRREGULAR |= {"dbs": "db", "prs": "pr", "vms": "vm", "https": "https"}
# The stemmer takes no "s" from a word without a vowel, such as "SDKs".
_ACRONYM_PLURAL = re.compile("[^aeiouy]{2,}[^aeiouys]s")


class Entry(NamedTuple):
    """An observation's terms, in order, with a space on either side of each."""

    title: str
    body: str


def details_of(note: Note) -> list[str]:
    """All that is searched but the title."""
    lists = (*note.facts, *note.concepts, *note.files_read, *note.files_modified)
    return [*filter(None, (note.subtitle, note.narrative)), *lists]


def entry_of(note: Note) -> Entry:
    heading, body = terms_of([note.title or ""]), terms_of(details_of(note))
    if len(heading) + len(body) > _MAX_DISTINCT_BYTES // 4:
        body = _fitted(body, _MAX_DISTINCT_BYTES - len(heading.encode()))
    return Entry(heading, body)


def stem(word: str) -> str:
    if not (word.isascii() and word.isalpha()):
        return word
    if word not in _IRREGULAR and _ACRONYM_PLURAL.fullmatch(word):
        return word[:-1]
    # A stemmer is cheap to make, and is not safe to share between threads.
    stemmed: str = Stemmer("english", 0).stemWord(_IRREGULAR.get(word, word))
    return stemmed


def terms_of(texts: Iterable[str]) -> str:
    """The terms of all the texts, in the form that an Entry has them."""
    known, chunks = _vocabulary(), f" {_NEXT_FIELD} ".join(texts).split()
    terms = "".join(map(known.__getitem__, chunks))
    # After the rest, where they do not come between the words of a phrase.
    return " " + f"{_GAP} ".join([terms, *filter(None, map(known.compounds.get, chunks))])


def terms_by_chunk(chunks: Iterable[str]) -> list[str]:
    """For each piece of a text its terms, and a space after each, to tell where a term stands."""
    known = _vocabulary()
    return [known[chunk] + known.compounds.get(chunk, "") for chunk in chunks]


class _Vocabulary(dict[str, str]):
    """The terms of what stood between spaces. Text repeats itself, so most of it is looked up."""

    def __init__(self) -> None:
        self[_NEXT_FIELD] = f"{_GAP} "
        self.size = 0  # in bytes, roughly
        # The terms of `getUser` are get and user, and its compound is getuser.
        self.compounds: dict[str, str] = {}

    def __missing__(self, chunk: str) -> str:
        runs = runs_of(chunk)
        if len(runs) == 1 and (runs[0] == chunk or not chunk.isascii()):
            words = words_of(runs[0])
            terms = "".join([f"{stem(word)} " for word in words])
            compounds = f"{stem(folded(runs[0]))} " if len(words) > 1 else ""
        else:
            terms = "".join(map(self.__getitem__, runs))
            compounds = "".join(filter(None, map(self.compounds.get, runs)))
        if compounds:
            self.compounds[chunk] = compounds
        self[chunk] = terms
        self.size += 150 + 2 * len(chunk)
        return terms


_current = _Vocabulary()


def _vocabulary() -> _Vocabulary:
    """A full one is replaced and never emptied, so threads share it without a lock."""
    global _current
    if _current.size > _REMEMBERED_BYTES:
        _current = _Vocabulary()
    return _current


def _fitted(terms: str, room: int) -> str:
    """`terms` without the new ones that come after `room` bytes of distinct ones."""
    known, every = set(), terms.split()
    for term in dict.fromkeys(every):
        room -= len(term.encode())
        if room < 0:
            return f" {' '.join(term if term in known else _GAP for term in every)} "
        known.add(term)
    return terms
