"""Works out what an observation is about: its subject.

That is its files, as they were at its commit, the lines that its work wrote there, and the names
of code that it mentions.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from functools import lru_cache
from typing import NamedTuple

from branchmem.core.anchors import State
from branchmem.core.edits import Edit, line_hashes, loose_hash
from branchmem.core.paths import from_named_folder, is_inside, relative
from branchmem.core.records import Observation
from branchmem.git.objects import ABSENT, read_objects, read_versions
from branchmem.git.repository import Repository
from branchmem.git.worktree import as_text
from branchmem.store.read import Stored
from branchmem.visibility.rule import Facts

_MOST_FILES = 40  # that an observation read, and that it changed
_MOST_NAMES, _LONGEST_TEXT = 20, 4_000

_LETTER = re.compile(r"\w")
_QUOTED = re.compile(r"`([^`\s/]{3,100})`")
_IDENTIFIER = re.compile(r"[^\W\d]\w{2,}")
# A word that only code would spell so: snake_case, camelCase or a call.
_CODE = re.compile(r"(?<![\w/-])(?=\w*(?:[^\W_]_+[^\W_]|[a-z][A-Z][a-z]|\w\(\)))(\w{3,})\b(?!/)")


class Work(NamedTuple):
    """An observation, with where its subject is to be found."""

    observation: Observation
    # Its files as git has them. The first `modified` are those that it changed.
    paths: Sequence[str]
    modified: int
    # The commit that holds its work by itself, and the one in HEAD's history that holds it now.
    commit: str | None = None
    holder: str | None = None
    # The edits that were seen as it was made. None if `commit` is not its own work.
    edits: Mapping[str, Edit] | None = None


class File(NamedTuple):
    """One file of a subject, with the hashes of its lines."""

    path: str
    blob: str
    lines: Set[int]


Subject = Sequence[File]


def work_of(stored: Stored, holder: str | None, facts: Facts, tops: Sequence[str]) -> Work:
    """Where to find the subject of a visible observation, whose work `holder` holds.

    `tops` are the checkout's folder and the name of its clone.
    """
    observation = stored.observation
    modified = _paths(observation.files_modified[:_MOST_FILES], *tops, observation.project)
    paths = tuple(
        modified | _paths(observation.files_read[:_MOST_FILES], *tops, observation.project)
    )
    anchor = stored.anchor and facts.latest(stored.anchor)
    if not (anchor and anchor.commit and (own := facts.holder(anchor.commit))):
        return Work(observation, paths, len(modified), holder, holder)
    if anchor.state is not State.COMMITTED:
        return Work(observation, paths, len(modified), own, holder)
    # An amend or a rebase is the same work, reworked. A squash mixes it with other work.
    copies = [link.new for link in facts.way_in(anchor.commit) if link.kind != "squash"]
    commit = [anchor.commit, *copies][-1]
    edits = anchor.origin.edits if anchor.origin else {}
    return Work(observation, paths, len(modified), commit, own, edits)


@lru_cache(maxsize=1 << 14)
def _paths(paths: tuple[str, ...], top: str, *names: str) -> dict[str, None]:
    """The paths as git has them. An imported one may start in another clone, of those `names`."""
    found: dict[str, None] = {}
    for path in paths:
        if not is_inside(path):
            path = from_named_folder(relative(path, top), names)
        if is_inside(path) and path.isprintable() and (path := posixpath.normpath(path)) != ".":
            found[path] = None
    return found


def subjects_of(repository: Repository, works: Sequence[Work]) -> list[Subject]:
    """The subject of each: from its commit or, where this clone lacks that, from its holder."""
    found = _from_commits(repository, works)
    lacking = [work for work in works if work.observation.id not in found and work.holder]
    held = _from_commits(repository, [work._replace(commit=work.holder) for work in lacking])
    for work in lacking:
        # A squash has other work's lines too, and lacks those that the branch itself replaced.
        recorded = work.edits or {}
        found[work.observation.id] = [
            file._replace(lines=recorded[file.path].added) if file.path in recorded else file
            for file in held.get(work.observation.id, ())
        ]
    return [found.get(work.observation.id, ()) for work in works]


class _Change(NamedTuple):
    before: bytes  # the blob's id, or ABSENT
    after: bytes
    edit: Edit


def _from_commits(repository: Repository, works: Sequence[Work]) -> dict[int, Subject]:
    """The subjects by the observations' ids, where this clone has the commit."""
    asked = {(f"{work.commit}", path) for work in works for path in work.paths}
    asked |= {(f"{work.commit}^", path) for work in works for path in work.paths[: work.modified]}
    versions = read_versions(repository, asked)
    # All of a first commit is new. In a shallow clone, a commit may only seem to be the first.
    without_parent = None if repository.is_shallow else ABSENT

    changes: dict[tuple[int, str], _Change] = {}
    for work in works:
        for path in work.paths[: work.modified] if work.edits is not None else ():
            before = versions.get((f"{work.commit}^", path), without_parent)
            after = versions.get((f"{work.commit}", path))
            if after and before not in (None, after):
                edit = (work.edits or {}).get(path, Edit())
                changes[work.observation.id, path] = _Change(before or ABSENT, after, edit)
    written = _lines_written(repository, set(changes.values()))
    lines = {key: written.get(change, set()) for key, change in changes.items()}

    found: dict[int, Subject] = {}
    for work in works:
        its = {path: versions.get((f"{work.commit}", path)) for path in work.paths}
        if None not in its.values():
            id_ = work.observation.id
            found[id_] = [
                File(path, blob.hex(), lines.get((id_, path), set()))
                for path, blob in its.items()
                if blob
            ]
    return found


def _lines_written(repository: Repository, changes: Collection[_Change]) -> dict[_Change, set[int]]:
    """The hashes of the lines that each change wrote, where the clone has the contents."""
    ids = [id_.hex() for change in changes for id_ in (change.before or change.after, change.after)]
    texts, found = read_texts(repository, ids), {}
    for change, old, new in zip(changes, texts, texts, strict=False):
        if old is not None and new is not None:
            before = set(old.split("\n")) if change.before else set()
            after = set(new.split("\n"))
            added = _own_part(change.edit, [*filter(_LETTER.search, after - before)])
            # A line that was only indented or requoted is not new.
            found[change] = set(map(loose_hash, added)) - set(map(loose_hash, before - after))
    return found


def _own_part(edit: Edit, added: Sequence[str]) -> Sequence[str]:
    """The lines of a commit that `edit` wrote, or all of them if it was reworked or not seen."""
    if not edit.added:
        return () if edit.removed else added
    own = [line for line in added if not edit.added.isdisjoint(line_hashes(line))]
    return own if 2 * len(own) >= len(edit.added) else added


def read_texts(repository: Repository, names: Sequence[str]) -> Iterator[str | None]:
    """The text of each blob, or None where it is binary, too large or not in this clone."""
    for kind, _, content in read_objects(repository, names):
        yield as_text(content) if kind == b"blob" else None


def names_in(observation: Observation, *, title_only: bool = False) -> list[str]:
    """The names in an observation, those of its title first."""
    texts = [observation.headline, "" if title_only else (observation.narrative or "")]
    found = (
        name
        for text in (text[:_LONGEST_TEXT] for text in texts)
        for name in (*_IDENTIFIER.findall(" ".join(_QUOTED.findall(text))), *_CODE.findall(text))
    )
    return list(dict.fromkeys(found))[:_MOST_NAMES]


def has_name(text: str, name: str) -> bool:
    """True if `text` has `name` as a whole word."""
    at = text.find(name)
    while at >= 0 and ((at and _LETTER.match(text, at - 1)) or _LETTER.match(text, at + len(name))):
        at = text.find(name, at + 1)
    return at >= 0
