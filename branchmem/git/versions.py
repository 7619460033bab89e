"""Says which version of a file a commit has, from trees alone, which a blobless clone has too."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from branchmem.git import runner
from branchmem.git.repository import Repository

ABSENT = b""

_MODES = (b"100644", b"100755", b"100664", b"120000", b"40000", b"160000")
_HEADER = re.compile(rb"([0-9a-f]+) (\w+) (\d+)")
_TREES_AT_ONCE = 1_000  # keeps memory flat when a whole store is listed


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
    trees = _trees(repository, [f"{commit}:{folder}" for commit, folder in asked])
    for (commit, folder), (tree, id_size) in zip(asked, trees, strict=False):
        if not folder and id_size:
            present.add(commit)
        if commit in present:
            for path in folders[commit][folder]:
                versions[commit, path] = _entry(tree, path.rpartition("/")[2], id_size)
    return versions


def first_parents(repository: Repository, head: str, count: int) -> list[tuple[int, str]]:
    """The time and id of `head` and of what its branch was at before, newest first."""
    options = ("--first-parent", "--timestamp", f"--max-count={count}")
    words = repository.git("rev-list", *options, head, "--").split()
    return list(zip(map(int, words[::2]), words[1::2], strict=True))


def changed_on_branch(repository: Repository, head: str, others: Sequence[str]) -> list[str]:
    """The files that `head` has changed since it last met any of `others`."""
    base = repository.ask("merge-base", head, *others)
    if base is None:
        return []
    return repository.git("diff-tree", "-r", "-z", "--name-only", base, head).split("\0")[:-1]


def _trees(repository: Repository, names: Sequence[str]) -> Iterator[tuple[bytes, int]]:
    """Each tree, with the size of an id in it, for as long as git answers. No tree is b"", 0."""
    for first in range(0, len(names), _TREES_AT_ONCE):
        batch = names[first : first + _TREES_AT_ONCE]
        result = runner.attempt(repository.folder, "cat-file", "--batch", "--buffer", stdin=batch)
        output, start = result.stdout, 0
        while (end := output.find(b"\n", start)) >= 0:
            header = _HEADER.fullmatch(output, start, end)
            start = end + 1 + (int(header[3]) + 1 if header else 0)
            if header and header[2] == b"tree":
                yield output[end + 1 : start - 1], len(header[1]) // 2
            else:
                yield b"", 0
        if result.returncode:
            return


def _entry(tree: bytes, name: str, id_size: int) -> bytes:
    """A tree is a run of "MODE NAME\\0ID"; searching it is much faster than parsing it."""
    label = f" {name}\0".encode()
    at = tree.find(label)
    while at >= 0 and not tree.endswith(_MODES, 0, at):
        at = tree.find(label, at + 1)
    return ABSENT if at < 0 else tree[at + len(label) : at + len(label) + id_size]
