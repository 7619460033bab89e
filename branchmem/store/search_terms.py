"""Turns an observation into index terms: the stems of its words, and a few labels.

Both databases index exactly these, so both find the same rows. A change to what this module or
the tokenizer yields needs a revision that indexes every observation again.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import Row
from Stemmer import Stemmer  # type: ignore[import-not-found]

from branchmem.core.commands import without_cd
from branchmem.core.parts import Failure, Parts
from branchmem.core.records import Draft, Observation
from branchmem.core.tokenizer import folded, runs_of, words_of

Indexed = Draft | Observation | Row[Any]

_GAP = "|"  # a term between two fields, so that no phrase spans them
_NEXT_FIELD = "\0"  # which no stored text holds

# Labels are terms that start with the gap, so that no word is one.
FAILED = f"{_GAP}failed"  # a command failed
_CAUSE_WORDS = 16
# What differs between two runs that fail alike: folders, numbers and ids.
_VARYING = re.compile(r"(?<![^\s'\"(])[^\s'\"(]*[/\\]|\b\w*\d\w*")
_EXIT_STATUS = re.compile(r"exit(?:ed)? (?:with )?(?:code|status)$|^make .*error$|task failed$")
_TALLY_WORDS = {"passed", "failed", "failing", "skipped", "error", "errors", "fail", "in", "tests"}
_FEW_FILES = 3

# A tsvector holds a megabyte of distinct terms.
_MAX_DISTINCT_BYTES = 900_000
_REMEMBERED_BYTES = 16_000_000

# Forms that no suffix rule reaches. Those with a second meaning, such as "bit", are left out.
_FORMS = """
    add added adding, become became, begin began begun, break broke broken, bring brought,
    build built, buy bought, catch caught, child children, choose chose chosen, come came,
    draw drew drawn, drive drove driven, eat ate eaten, fall fell fallen, feel felt, find found,
    fly flew flown, forget forgot forgotten, freeze froze frozen, get got gotten, give gave given,
    go goes went gone, grow grew grown, hang hung, hear heard, hide hid hidden, hold held,
    index indices, keep kept, know knew known, lose lost, make made, mean meant, meet met,
    override overrode overridden, overwrite overwrote overwritten, pay paid, person people,
    rebuild rebuilt, rewrite rewrote rewritten, run ran, say said, see saw seen, sell sold,
    send sent, show shown, sleep slept, speak spoke spoken, spend spent, stick stuck,
    take took taken, teach taught, tell told, think thought, throw threw thrown, try tried tries,
    understand understood, win won, write wrote written
"""
_IRREGULAR = {form: base for base, *forms in map(str.split, _FORMS.split(",")) for form in forms}
_NO_PLURALS = {"https", "news"}
# Porter's rules make "deploi" of "deploy", but "deploy" of "deployment".
_LOST_Y = re.compile("(?<=[aeou])i$")


class IndexEntry(NamedTuple):
    """An observation's terms, in order, with a space on either side of each."""

    title: str
    body: str


def details_of(observation: Indexed) -> list[str]:
    """Every text of the observation that is searched, except its title."""
    lists = (
        *observation.facts,
        *observation.concepts,
        *observation.files_read,
        *observation.files_modified,
    )
    return [*filter(None, (observation.subtitle, observation.narrative)), *lists]


def entry_of(observation: Indexed) -> IndexEntry:
    """What the index holds for an observation."""
    labels = [*map(file_label, subjects_of(observation))]
    if observation.facts and (failures := Parts.read(None, observation.facts).failures):
        labels += [FAILED, *(failure_label(failure) for failure in failures if failure.then)]
    title, body = terms_of([observation.title or ""]), terms_of(details_of(observation))
    body += "".join(f"{label} " for label in labels)
    if len(title) + len(body) > _MAX_DISTINCT_BYTES // 4:
        body = _fitted(body, _MAX_DISTINCT_BYTES - len(title.encode()))
    return IndexEntry(title, body)


def subjects_of(observation: Indexed) -> list[str]:
    """The files that an observation is about: those it changed, and those it did not just skim."""
    if not observation.files_modified and len(observation.files_read) <= _FEW_FILES:
        return list(observation.files_read)
    prose = f"{observation.title} {observation.narrative}" if observation.files_read else ""
    named = (path for path in observation.files_read if path.rpartition("/")[2] in prose)
    return [*observation.files_modified, *named]


def file_label(path: str) -> str:
    """The term of the observations that are about a file or folder."""
    return _label(path)


def failure_label(failure: Failure) -> str:
    """The term of the observations in which a command failed like this, and was made to work."""
    return _label(f"\0{cause_of(failure) or without_cd(failure.command)}")


def cause_of(failure: Failure) -> str:
    """The words of an error that are the same each time. Empty for a tally or exit status."""
    words = re.findall(r"\w+", _VARYING.sub(" ", failure.error[:200]).lower())[:_CAUSE_WORDS]
    cause = " ".join(words)
    return "" if _TALLY_WORDS.issuperset(words) or _EXIT_STATUS.search(cause) else cause


def _label(text: str) -> str:
    return f"{_GAP}{zlib.crc32(text.encode(errors='replace')):x}"


def stem(word: str) -> str:
    """The stem by Porter's algorithm, which is frozen. Snowball's changes with its releases."""
    if len(word) < 3 or not (word.isascii() and word.isalpha()) or word in _NO_PLURALS:
        return word
    # A stemmer is cheap to make, and is not safe to share between threads.
    return _LOST_Y.sub("y", Stemmer("porter", 0).stemWord(_IRREGULAR.get(word, word)))


def terms_of(texts: Iterable[str]) -> str:
    """The terms of all the texts, in the form that an IndexEntry has them."""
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
