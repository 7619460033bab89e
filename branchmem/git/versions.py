"""Says which version of a file a commit has, from trees alone, which a blobless clone has too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from branchmem.git.objects import GitObject, read_objects
from branchmem.git.repository import Repository

ABSENT = b""

_MODES = (b"100644", b"100755", b"100664", b"120000", b"40000", b"160000")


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
        if commit in present:
            for path in folders[commit][folder]:
                versions[commit, path] = _entry(tree, path.rpartition("/")[2])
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
