"""Reads what is not committed yet, without touching the index."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from pathlib import Path

from branchmem.core import limits
from branchmem.core.edits import Edit
from branchmem.git import runner
from branchmem.git.objects import read_blobs
from branchmem.git.repository import Repository
from branchmem.git.watch import stamp

_PATHS_AT_ONCE = 100  # more would not fit on a Windows command line
_INDEXED = re.compile(r"(.*?)\0.*?mtime: (\d+):(\d+).*?size: (\d+).*?\n", re.DOTALL)


def changed_paths(repository: Repository, within: Collection[str] = ()) -> list[str]:
    """Files that differ from HEAD or are untracked, among `within` if that names any."""
    return list(_states(repository, within))


def last_clean(repository: Repository, paths: Collection[str]) -> dict[str, float]:
    """For each of `paths` that differs from HEAD, when git last found that it did not, or 0."""
    states = _states(repository, paths)
    indexed = _indexed(repository, [path for path, state in states.items() if state[0] == " "])
    return {path: indexed.get(path, (0, 0))[0] / 1e9 for path in states}


def _states(repository: Repository, within: Collection[str]) -> dict[str, str]:
    """Git's two letters for each file that has changed."""
    if repository.top is None:
        return {}
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all")
    named = within if len(within) <= _PATHS_AT_ONCE else ()
    output = repository.git(
        "--literal-pathspecs", "status", *options, "--ignore-submodules=dirty", "--", *named
    )
    states = {entry[3:].rstrip("/"): entry[:2] for entry in output.split("\0") if entry}
    # With its filter switched off, git takes a file that it has to read for a changed one.
    doubtful = filtered(repository, [path for path, state in states.items() if state == " M"])
    for path, indexed in _indexed(repository, doubtful).items():
        if stamp(repository.top / path) == indexed:
            del states[path]
    if named or not within:
        return states
    wanted = set(within)
    return {
        path: state
        for path, state in states.items()
        if path in wanted or wanted.intersection(map(str, Path(path).parents))
    }


def uncommitted_edits(repository: Repository, paths: Collection[str]) -> dict[str, Edit]:
    """How each of `paths`, or each file in one that is a folder, differs from HEAD."""
    if not paths or repository.top is None:
        return {}
    changed = changed_paths(repository, paths)[: limits.EDITED_FILES]
    unreadable = filtered(repository, changed)
    now = {p: None if p in unreadable else read_text(repository.top / p) for p in changed}
    committed = read_blobs(repository, (f"HEAD:{p}" for p, text in now.items() if text is not None))
    edits = {}
    for path, after in now.items():
        before = as_text(committed.get(f"HEAD:{path}", b"\0"))
        edits[path] = Edit() if before is None or after is None else Edit.to_store(before, after)
    return edits


def filtered(repository: Repository, paths: Collection[str]) -> set[str]:
    """The paths that a filter such as Git LFS converts, so that commits hold other bytes."""
    fields = _ask_about(repository, paths, "check-attr", "filter")
    answers = zip(fields[::3], fields[2::3], strict=False)
    return {path for path, driver in answers if driver not in ("unspecified", "unset")}


def ignored(repository: Repository, paths: Collection[str]) -> set[str]:
    """Those of `paths` that git is told never to commit."""
    return set(_ask_about(repository, paths, "check-ignore"))


def read_text(path: Path) -> str | None:
    """A file's text: "" if it is gone, and None if it is not a modest text file."""
    try:
        if path.is_symlink() or not path.is_file() or path.stat().st_size > limits.LARGEST_FILE:
            return None if os.path.lexists(path) else ""
        return as_text(path.read_bytes())
    except OSError:
        return None


def author(repository: Repository) -> str | None:
    """Who git would say made a commit here, as "Name <email>"."""
    found = re.match(r".*>", repository.ask("var", "GIT_AUTHOR_IDENT") or "")
    return found[0] if found else None


def _ask_about(repository: Repository, paths: Collection[str], *command: str) -> list[str]:
    """The fields that a command prints about paths on its input."""
    if not paths or repository.top is None:
        return []
    # "./" keeps a name from being read as a pattern, and "." takes the line's end.
    listed = ["".join(f"./{path}\0" for path in paths) + "."]
    result = runner.attempt(repository.top, *command, "-z", "--stdin", stdin=listed)
    return [field.removeprefix("./") for field in runner.decode(result.stdout).split("\0")]


def _indexed(repository: Repository, paths: Collection[str]) -> dict[str, tuple[int, int]]:
    """The stamp that the index recorded for each path."""
    if not paths:
        return {}
    named = paths if len(paths) <= _PATHS_AT_ONCE else ()
    listing = repository.git("--literal-pathspecs", "ls-files", "--debug", "-z", "--", *named)
    return {
        path: (int(seconds) * 10**9 + int(nanoseconds), int(size))
        for path, seconds, nanoseconds, size in _INDEXED.findall(listing)
        if path in paths
    }


def as_text(content: bytes) -> str | None:
    """None for a binary file."""
    return None if b"\0" in content else runner.decode(content)
