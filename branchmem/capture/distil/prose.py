"""Works with what the person and the agent said: finds a title, and shares sentences out."""

from __future__ import annotations

import re
from collections.abc import Sequence

from branchmem.core.text import one_line

_TITLE = 140
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[ei]\.[ge]\.)(?<!\b\d\.) +|(?<=[。\uff01\uff1f])")
_PLEASANTRIES = frozenset(
    """
    a ahead all alright and awesome bye cheers continue cool do done excellent fine for go good
    goodbye got great hello help hey hi is it job k kk lgtm looks lot makes me much nice no nope now
    ok okay on perfect please proceed right s see sense so sounds sure thank thanks that the thx to
    ty very well work works y yeah yep yes you your
    """.split()  # noqa: SIM905
)
# Openings that say that the agent has finished, and not what it found or did.
_PREAMBLE = re.compile(
    r"(?i)(?:here(?:'s| is| are)|let me|you're (?:absolutely )?right"
    r"|(?:good|great) (?:question|catch)|(?:committed|pushed)(?: it| this)? (?:as|to|on)\b"
    r"|(?:want me to|would you like|shall i|should i)\b|.{0,60}\bthe following\b.{0,20}:$"
    r"|(?:i(?:'ve| have)? )?(?:found|see|fixed) "
    r"(?:it|the (?:root )?(?:cause|issue|problem|bug))\W*$"
    r"|i (?:now )?have (?:a|the|all|everything)\b.{0,30}(?:picture|need|understanding))"
    r"|(?:all |the )?(?:\d+ )?(?:tests? (?:now )?(?:pass|are passing|is passing)\w*(?: now)?)\W*$"
)
_INTERJECTION = re.compile(
    r"(?i)(?:done|perfect|great|ok|okay|sure|all set|all done) ?[,:\u2014-] *"
)


def is_pleasantry(prompt: str) -> bool:
    """Whether a prompt is only "ok", "thanks" or the like."""
    return _PLEASANTRIES.issuperset(re.findall(r"\w+", prompt.lower()))


def headline(text: str) -> str | None:
    """The first sentences that say something, as many as fit in a title."""
    for line in _paragraphs(text):
        sentences = [sentence for sentence in _SENTENCE_END.split(line) if sentence]
        while sentences and not _is_telling(sentences[0]):
            del sentences[0]
        if not sentences:
            continue
        title = sentences[0]
        if interjection := _INTERJECTION.match(title):
            title = title[interjection.end() :]
        for sentence in sentences[1:]:
            if len(title) + len(sentence) >= _TITLE or _PREAMBLE.match(sentence):
                break
            title += f" {sentence}"
        return one_line(title.rstrip(":"), _TITLE)
    return None


def exchange(prompt: str, answer: str) -> str | None:
    """A title from the prompt, for an answer such as "Yes." that says little without it."""
    asked = headline(prompt)
    if not asked or not answer or (is_pleasantry(answer) and not asked.endswith("?")):
        return asked
    return one_line(f"{asked}{'' if asked[-1] in '.?!' else ':'} {answer}", _TITLE)


def words_of(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", text.lower())}


def share_out(text: str, names: Sequence[set[str]], fallback: Sequence[int]) -> list[str]:
    """Give each of several listeners the sentences that use its `names`, and no other's.

    A sentence that names none goes where the one before it went, or at first to those in
    `fallback`. One that names several goes to none.
    """
    shares = [""] * len(names)
    listeners = list(fallback)
    for line in text.split("\n"):
        for sentence in _SENTENCE_END.split(line):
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


def _paragraphs(text: str) -> list[str]:
    """The lines of Markdown that are prose, without their marks."""
    prose = "\n".join(text.split("```")[::2])
    lines = (line.strip() for line in prose.split("\n"))
    return [
        re.sub(r"^(?:[-*>•]|\d+\.) +", "", line).replace("**", "")
        for line in lines
        if not line.startswith(("#", "|"))
    ]


def _is_telling(sentence: str) -> bool:
    long_enough = len(sentence.split()) >= 3 or (len(sentence) >= 8 and not sentence.isascii())
    return long_enough and not is_pleasantry(sentence) and not _PREAMBLE.match(sentence)
