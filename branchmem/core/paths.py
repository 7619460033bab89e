"""File paths as the store has them: from the top of the checkout, with forward slashes."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath


def relative_paths(paths: Iterable[str], cwd: Path, top: Path | None) -> list[str]:
    """A path outside the checkout stays whole."""
    if isinstance(paths, str):
        paths = [paths]
    return [_relative(os.fspath(path), cwd, top or cwd) for path in paths if path]


def _relative(path: str, cwd: Path, top: Path) -> str:
    if "\0" in path:
        return path
    full = Path(os.path.normpath(cwd / path))
    # Agents name files from the top of the checkout, wherever they stand.
    from_top = Path(os.path.normpath(top / path))
    if cwd != top and not os.path.lexists(full) and os.path.lexists(from_top):
        full = from_top
    if not full.is_relative_to(top):
        full = Path(os.path.realpath(full.parent), full.name)
    return (full.relative_to(top) if full.is_relative_to(top) else full).as_posix()


def is_inside(path: str) -> bool:
    """Whether a path from `relative_paths` is in the checkout."""
    return not (os.path.isabs(path) or PurePosixPath(path).is_absolute() or "\0" in path)
