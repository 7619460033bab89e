"""Keeps branch names and commit ids from a model, wherever in a turn's text they occur.

Each is swapped for a number and swapped back in the answer, so masking too much loses nothing:
on a branch called `main`, a note on `main()` still comes out right.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from branchmem.capture.distilling.commands import commits_of
from branchmem.capture.tools.shell import Script
from branchmem.git.refs import read_refs

if TYPE_CHECKING:
    from branchmem.capture.distilling import Distilled
    from branchmem.capture.spool import Event
    from branchmem.visibility.checkout import Checkout

_GIT = re.compile(r"(?<![\w.-])(?:git|gh|glab|jj)(?:\.exe)?\s|\.git[/\\]|^mcp_.*git", re.IGNORECASE)
_NAMING_BRANCHES = {"branch", "checkout", "switch", "merge", "rebase", "push", "pull", "worktree"}
# `git describe` puts a g before the id.
_COMMIT_ID = "g?[0-9a-f]{7,64}"
_PLACEHOLDER = r"\{\{([0-9]{1,6})\}\}"


def uses_git(call: Event) -> bool:
    texts = call["tool_name"], call.get("command", ""), *call.get("read", ())
    return bool(call.get("git")) or any(map(_GIT.search, texts))


def names_in(piece: Distilled, checkout: Checkout) -> set[str]:
    """The clone's branches, those that the turn named though they may be gone, and short ids."""
    names: set[str | None] = set()
    if checkout.repository:
        refs = read_refs(checkout.repository)
        names |= {*refs.local, *(name.partition("/")[2] for name in refs.remote)}
    for event in [piece.place, *piece.calls]:
        commit = event.get("commit_sha") or ""
        names |= {event.get("branch"), commit, *(commit[:length] for length in (4, 5, 6))}
    for call in piece.calls:
        names |= {*_named_by(call), *(commit.branch for commit in commits_of(call))}
    return set(filter(None, names))


def mask(text: str, names: set[str]) -> tuple[str, list[str]]:
    """`text` with `{{1}}`, `{{2}}` and so on, and what each of those stands for."""
    lowered = text.lower()
    present = sorted((name for name in names if name.lower() in lowered), key=len, reverse=True)
    words = "|".join([*map(re.escape, present), _COMMIT_ID])
    numbers: dict[str, int] = {}

    def placeholder(found: re.Match[str]) -> str:
        return f"{{{{{numbers.setdefault(found[0], len(numbers) + 1)}}}}}"

    # A name may follow an escape, as in JSON or coloured output. What already looks like a
    # placeholder is masked too, and so comes back as it was.
    start = r"(?:(?<![a-z0-9])|(?<=\\[nrt])|(?<=[0-9\[]m))"
    pattern = rf"{_PLACEHOLDER}|{start}(?:{words})(?![a-z0-9])"
    return re.sub(pattern, placeholder, text, flags=re.IGNORECASE), list(numbers)


def unmask(text: str, masked: list[str]) -> str:
    originals = dict(enumerate(masked, 1))
    return re.sub(_PLACEHOLDER, lambda found: originals.get(int(found[1]), found[0]), text)


def _named_by(call: Event) -> Iterator[str]:
    for words in Script(call.get("command", "")).commands:
        verb = next((at for at, word in enumerate(words) if word in _NAMING_BRANCHES), None)
        if "git" in words and verb is not None:
            for word in words[verb + 1 :]:
                if word == "--":
                    break
                yield from (name for name in word.split(":") if name[:1].isalnum())
