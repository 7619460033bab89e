"""Makes the absolute paths that claude-mem recorded relative to their checkout."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import lru_cache

_ON_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_AGENT_WORKTREE = re.compile(r"^\.claude/worktrees/[^/]+/")


def from_top(path: str, folders: Sequence[str]) -> str:
    """`path` from the first of the named folders that it lies in, or else as it is."""
    if _ON_WINDOWS.match(path):
        spelled = path.replace("\\", "/")
    elif path.startswith(("/", "~/")):
        spelled = path
    else:
        return path.removeprefix("./")
    for folder in folders:
        inside = f"/{folder}/"
        ends: list[int] = []
        while (start := spelled.find(inside, ends[-1] if ends else 0)) >= 0:
            ends.append(start + len(inside) - 1)
        if ends:
            # In /home/shop/shop/cart.py only the disk can tell which "shop" is the checkout.
            known = (end for end in ends if len(ends) > 1 and _is_checkout(spelled[:end]))
            return _AGENT_WORKTREE.sub("", spelled[next(known, ends[0]) + 1 :]) or "."
    return path


@lru_cache(maxsize=256)
def _is_checkout(folder: str) -> bool:
    # A path that starts with two slashes is on another host.
    return not folder.startswith("//") and os.path.exists(f"{folder}/.git")
