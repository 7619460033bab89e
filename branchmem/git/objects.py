"""Reads many objects through `git cat-file --batch`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from branchmem.git import runner
from branchmem.git.repository import Repository

_HEADER = re.compile(rb"([0-9a-f]+) (\w+) (\d+)")
_AT_ONCE = 1_000  # keeps memory flat when a whole store is listed
_NO_OBJECT = "0" * 40


class GitObject(NamedTuple):
    kind: bytes
    id_size: int
    content: bytes


MISSING = GitObject(b"", 0, b"")


def read_objects(repository: Repository, names: Sequence[str]) -> Iterator[GitObject]:
    """The object for each "COMMIT:PATH", or MISSING, for as long as git answers.

    In a partial clone, git may stop at one that it would have to fetch.
    """
    for first in range(0, len(names), _AT_ONCE):
        lines = [_as_line(repository, name) for name in names[first : first + _AT_ONCE]]
        result = runner.attempt(repository.folder, "cat-file", "--batch", "--buffer", stdin=lines)
        output, start = result.stdout, 0
        while (end := output.find(b"\n", start)) >= 0:
            header = _HEADER.fullmatch(output, start, end)
            start = end + 1 + (int(header[3]) + 1 if header else 0)
            if not header:
                yield MISSING
            elif start <= len(output):
                yield GitObject(header[2], len(header[1]) // 2, output[end + 1 : start - 1])
        if result.returncode:
            return


def _as_line(repository: Repository, name: str) -> str:
    """A name that git would not read back from one line is replaced by its object's id."""
    if "\0" in name:
        return _NO_OBJECT
    if "\n" not in name and not name.endswith("\r"):
        return name
    found = runner.attempt(repository.folder, "rev-parse", "--quiet", "--verify", name)
    return _NO_OBJECT if found.returncode else runner.decode(found.stdout).strip()
