"""Reads the contents of many files in one git process."""

from __future__ import annotations

import re
from collections.abc import Iterable

from branchmem.git import runner
from branchmem.git.repository import Repository

_HEADER = re.compile(rb"[0-9a-f]+ \w+ (\d+)")


def read_blobs(repository: Repository, names: Iterable[str]) -> dict[str, bytes]:
    """Each "COMMIT:PATH" with its content, which is empty where there is no such file.

    Those that a partial clone cannot read are left out.
    """
    wanted = [name for name in dict.fromkeys(names) if "\n" not in name]
    if not wanted:
        return {}
    output = runner.attempt(repository.folder, "cat-file", "--batch", stdin=wanted).stdout
    found, start = {}, 0
    for name in wanted:
        if (end := output.find(b"\n", start)) < 0:
            break
        header = _HEADER.fullmatch(output[start:end])
        size = int(header[1]) if header else -1
        found[name] = output[end + 1 : end + 1 + size]
        start = end + size + 2
    return found
