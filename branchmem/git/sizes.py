"""Reads the sizes of files, which git knows without unpacking them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from branchmem.git import runner
from branchmem.git.diffs import Pair
from branchmem.git.patches import FileChange
from branchmem.git.repository import Repository


def file_growths(
    repository: Repository, changes: Mapping[Pair, Sequence[FileChange]]
) -> dict[Pair, dict[str, int]]:
    """The bytes that each change added to each file. One that lacks a blob here is left out."""
    every_file = (file for files in changes.values() for file in files)
    sizes = _blob_sizes(repository, (blob for file in every_file for blob in file.blobs))
    return {
        pair: {f.path: sizes.get(f.new_blob, 0) - sizes.get(f.old_blob, 0) for f in files}
        for pair, files in changes.items()
        if all(blob in sizes for file in files for blob in file.blobs)
    }


def _blob_sizes(repository: Repository, blobs: Iterable[str]) -> dict[str, int]:
    """In a partial clone, git may stop at one that it would have to fetch."""
    wanted = list(dict.fromkeys(blobs))
    asking = ("cat-file", "--buffer", "--batch-check=%(objectsize)")
    answers = runner.attempt(repository.folder, *asking, stdin=wanted).stdout.split(b"\n")[:-1]
    return {blob: int(size) for blob, size in zip(wanted, answers, strict=False) if size.isdigit()}
