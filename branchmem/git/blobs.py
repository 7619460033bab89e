"""Reads the contents of many files at once."""

from __future__ import annotations

from collections.abc import Iterable

from branchmem.git.objects import read_objects
from branchmem.git.repository import Repository


def read_blobs(repository: Repository, names: Iterable[str]) -> dict[str, bytes]:
    """Each "COMMIT:PATH" with its content, which is empty where there is no such file.

    Those that a partial clone cannot read are left out.
    """
    wanted = list(dict.fromkeys(names))
    found = zip(wanted, read_objects(repository, wanted), strict=False)
    return {name: blob.content for name, blob in found}
