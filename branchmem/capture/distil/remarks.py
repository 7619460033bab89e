"""Finds what the person decided, and what the agent says that it gave up or left to do."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from branchmem.capture.distil.lines import shortened
from branchmem.core.prose import Sentence, each_sentence, split
from branchmem.core.words import subjects_in

if TYPE_CHECKING:
    from branchmem.capture.spool import Event

_MOST = 3  # sentences of one kind
_WIDTH = 300
# In characters. A longer prompt was pasted, and a shorter one is kept whole.
_TYPED, _BRIEF = 1500, 400

_CORRECTION = re.compile(
    r"(?:(?:ok|okay|yes|yeah|hmm+|oh|and|but|so|please)\W+)*"
    r"(?:(?:no|nope|nah|wrong|actually)(?:[,.!:]| (?:i|we|let'?s|that|it|not|wait|don'?t|use)\b)"
    r"|(?:don'?t|do not|never(?! mind)|stop \w+ing) |that(?:'s| is) (?:wrong|not)\b)"
    r"|.*\b(?:let'?s (?:not|go with|stick|keep|leave)|i(?:'d| would)? (?:prefer|rather|go with)"
    r"|(?:i|we) (?:don'?t|do not) (?:want|need|like)|we (?:should ?n[o']t|must not|decided)"
    r"|i (?:said|told you|meant))"
)
# In a long prompt these are as likely to be the words of a pasted review.
_WISH = re.compile(r"\bshould (?:never|not)\b|\binstead\b(?! of)")
# A shell's prompt, or a block of code, after the first line.
_PASTE = re.compile(r"\n[^\S\n]*(?:[>$%\u276f] |```)")
_APOLOGY = re.compile(r"(?i)\W*(?:you(?:'re| are) (?:\w+ )?right|sorry|my (?:mistake|bad|apolog))")
_TRIED = re.compile(
    r"(?i)\b(?:i(?:'ve| have)? (?:also |first |initially |originally )?(?:tried|attempted)"
    r"|dead end|(?:first|initial|earlier|previous) attempt|(?:did ?n[o']t|did not) (?:work|help)\b"
    r"|made no difference|ruled out|(?:i|we) (?:rejected|abandoned|backed out|gave up))"
    r"|^(?:tried|(?:rejected|abandoned) (?:the|an?|\w+ing)) "
)
_TRIED_HEADING = re.compile(r"(?i)(?:what (?:i|we) tried|(?:\w+ )?(?:tried|rejected)\W*$)")
_LEFT_LABEL = (
    r"(?:still to do|left to do|to ?do|next steps?|not (?:yet )?done|what(?:'s| is) left"
    r"|(?:still )?(?:remaining|outstanding)(?: (?:work|tasks|items|steps))?|follow-?ups?)"
)
_LEFT = re.compile(
    rf"(?i)^{_LEFT_LABEL}: (?=\S)|(?=.*\b(?:still (?:needs?|has|have) to be|i still need to"
    r"|remains? to be|(?:is|are) not (?:yet implemented|implemented yet|done yet)"
    r"|left (?:\w+ ){0,3}(?:for later|(?:as|for) a follow-?up)"
    r"|i (?:have ?n[o']t|have not) .{0,80}\byet)\b)"
)


def decided_in(calls: Sequence[Event]) -> list[str]:
    """The person's answers to questions and reasons for rejecting calls, word for word."""
    said = []
    for call in calls:
        for question, answer in call.get("answers", ()):
            # A client may give the person's own text twice, as the choice and as its note.
            first, _, note = answer.replace(" (Recommended)", "").partition("\n")
            said.append(f"{first if note in ('', first) else answer} (asked: {question})")
        if reason := _without_paste(call.get("reason") or ""):
            said.append(reason)
    return said


def correction_in(prompt: str, answer: str) -> str:
    """The words with which a prompt corrects the agent or makes a choice. Empty if it does not."""
    if len(prompt) > _TYPED or "```" in prompt:
        return ""
    lines = (line.strip() for line in prompt.split("\n") if not line.startswith((">", " ", "\t")))
    stated = [each for line in lines for each in split(line) if "?" not in each]
    chosen = [each for each in stated if _CORRECTION.match(each.lower().replace("\u2019", "'"))]
    if len(prompt) > _BRIEF:
        said = " ".join(chosen)
    else:
        is_admitted = "?" not in prompt and prompt.count("\n") < 3 and _APOLOGY.match(answer)
        is_choice = chosen or is_admitted or any(map(_WISH.search, stated))
        said = _without_paste(prompt) if is_choice else ""
    return said if subjects_in(said) else ""


def tried_in(answer: str) -> list[str]:
    """The sentences on an approach that was given up."""
    return _first(
        each.text
        for each in _statements(answer)
        if _TRIED.search(each.text) or (each.opens and _TRIED_HEADING.match(each.under))
    )


def left_in(answer: str) -> list[str]:
    """The sentences on work that is still to do."""
    return _first(
        _LEFT.sub("", each.text, 1)
        for each in _statements(answer)
        if _LEFT.match(each.text)
        or (each.is_item and each.opens and re.fullmatch(rf"(?i){_LEFT_LABEL}:?", each.under))
    )


def _without_paste(text: str) -> str:
    """What the person typed before a pasted command and its output, if that says anything."""
    typed, *pasted = _PASTE.split(text, 1)
    return typed.strip() if subjects_in(typed) or not pasted else ""


def _statements(answer: str) -> list[Sentence]:
    sentences = list(each_sentence(answer))
    return [each for each in sentences if not (each.is_heading or each.text.endswith(("?", ":")))]


def _first(texts: Iterator[str]) -> list[str]:
    return [shortened(text, _WIDTH) for text in texts if subjects_in(text)][:_MOST]
