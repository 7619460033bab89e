"""Finds the statement in an answer that tells its result best, and how far to trust that."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from branchmem.capture.distil import lines
from branchmem.capture.distil.lines import WIDTH, bare, is_aside
from branchmem.core.prose import Sentence, each_sentence
from branchmem.core.words import is_pleasantry, subjects_in, words_of

# The points from which a statement is better than none, and likely to inform a reader.
USABLE, CLEAR = -4, 5

# How a sentence, or the heading above it, shows that it has the result of each kind of turn.
FOUND = re.compile(
    r"(?i)\b(?:root cause|(?:cause|bug|problem|issue|reason|culprit)(?::| is| was)|caused by)"
    r"|^(?:so,? (?:yes|no)|in short|bottom line|conclusion|tl;dr|i found|(?:the )?short answer"
    r"|my take|(?:my )?recommendation|i(?:'d)? recommend)\b"
)
CHANGED = re.compile(
    r"(?i)^(?:(?:the )?fix: |i(?:'ve| have)? (?:\w+ly )?)?(?:\w{2,}[^e\W]ed|made|(?:re)?wrote)\b"
    r"(?! (?:during|by|when|against|behavio)\b)|(?<=\S )(?<!should )(?<!will )(?:now|no longer) \w"
    r"|[:\u2014-] (?:add|remov|replac|renam|chang|mov)ed\b"
)
FAULTED = re.compile(
    r"(?i)^\W*(?:\w+ ){0,2}(?:issues?|findings?|concerns?|problems?|bugs?|gaps?|missing|critical"
    r"|blocker|blocking|important|suggestions?|high|medium|low|minor|P\d)\b"
)

_READ = 60  # sentences of an answer
_SHORT = 80  # characters of a line that goes on into the next sentence
# What opens a walk through an example, one of several choices, or how things used to be.
_DETAIL = re.compile(
    r"(?i)\b(?:scenario|trace|walk(?:ing)? through|example|what you should see|steps?|timeline"
    r"|sequence|flow|options?|alternatives?|approaches|ways|outcomes?)\b[^.]*:$"
    r"|^(?:(?:option|alternative|approach|scenario|path) \w\b|options$|(?:before|pros?|cons?|old):)"
)
_SUPPOSED = re.compile(r"(?i)^(?:if|once|previously)\b|\b(?:[cw]ould|should now|will|might)\b|'d\b")
_PERSONAL = re.compile(r"(?i)\b(?:your?|my|me|i'm|i was|i don't)\b")
# It announces what does not follow, is in brackets, or is the end of a sentence that code broke.
_DANGLING = re.compile(r"[^`]:$|^\(|^(?:for|to|in|with|which|and|or|so) ")


class Statement(NamedTuple):
    """A line that could be a title, and its points for that."""

    points: float = 0
    text: str = ""


def best_of(statements: Iterable[Statement]) -> Statement:
    """The first with the most points, or an empty one."""
    return max(statements, key=lambda each: each.points, default=Statement())


def best_in(
    answers: Sequence[str], result: re.Pattern[str], about: set[str], apart: Sequence[str] = ()
) -> Statement:
    """The best statement of a turn that is `about` some words, leaving out those in `apart`."""
    return best_of(
        Statement(points + 0.1 * number, text)
        for number, answer in enumerate(answers)
        for points, text in _statements(answer, result, about, apart)
    )


def _statements(
    answer: str, result: re.Pattern[str], about: set[str], apart: Sequence[str]
) -> Iterator[Statement]:
    read = islice(each_sentence(answer), _READ)
    sentences = [each for each in read if not any(told[:60] in each.text for told in apart)]
    has_led = is_detail = False
    for at, sentence in enumerate(sentences):
        goes_on = sentence.is_item or not sentence.opens
        is_detail = _opens_detail(sentence) or (is_detail and goes_on)
        text = bare(sentence.text)
        if not subjects_in(text) or is_aside(text) or sentence.is_quoted:
            continue
        whole = _completed(text, sentence, sentences[at + 1 :])
        above = bare(sentence.under).rstrip(":")
        # Under "Removed:", an item is what was removed.
        is_object = " " not in above and CHANGED.match(above) and not lines.is_clause(whole)
        is_scrap = sentence.is_item and (is_object or len(subjects_in(whole)) < 3)
        is_partial = is_scrap or lines.lacks_subject(text)
        if is_partial and (subjects_in(above) or CHANGED.match(above)) and not is_aside(above):
            text = whole = f"{above}: {whole}"
        whole = lines.capital(lines.shortened(whole))
        # An answer leads with its point, unless that is a bare verdict before its reason.
        is_full = len(subjects_in(text)) > 2 and not (sentence.is_heading or lines.leans(text))
        leads = is_full and not (has_led or is_detail or _SUPPOSED.search(text))
        has_led |= leads
        points = (
            _for_wording(text, whole)
            + _for_result(text, sentence, result)
            + 0.25 * min(len(about & words_of(whole)), 3)
            + 1.5 * leads
            - 0.2 * min(at, 12)
            - 0.5 * (sentence.is_heading or not sentence.opens)
            - 6.0 * is_detail
        )
        yield Statement(points, whole.rstrip(":"))


def _for_wording(text: str, whole: str) -> float:
    """The points of a sentence, as `whole` completes it, for being understood alone."""
    opens_with_name = lines.has_name(" ".join(whole.split()[:5]))
    return (
        0.3 * min(len(subjects_in(whole)), 10)
        + 1.3 * min(lines.count_names(whole), 2)
        + 1.5 * lines.stands_alone(whole)
        # "The fix" or "the pattern" is one that the reader was never shown.
        + (1.0 if opens_with_name else -1.0 * text.startswith("The "))
        - 1.5 * (not lines.is_clause(text))
        - 2.5 * lines.leans(text)
        - 1.5 * bool(_PERSONAL.search(text))
        - 2.0 * bool(_DANGLING.search(whole))
    )


def _for_result(text: str, sentence: Sentence, result: re.Pattern[str]) -> float:
    """The points of a sentence for telling what came of a turn, and not what might."""
    heading = f"{sentence.under}:" if sentence.opens and result is not CHANGED else ""
    is_marked = any(map(result.search, (sentence.text, text, heading)))
    is_supposed = _SUPPOSED.search(text) or (lines.is_order(text) and result is not CHANGED)
    # Changes and faults come in lists, while the list of a finding holds its details.
    for_mark, for_item = (1.5, -2.5) if result is FOUND else (3.5, -1.0)
    return (
        for_mark * is_marked
        + for_item * sentence.is_item
        + 1.0 * (sentence.is_stressed and lines.is_clause(text))
        - 2.5 * bool(is_supposed)
    )


def _opens_detail(sentence: Sentence) -> bool:
    """True for a table's row, a step of an example, one of several options, or a quotation."""
    is_listed = sentence.is_item or not sentence.under.endswith(":")
    return bool(
        sentence.is_row
        or (is_listed and _DETAIL.search(sentence.under))
        or _DETAIL.search(sentence.text)
        or re.fullmatch(r'["\u201c][^"]*["\u201d]', sentence.text)
    )


def _completed(text: str, sentence: Sentence, later: list[Sentence]) -> str:
    """A sentence with the code or list that it announces, or with the next one if it is short."""
    if sentence.code:
        fits = text.endswith(":") and "\n" not in sentence.code
        return f"{text} `{sentence.code}`" if fits and len(text + sentence.code) < WIDTH else text
    announces = text.endswith(":") or sentence.is_heading
    whole = f"{text.rstrip(':')}:" if announces else text
    for each in later:
        more = bare(each.text)
        if announces and each.is_item and not each.opens:
            continue
        is_prose = not (each.is_item or sentence.is_item)
        is_continued = len(whole) < _SHORT and (is_prose or not each.opens)
        is_next = each.under == sentence.text or each.is_item if announces else is_continued
        is_other = each.is_heading or each.is_row or each.is_quoted
        if not is_next or is_other or is_aside(more) or is_pleasantry(more):
            break
        is_enough = len(whole) + len(more) >= WIDTH and len(subjects_in(whole)) >= 2
        if (is_enough or more.endswith(":")) and not whole.endswith(":"):
            break
        whole += (" " if whole[-1] in ':.!"' else "; ") + more
        if len(whole) > WIDTH or each.code:
            break
    return whole
