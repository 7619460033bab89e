"""Reads where Jujutsu stands in a colocated repository, from its files: running jj would write.

Git's HEAD is only the parent of jj's working-copy commit, which no ref names.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from branchmem.git.commits import Commit, read_each
from branchmem.git.repository import Repository
from branchmem.git.watch import JUJUTSU_CHECKOUT

# The numbers of the fields that we read in jj's protocol buffers.
_CHECKOUT_OPERATION, _CHECKOUT_WORKSPACE = 2, 3
_OPERATION_VIEW = 1
_VIEW_HEAD, _VIEW_WORKING_COPY = 1, 8
_KEY, _VALUE = 1, 2


class Jujutsu(NamedTuple):
    working_copy: Commit
    # The other changes that have no child and were not abandoned.
    heads: list[Commit]


def read_jujutsu(repository: Repository) -> Jujutsu | None:
    """None where jj does not work, or has files that we cannot read."""
    if repository.top is None:
        return None
    store = repository.top / ".jj/repo/op_store"
    try:
        checkout = dict(_read(repository.top / JUJUTSU_CHECKOUT))
        operation = dict(_read(store / "operations" / checkout[_CHECKOUT_OPERATION].hex()))
        view = _read(store / "views" / operation[_OPERATION_VIEW].hex())
        entries = [dict(_fields(value)) for number, value in view if number == _VIEW_WORKING_COPY]
        workspaces = {entry[_KEY]: entry[_VALUE].hex() for entry in entries}
        current = workspaces[checkout[_CHECKOUT_WORKSPACE]]
    except (OSError, LookupError):
        return None
    heads = [value.hex() for number, value in view if number == _VIEW_HEAD]
    commits = read_each(repository, {current, *heads})
    return Jujutsu(commits.pop(current), [*commits.values()]) if current in commits else None


def _read(path: Path) -> list[tuple[int, bytes]]:
    return list(_fields(path.read_bytes())) if path.is_file() else []


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """The number and content of each field that holds bytes."""
    at = 0
    while at < len(message):
        tag, at = _number(message, at)
        value, at = _number(message, at)
        if tag & 7 == 2:  # the value is a length
            yield tag >> 3, message[at : (at := at + value)]


def _number(message: bytes, at: int) -> tuple[int, int]:
    """The variable-length integer at a position, and the position after it."""
    number = 0
    for index, byte in enumerate(message[at : at + 10]):
        number |= (byte & 127) << 7 * index
        if byte < 128:
            return number, at + index + 1
    raise IndexError(at)
