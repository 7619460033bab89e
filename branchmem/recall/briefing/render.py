"""Fits lines into a budget, and puts around them the frame that stored text cannot leave."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from branchmem.core.text import inert, one_line
from branchmem.recall.briefing.lines import Line
from branchmem.recall.briefing.select import Section

OPENING, CLOSING = "<branchmem-notes>", "</branchmem-notes>"

_NARROWEST = 60  # characters, of a line in a budget that fits no other
_WIDER = (250, 500, 1_000, 4_000)  # the widths that lines grow through, while there is room


@dataclass
class Item:
    """A line that may get a place, and its text once it has one."""

    line: Line
    width: int
    weight: float = 1.0
    text: str = ""

    @property
    def id(self) -> int:
        return self.line.observation.id


Sections = Mapping[Section, Sequence[Item]]


def framed(opening: str, lines: Sequence[str], closing: str = "") -> str:
    """Finished lines between our own words, which may quote a name from the repository."""
    before, after = (inert(one_line(words)) for words in (opening, closing))
    return "\n".join([OPENING, before, *lines, *filter(None, [after]), CLOSING])


def size_of(*lines: str) -> int:
    """Their bytes in UTF-8, with a newline after each."""
    return sum(len(line.encode()) + 1 for line in lines)


def body_of(sections: Sections) -> list[str]:
    """The lines under their headings. A branch's work reads as a story, from its start."""
    body = []
    for section, items in sections.items():
        if section is Section.OWN:
            items = sorted(items, key=lambda e: (e.line.observation.created_at, e.id))
        body += [_heading(section), *(item.text for item in items)] if items else []
    return body


def fit(sections: Sections, room: int) -> Sections:
    """The items that get a place in `room` bytes, each with its text.

    Rules come first. Then the next line goes to the section that has used least of its share.
    What is left after that makes the lines longer.
    """
    fitted: dict[Section, list[Item]] = {section: [] for section in sections}
    waiting = {section: list(items) for section, items in sections.items() if items}
    used = dict.fromkeys(sections, 0)

    def need(section: Section) -> float:
        claim = section.share * waiting[section][0].weight
        return (used[section] + _NARROWEST) / claim if claim else 0

    while waiting and room > _NARROWEST // 3:
        section = min(waiting, key=need)
        item = waiting[section].pop(0)
        room_left = room if fitted[section] else room - size_of(_heading(section))
        widths = [item.width, min(item.width, section.width)]
        for item.width in widths if any(fitted.values()) else [*widths, _NARROWEST]:
            item.text = item.line.within(item.width)
            if size_of(item.text) <= room_left:
                fitted[section].append(item)
                used[section] += size_of(item.text)
                room = room_left - size_of(item.text)
                break
        if not waiting[section]:
            del waiting[section]

    for width in _WIDER:
        for item in (item for items in fitted.values() for item in items):
            if room > _NARROWEST and item.width < width:
                longer = item.line.within(min(width, item.width + room))
                if 0 < (growth := size_of(longer) - size_of(item.text)) <= room:
                    item.text, item.width, room = longer, width, room - growth
    return fitted


def _heading(section: Section) -> str:
    return f"## {section.heading}"
