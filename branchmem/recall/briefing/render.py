"""Words an observation as one line of the briefing, which stored text cannot break out of."""

from __future__ import annotations

import re

from branchmem.core.records import Observation
from branchmem.core.text import inert, one_line

_READ = 2_000  # characters of a narrative; its conclusion comes early
_LEAST_GIST = 30
_ASKED = "Asked: "
_MARKUP = re.compile(r"^ *(?:[#|].*|(?:[-*>•]|\d+\.) +)|\*\*", re.MULTILINE)
_PARTING_QUESTION = re.compile(r"(?:^| )(?:Want|Would you|Do you|Shall I|Should I) [^?]{0,200}\?$")
_SENTENCE_END = re.compile(r"[.!?](?= )|[。\uff01\uff1f]")


def line_of(observation: Observation, width: int, *, with_type: bool = True) -> str:
    """Its id, date, branch and type, then as much as it says in `width` characters."""
    o = observation
    branch = f" ({one_line(o.branch, 60)})" if o.branch else ""
    kind = f" {one_line(o.type, 20)}" if with_type else ""
    hidden = " [hidden here]" if o.visible is False else ""
    stale = f" [stale: {o.stale}]" if o.stale else ""
    label = f"#{o.id} {o.created_at.astimezone().date().isoformat()}{branch}{kind}{hidden}"
    return inert(one_line(f"{label}: {_text_of(o, width)}{stale}"))


def _text_of(observation: Observation, width: int) -> str:
    title = one_line((observation.title or "")[:_READ])
    if width - len(title) < _LEAST_GIST:
        return _shortened(title, width)
    gist = _gist_of(observation, title)
    if not title or not gist:
        return _shortened(title or gist or observation.headline, width)
    if title.endswith("…") and gist.startswith(title[:-1]):
        return _shortened(gist, width)
    return f"{title} | {_shortened(gist, width - len(title))}"


def _gist_of(observation: Observation, title: str) -> str:
    """What the observation adds to its title."""
    subtitle = one_line((observation.subtitle or "")[:_READ])
    prose = " ".join((observation.narrative or "")[:_READ].split("```")[::2])
    narrative = one_line(_MARKUP.sub("", prose))
    # A distilled turn takes its title from its conclusion, after any preamble.
    if title and (at := narrative.find(title.removesuffix("…"))) >= 0:
        if title.endswith("…"):
            return narrative[at:]
        rest = narrative[at + len(title) :]
        if title[-1] in ".!?。" or not rest or rest[0] in ".:":
            narrative = rest.lstrip(".: ")
    # Facts mostly say again what a narrative does.
    parts = [narrative] if narrative else [one_line(f[:_READ]) for f in observation.facts[:3]]
    if subtitle.startswith(_ASKED):
        # A turn: what was asked matters least, and the agent's parting offer not at all.
        changed = ", ".join(observation.files_modified[:3])
        changed = f"Changed {changed}" if changed and changed not in title else ""
        parts = [*(_PARTING_QUESTION.sub("", part) for part in parts), changed, subtitle]
    else:
        parts.insert(0, subtitle)
    distinct = dict.fromkeys(part for part in parts if part and part != title)
    return " ".join(part if part[-1] in ".!?…。" else f"{part}." for part in distinct)


def _shortened(text: str, width: int) -> str:
    """Whole sentences where they fill half the room, and else whole words."""
    if len(text) <= width:
        return text
    ends = [found.end() for found in _SENTENCE_END.finditer(text, width // 2, width + 1)]
    if ends:
        return text[: ends[-1]]
    space = text.rfind(" ", width // 2, width)
    return text[: space if space > 0 else width - 1].rstrip(",;:") + "…"
