"""Writes results for a model: compact, bounded, and with no text from another branch."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from branchmem.core.records import Hit, Observation, Verdict, local, to_json
from branchmem.core.text import counted, one_line

# In characters. Clients cut a result at about 40,000, and an agent's context is dear.
LIMIT = 16_000
_LINE = 200
_ROOM = LIMIT - 2 * _LINE  # leaves a line before and after
_SNIPPET = 300
_LEFT_OUT = ("author", "writer", "visible", "reason")


def lines(observations: Sequence[Observation]) -> str:
    """A line for each, and under a search hit the passage that matched."""
    shown: list[str] = []
    room = _ROOM
    for text in (_line(each) for each in observations if each.visible):
        room -= len(text) + 1
        if room < 0:
            return "\n".join([*shown, "(More were left out; ask for fewer.)"])
        shown.append(text)
    return "\n".join(shown)


def seen_from(project: str, branch: str) -> str:
    """The line above a result that the agent asked of another project or branch, or nothing."""
    where = " ".join(
        filter(None, [project and f"project {project}", branch and f"branch {branch}"])
    )
    warning = "What follows is not true here, unless this checkout has that work too."
    return f"As {one_line(where, _LINE)} sees it. {warning}\n" if where else ""


def no_match(hidden: int, where: str) -> str:
    elsewhere = f" Hidden, {where}: {counted(hidden, 'observation')}." if hidden else ""
    return f"Nothing on this branch matches.{elsewhere}"


def verdict(found: Verdict) -> str:
    return f"#{found.id} is {found}"


def in_full(observations: Sequence[Observation]) -> str:
    """JSON Lines, without empty fields. Of a hidden observation there is only the reason."""
    share = _ROOM // max(1, len(observations)) - 1
    return "\n".join(_within(share, _fields(each)) for each in observations)


def _line(o: Observation) -> str:
    stale = f" [stale: {one_line(o.stale, _LINE)}]" if o.stale else ""
    title = one_line(o.headline, _LINE)
    kind = one_line(o.type, 30) + (f", from {one_line(o.teammate, 40)}" if o.teammate else "")
    line = f"#{o.id} {local(o.created_at):%Y-%m-%d} {kind}: {title}{stale}"
    snippet = one_line(o.snippet, _SNIPPET) if isinstance(o, Hit) else ""
    return f"{line}\n  {snippet}" if snippet not in title else line


def _fields(observation: Observation) -> dict[str, Any]:
    if not observation.visible:
        return {"id": observation.id, "hidden": observation.reason}
    fields = (to_json(observation) | {"from": observation.teammate}).items()
    return {name: value for name, value in fields if value and name not in _LEFT_OUT}


def _within(room: int, fields: dict[str, Any]) -> str:
    """One line of JSON, whose longest field is cut for as long as the whole is too long."""
    while len(text := _dump(fields)) > room:
        cuttable = (name for name, value in fields.items() if isinstance(value, (str, tuple)))
        name = max(cuttable, key=lambda name: len(_dump(fields[name])))
        value = fields[name]
        if isinstance(value, str):
            value = value[: len(value) * 3 // 4 - 1] + "…"
        else:
            value = value[: len(value) * 3 // 4]
        fields = {**fields, name: value, "trimmed": True}
    return text


def _dump(value: object) -> str:
    return json.dumps(value, default=to_json, ensure_ascii=False, separators=(",", ":"))
