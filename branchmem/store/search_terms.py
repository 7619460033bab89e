"""Turns text into index terms: its words, each reduced to a stem.

Both databases index exactly these, so both find the same rows. A change to what this module or
the tokenizer yields needs a revision that indexes every observation again.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Row
from Stemmer import Stemmer

from branchmem.core.records import Draft, Observation
from branchmem.core.tokenizer import split

Note = Draft | Observation | Row[Any]

GAP = "|"  # a term between two fields, so that no phrase spans them

# A tsvector holds a megabyte of distinct terms.
_MAX_DISTINCT_BYTES = 900_000
_REMEMBERED = 50_000

# Forms that no suffix rule reaches. Those with a second meaning, such as "bit", are left out.
_IRREGULAR = {
    form: forms.partition(" ")[0]
    for forms in (
        "become became,begin began begun,break broke broken,bring brought,build built,buy bought,"
        "catch caught,child children,choose chose chosen,come came,draw drew drawn,"
        "drive drove driven,eat ate eaten,fall fell fallen,feel felt,find found,fly flew flown,"
        "forget forgot forgotten,freeze froze frozen,get got gotten,give gave given,"
        "go goes went gone,grow grew grown,hang hung,hear heard,hide hid hidden,hold held,"
        "index indices,keep kept,know knew known,lose lost,make made,mean meant,meet met,"
        "override overrode overridden,overwrite overwrote overwritten,pay paid,person people,"
        "rebuild rebuilt,rewrite rewrote rewritten,run ran,say said,see saw seen,sell sold,"
        "send sent,show shown,sleep slept,speak spoke spoken,spend spent,stick stuck,"
        "take took taken,teach taught,tell told,think thought,throw threw thrown,"
        "understand understood,win won,write wrote written"
    ).split(",")
    for form in forms.split()[1:]
}

_stemmer = Stemmer("english", 0)
_stemming = threading.Lock()  # it keeps its work in a buffer of its own


class Entry(NamedTuple):
    """An observation's terms, in order, with a space on either side of each."""

    title: str
    body: str


def details_of(note: Note) -> list[str]:
    """All that is searched but the title."""
    lists = (*note.facts, *note.concepts, *note.files_read, *note.files_modified)
    return [text for text in (note.subtitle, note.narrative, *lists) if text]


def entry_of(note: Note) -> Entry:
    heading, body = terms_of([note.title or ""]), terms_of(details_of(note))
    if len(heading) + len(body) > _MAX_DISTINCT_BYTES // 4:
        body = _fitted(body, _MAX_DISTINCT_BYTES - len(heading.encode()))
    return Entry(heading, body)


@lru_cache(_REMEMBERED)
def stem(word: str) -> str:
    if not (word.isascii() and word.isalpha()):
        return word
    with _stemming:
        stemmed: str = _stemmer.stemWord(_IRREGULAR.get(word, word))
    return stemmed


def terms_of(texts: Iterable[str]) -> str:
    """The terms of all the texts, in the form that an Entry has them."""
    fields = [text.split() for text in texts]
    with _remembering:
        _terms.make_room()
        pieces = ["".join(map(_terms.__getitem__, chunks)) for chunks in fields]
        # After the rest, where they do not come between the words of a phrase.
        for chunks in fields:
            pieces += filter(None, map(_compounds.get, chunks))
    return " " + f"{GAP} ".join(pieces)


def terms_by_chunk(chunks: Iterable[str]) -> list[str]:
    """For each piece of a text its terms, and a space after each, to tell where a term stands."""
    with _remembering:
        _terms.make_room()
        return [_terms[chunk] + _compounds.get(chunk, "") for chunk in chunks]


class _Terms(dict[str, str]):
    """Text repeats its words, so nearly all of it is indexed by look-up alone."""

    def make_room(self) -> None:
        if len(self) > _REMEMBERED:
            self.clear()
            _compounds.clear()

    def __missing__(self, chunk: str) -> str:
        parts, compounds = split(chunk)
        if compounds:
            _compounds[chunk] = "".join([f"{stem(word)} " for word in compounds])
        terms = self[chunk] = "".join([f"{stem(word)} " for word in parts])
        return terms


_terms = _Terms()
_compounds: dict[str, str] = {}
_remembering = threading.Lock()


def _fitted(terms: str, room: int) -> str:
    """`terms` without the new ones that come after `room` bytes of distinct ones."""
    known, every = set(), terms.split()
    for term in dict.fromkeys(every):
        room -= len(term.encode())
        if room < 0:
            return f" {' '.join(term if term in known else GAP for term in every)} "
        known.add(term)
    return terms
