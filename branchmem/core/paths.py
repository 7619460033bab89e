"""File paths as the store has them: from the top of the checkout, with forward slashes."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import lru_cache

_ON_WINDOWS = r"[A-Za-z]:[\\/]|\\\\"
_AGENT_WORKTREE = r"^\.\w+/worktrees/[^/]+/"


def relative(path: str, *tops: str) -> str:
    """`path` from the innermost of the folders `tops` that holds it, or else as it is.

    The disk is not asked, so the folders may be gone, or another system's.
    """
    spelled = _with_slashes(path)
    for top in sorted(filter(None, tops), key=len, reverse=True):
        if f"{spelled}/".startswith(start := f"{_with_slashes(top).rstrip('/')}/"):
            return spelled[len(start) :] or "."
    return path


def relative_paths(
    paths: Iterable[str], cwd: os.PathLike[str], top: os.PathLike[str] | None
) -> list[str]:
    """Paths that were typed in `cwd`, from `top`. One outside the checkout is made absolute."""
    typed = [paths] if isinstance(paths, str) else map(os.fspath, paths)
    return [_as_typed(path, os.fspath(cwd), os.fspath(top or cwd)) for path in typed if path]


def from_named_folder(path: str, names: Iterable[str]) -> str:
    """An imported `path` from the first folder above it with one of `names`, or else as it is."""
    if is_inside(path) and not path.startswith("~/"):
        return path.removeprefix("./")
    spelled = _with_slashes(path)
    for name in names:
        found = re.finditer(f"/{re.escape(name)}(?=/)", spelled)
        if tops := [spelled[: folder.end()] for folder in found]:
            # In /home/shop/shop/cart.py only the disk can tell which "shop" is the checkout.
            top = next(filter(_is_checkout, tops), tops[0]) if tops[1:] else tops[0]
            return re.sub(_AGENT_WORKTREE, "", relative(spelled, top))
    return path


def is_inside(path: str) -> bool:
    """True if a stored path is in the checkout."""
    return not (path.startswith("/") or re.match(_ON_WINDOWS, path) or "\0" in path)


def _as_typed(path: str, cwd: str, top: str) -> str:
    if "\0" in path:
        return path
    full, from_top = (os.path.normpath(os.path.join(start, path)) for start in (cwd, top))
    # Agents name files from the top of the checkout, wherever they stand.
    if cwd != top and not os.path.lexists(full) and os.path.lexists(from_top):
        full = from_top
    if relative(full, top) == full:  # it may lead into the checkout through a link
        full = os.path.join(os.path.realpath(os.path.dirname(full)), os.path.basename(full))
    return _with_slashes(relative(full, top))


def _with_slashes(path: str) -> str:
    """`path` with forward slashes if it is from Windows. Elsewhere a backslash is a letter."""
    return path.replace("\\", "/") if "\\" in path and re.match(_ON_WINDOWS, path) else path


@lru_cache(maxsize=256)
def _is_checkout(folder: str) -> bool:
    # A path that starts with two slashes is on another host.
    return not folder.startswith("//") and os.path.exists(f"{folder}/.git")
