"""Reads what an agent is working on, or a pasted plan, as a bag of words and files."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from branchmem.core.drafts import storable
from branchmem.core.tokenizer import is_unspaced
from branchmem.recall.search.query import STOP_WORDS
from branchmem.store.search_patterns import Phrase
from branchmem.store.search_terms import stem, terms_of

_READ = 20_000  # characters of a prompt
_MOST_WORDS = 60
_EARLIER = 0.5  # the weight of an earlier prompt's words
# What people say to an agent whatever the subject is.
_TALK = """
    again ahead another anything branch carry change check comment commit continue else everything
    fine fix follow get go good great im implement instead ive know latest let like look main make
    maybe need new next now ok okay one only onto out over plan please pr push really rebase review
    right run same see something still sure take thank thing think try up use want way well work
    yeah yes
"""
_IGNORED = frozenset(map(stem, [*STOP_WORDS, *_TALK.split()]))
# All of a web address but its end, since a project's links all start alike.
_ADDRESS = re.compile(r"https?://\S{0,300}/")
_FILE_NAME = re.compile(r"(?<![\w.-])[\w.-]{0,200}\w\.[A-Za-z]\w*")


class Task(NamedTuple):
    """What observations are ranked by."""

    # Each with a weight, which grows slowly with its repeats.
    words: Mapping[Phrase, float]
    # The names of the files that it mentions.
    named: Collection[str] = ()
    # The files that the session has read or changed.
    touched: Collection[str] = ()


def task_of(prompts: Sequence[str], touched: Collection[str] = ()) -> Task:
    """The task that some prompts set. The last one counts most."""
    words: dict[Phrase, float] = {}
    for number, prompt in enumerate(reversed(prompts)):
        for word, weight in _words_of(prompt[:_READ]).items():
            words[word] = words.get(word, 0.0) + weight * (_EARLIER if number else 1)
    return Task(words, {name for text in prompts for name in names_in(text)}, frozenset(touched))


def names_in(text: str) -> set[str]:
    """The names of the files that `text` mentions, without their folders."""
    return set(_FILE_NAME.findall(text[:_READ]))


@lru_cache(maxsize=16)
def _words_of(text: str) -> dict[Phrase, float]:
    """The words likeliest to tell what `text` is about: the repeated ones and the long ones."""
    terms = terms_of([_ADDRESS.sub(" ", storable(text))]).split()
    spaced = (term for term in terms if len(term) > 1 and term not in _IGNORED)
    counts = Counter(Phrase((term,)) for term in spaced)
    if not text.isascii():
        counts.update(Phrase(pair) for pair in pairwise(terms) if all(map(is_unspaced, pair)))
    weights = {word: 1 + math.log(count) for word, count in counts.items()}
    best = sorted(weights, key=lambda word: -weights[word] * min(len(word.needle), 10))
    return {word: weights[word] for word in best[:_MOST_WORDS]}
