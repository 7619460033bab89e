"""What a writer's ref holds. docs/transfer.md describes it."""

from __future__ import annotations

import json
from typing import Any

from msgspec import Struct

from branchmem.core.errors import InputError
from branchmem.transfer.format import Commit, FingerprintRecord, LinkRecord, Name, record

VERSION = 1
REFS = "refs/branchmem/"
MANIFEST = "manifest.json"
OBSERVATIONS = "observations/"
EVIDENCE = "evidence/"
# In a manifest, the remote that holds the ref.
THIS = "this"

# In bytes. A file is cut after a quarter of its limit, which leaves room for the longest line.
LARGEST_FILE = 32 << 20
LARGEST_REF = 2 << 30
MOST_FILES = 50_000


class Manifest(Struct, omit_defaults=True):
    """Who wrote a ref, and for which project."""

    format: int
    project: Name
    author: Name | None = None
    # Whether the name was chosen, as with BRANCHMEM_PROJECT, and is not just the clone's.
    named: bool = False
    root: Commit | None = None
    # Digests of where the code is hosted.
    origin: Name | None = None
    remotes: tuple[Name, ...] = ()

    def is_same_project(self, other: Manifest) -> bool:
        """As for clones in one store: a shared history is not enough, as a template gives one."""
        if (self.named or other.named) and self.project != other.project:
            return False
        if self.origin and self.origin == other.origin:
            return True
        if self.root and other.root and self.root != other.root:
            return False
        if self.remotes and other.remotes:
            return not set(self.remotes).isdisjoint(other.remotes)
        return bool(self.root and other.root)


class Evidence(Struct):
    links: list[LinkRecord] = []
    fingerprints: list[FingerprintRecord] = []


def parse(data: bytes) -> Any:
    try:
        return json.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        raise InputError("this is not JSON") from None


class NewerFormatError(InputError):
    pass


def parse_manifest(data: bytes) -> Manifest:
    try:
        fields = parse(data)
        version = fields.get("format") if isinstance(fields, dict) else None
        if not (isinstance(version, int) and version > VERSION):
            return record(fields, Manifest)
    except InputError as error:
        raise InputError(f"{MANIFEST}: {error}") from None
    raise NewerFormatError(f"is in format {version!r:.9}; upgrade branchmem to read it")
