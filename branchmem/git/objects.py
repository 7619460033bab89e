"""Reads many objects at once through `git cat-file`: ids, contents, sizes and trees."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from branchmem.core import limits
from branchmem.git import runner
from branchmem.git.repository import Repository
from branchmem.git.runner import CUT_SHORT

_HEADER = re.compile(rb"([0-9a-f]+) (\w+) (\d+)")
_AT_ONCE = 1_000  # objects
_NO_OBJECT = "0" * 40
_HEX = re.compile("[0-9a-fA-F]{4,64}")
_MODES = (b"100644", b"100755", b"100664", b"120000", b"40000", b"160000")

ABSENT = b""  # in the place of an object's id


class GitObject(NamedTuple):
    kind: bytes
    id_size: int
    content: bytes


MISSING = GitObject(b"", 0, b"")
TOO_LARGE = GitObject(b"too large", 0, b"")


def read_objects(repository: Repository, names: Sequence[str]) -> Iterator[GitObject]:
    """The object for each id or "COMMIT:PATH", MISSING or TOO_LARGE, for as long as git answers.

    In a partial clone, git may stop at an object that it would have to fetch.
    """
    done = 0
    while lines := [_as_line(repository, name) for name in names[done : done + _AT_ONCE]]:
        asking = ("cat-file", "--batch", "--buffer")
        result = runner.attempt(
            repository.folder, *asking, stdin=lines, most_bytes=limits.READ_AT_ONCE
        )
        found = list(_parse_objects(result.stdout))
        yield from found
        done += len(found)
        if not found or result.returncode not in (0, CUT_SHORT):
            return


def _parse_objects(output: bytes) -> Iterator[GitObject]:
    """The objects in git's output, less one that is cut off and could be asked for again."""
    start = 0
    while (end := output.find(b"\n", start)) >= 0:
        header = _HEADER.fullmatch(output, start, end)
        start = end + 1 + (int(header[3]) + 1 if header else 0)
        if not header:
            yield MISSING
        elif int(header[3]) > limits.LARGEST_FILE:
            yield TOO_LARGE
        elif start <= len(output):
            yield GitObject(header[2], len(header[1]) // 2, output[end + 1 : start - 1])


def _as_line(repository: Repository, name: str) -> str:
    """A name that git would not read back from one line is replaced by its object's id."""
    if "\0" in name:
        return _NO_OBJECT
    if "\n" not in name and not name.endswith("\r"):
        return name
    found = runner.attempt(repository.folder, "rev-parse", "--quiet", "--verify", name)
    return _NO_OBJECT if found.returncode else runner.decode(found.stdout).strip()


def full_commit_ids(repository: Repository, ids: Iterable[str]) -> dict[str, str]:
    """The full id for each whole or abbreviated one that names a commit in this clone."""
    asked = sorted(set(filter(_HEX.fullmatch, ids)))
    if not asked:
        return {}
    questions = (f"{id_}^{{commit}}" for id_ in asked)
    answers = repository.git("cat-file", "--batch-check=%(objectname)", stdin=questions)
    return {
        id_: answer
        for id_, answer in zip(asked, answers.splitlines(), strict=True)
        # A branch can have a name that looks like an id.
        if _HEX.fullmatch(answer) and answer.startswith(id_.lower())
    }


def read_blobs(repository: Repository, names: Iterable[str]) -> dict[str, bytes]:
    """The content for each id or "COMMIT:PATH", which is empty where there is no such file.

    Files that are too large, alone or together, or that a partial clone lacks, are left out.
    """
    wanted, room = list(dict.fromkeys(names)), limits.BLOBS_KEPT
    contents = {}
    for name, blob in zip(wanted, read_objects(repository, wanted), strict=False):
        if blob is not TOO_LARGE and len(blob.content) <= room:
            contents[name] = blob.content
            room -= len(blob.content)
    return contents


def read_versions(
    repository: Repository, wanted: Iterable[tuple[str, str]]
) -> dict[tuple[str, str], bytes]:
    """For each commit and path, the id of that file or folder, or ABSENT.

    Where this clone lacks the commit or its tree, there is no answer.
    """
    folders: dict[str, dict[str, list[str]]] = defaultdict(lambda: {"": []})
    for commit, path in wanted:
        folders[commit].setdefault(path.rpartition("/")[0], []).append(path)
    asked = [(commit, folder) for commit, own in folders.items() for folder in own]

    versions, present = {}, set()
    trees = read_objects(repository, [f"{commit}:{folder}" for commit, folder in asked])
    for (commit, folder), tree in zip(asked, trees, strict=False):
        if not folder and tree.kind == b"tree":
            present.add(commit)
        if commit in present and tree is not TOO_LARGE:
            for path in folders[commit][folder]:
                versions[commit, path] = _entry(tree, path.rpartition("/")[2])
    return versions


def _entry(folder: GitObject, name: str) -> bytes:
    """A tree is a run of "MODE NAME\\0ID"; searching it is much faster than parsing it."""
    kind, id_size, tree = folder
    if kind != b"tree":
        return ABSENT
    label = f" {name}\0".encode()
    at = tree.find(label)
    while at >= 0 and not tree.endswith(_MODES, 0, at):
        at = tree.find(label, at + 1)
    return ABSENT if at < 0 else tree[at + len(label) : at + len(label) + id_size]
