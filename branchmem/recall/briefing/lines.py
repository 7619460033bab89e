"""Words an observation as one line for an agent, and cuts it to a width."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import accumulate

from branchmem.core.parts import RULE, Parts
from branchmem.core.prose import each_sentence, split
from branchmem.core.records import Observation, local
from branchmem.core.text import inert, one_line
from branchmem.core.words import subjects_in, words_of

_READ = 4_000  # characters of a narrative
_LEAST_ROOM, _SENTENCE = 60, 110  # characters: for any part to say something, and to say it well
_ROOMY = 250  # characters, from which a line gives a file's whole path
_CUT = "…"

_OFFER = re.compile(r"(?:Want|Would you|Do you want|Shall I|Should I|Let me know|If you want)\b")


@dataclass(frozen=True)
class Line:
    """An observation's line, at any width. A rule is always whole."""

    observation: Observation
    _: KW_ONLY
    # What to say in place of its own words.
    text: str = ""
    # A long narrative is told from the sentence that has most of these, in lower case.
    focus: Collection[str] = ()
    # A hand-over puts the goal first, and omits what the turns `since` have seen to.
    is_hand_over: bool = False
    since: Sequence[Observation] = ()
    # The traps that are told beside it, whose cures it need not repeat.
    traps: str = ""
    is_dropped: bool = False
    # Whether it names its author, as one that came through sync always does.
    is_credited: bool = False

    def within(self, width: int) -> str:
        """The id and date, about `width` characters of text, the files and any marks."""
        o = self.observation
        label = f"#{o.id} {local(o.created_at).date()}"
        if o.writer or self.is_credited:
            label += f" by {one_line((o.author or 'a teammate').partition(' <')[0], 40)}"
        if self.is_dropped:
            label += " [dropped]"
        elif o.visible is False:
            label += f" ({one_line(o.branch or 'no branch', 40)}) [hidden here]"
        if o.type == RULE:
            text = " ".join(filter(None, (o.title, o.subtitle, o.narrative, *o.facts)))
        elif not (text := self.text):
            text = self._words(width)
            text += _files(o.files_modified, text, whole=width >= _ROOMY)
        stale = f" [stale: {one_line(o.stale, 100)}]" if o.stale else ""
        return inert(one_line(f"{label}: {text}{stale}"))

    def _words(self, width: int) -> str:
        headline = _shortened(self._headline, width + width // 3)
        room = width - len(headline)
        if room < _LEAST_ROOM:
            return f"{headline} {_CUT}" if self._has_more and headline[-1:] != _CUT else headline
        # The most valuable parts, for as long as each can have a sentence or all that it needs.
        every = self._parts(room)
        needs = accumulate(min(len(text), _SENTENCE) for _, text in every)
        parts = every[: max(1, sum(need <= room for need in needs))]
        kept = zip(parts, _shared_out([text for _, text in parts], room), strict=True)
        told = [text for _, text in sorted(kept, key=lambda each: each[0][0])]
        text = f"{headline} | {' '.join(told)}" if told else headline
        return f"{text} {_CUT}" if len(parts) < len(every) and text[-1] != _CUT else text

    @property
    def _has_more(self) -> bool:
        o = self.observation
        return bool(o.subtitle or o.facts or (o.narrative or "").strip() not in self._headline)

    @cached_property
    def _headline(self) -> str:
        o = self.observation
        return one_line((o.title or o.subtitle or "")[:_READ]) or next(
            self._sentences(), o.headline
        )

    def _sentences(self) -> Iterator[str]:
        """The narrative's sentences, without markup and long blocks of code."""
        for sentence in each_sentence((self.observation.narrative or "")[:_READ]):
            text = f"{sentence.text.rstrip(':')}:" if sentence.is_heading else sentence.text
            is_short = 0 < len(sentence.code) <= _SENTENCE
            yield f"{text} `{sentence.code}`" if is_short else text

    def _parts(self, room: int) -> list[tuple[int, str]]:
        """What it adds to its headline, the most valuable first, each with its position."""
        o = self.observation
        parts = Parts.read(o.subtitle, o.facts)
        gist = ""
        for sentence in self._gist(parts):
            if len(gist := f"{gist} {_closed(sentence)}") > room:
                break
        subtitle = "" if parts.goal or o.subtitle == self._headline else o.subtitle
        # A turn's plain facts are receipts, and mostly say again what its answer does.
        facts = [] if o.narrative and parts.goal else parts.other[:5]
        prose = [" ".join(map(_closed, filter(None, [subtitle, gist, *facts])))]
        goal, lessons = [parts.subtitle or ""], Parts(said=parts.said, tried=parts.tried).facts
        cures = [str(f) for f in parts.failures if f.cure and f.then not in self.traps][:1]
        undone = self._undone(parts)
        # By then, what other work left undone has been seen to or given up.
        ranked = [(1, lessons), (0, prose), (4, goal), (2, cures), (3, undone)]
        if self.is_hand_over:
            ranked = [(3, undone), (1, lessons), (-1, goal), (0, prose), (2, cures)]
        texts = ((position, one_line(text[:_READ])) for position, each in ranked for text in each)
        return [(position, _closed(text)) for position, text in texts if text not in self._headline]

    def _undone(self, parts: Parts) -> list[str]:
        """What it left to do, and a command that it left failing and that nobody has run since."""
        later = " ".join(fact for each in self.since for fact in each.facts)
        failing = [f for f in parts.failures if not f.then and f"`{f.command}`" not in later]
        # Of a turn that changed nothing, a failed command was only a step in looking around.
        failing = failing[:1] if self.observation.files_modified or self.is_hand_over else []
        left = Parts(left=parts.left).facts
        return [*(f"{failure} and was left failing" for failure in failing), *left]

    def _gist(self, parts: Parts) -> Iterator[str]:
        """The sentences of the narrative that add something, from where it is most to the point."""
        sentences = self._sentences()
        if self.focus:
            every = list(sentences)
            hits = [sum(word in each.lower() for word in self.focus) for each in every]
            start = hits.index(max(hits)) if hits else 0
            is_far = sum(map(len, every[:start])) > _SENTENCE
            sentences = iter(every[start:] if is_far else every)
            if is_far:
                yield _CUT
        said = " ".join([self._headline, *parts.tried, *parts.left])
        known = words_of(said)
        for sentence in sentences:
            if not (parts.goal or self.observation.agent):
                is_new = sentence.rstrip(".") not in said
            else:
                # An agent's answer also greets, reports progress, and says its title again.
                names = (name.rpartition("/")[2] for name in subjects_in(sentence))
                news = {word for word in words_of(" ".join(names)) - known if not word.isdigit()}
                is_new = bool(news) and not _OFFER.match(sentence)
            if is_new:
                yield sentence


def _shortened(text: str, width: int) -> str:
    """`text` cut after a sentence, where those fill half the width, or else after a word."""
    if len(text) <= width:
        return text
    whole = " ".join(split(text[:width])[:-1])
    if width // 2 <= len(whole) <= width - 2:
        return f"{whole} {_CUT}"
    space = text.rfind(" ", width // 2, width)
    return text[: space if space > 0 else width - 1].rstrip(",;:") + _CUT


def _shared_out(texts: Sequence[str], room: int) -> list[str]:
    """The texts in `room` characters: the short ones whole, and the others cut to equal shares."""
    kept = list(texts)
    for done, at in enumerate(sorted(range(len(kept)), key=lambda at: len(kept[at]))):
        kept[at] = _shortened(kept[at], room // (len(kept) - done))
        room -= len(kept[at])
    return kept


def _files(paths: Sequence[str], text: str, *, whole: bool) -> str:
    """The first of the changed files, unless `text` names one."""
    names = [posixpath.basename(path) for path in paths[:10]]
    if not names or any(name in text for name in names):
        return ""
    more = f" +{len(paths) - 1}" if paths[1:] else ""
    return f" ({one_line(paths[0] if whole else names[0], 80)}{more})"


def _closed(text: str) -> str:
    return text if text[-1] in ".!?:;,。\uff01\uff1f" + _CUT else f"{text}."
