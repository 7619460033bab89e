"""Works out what an observation is about: its subject.

That is what its files held at its commit: the lines that its work wrote there, and the names that
its text mentions.
"""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from branchmem.core.anchors import State
from branchmem.core.edits import Edit, line_hashes, loose_hash
from branchmem.core.paths import from_named_folder, is_inside, relative
from branchmem.core.records import Observation
from branchmem.git.objects import ABSENT, read_objects, read_versions
from branchmem.git.repository import Repository
from branchmem.store.read import Stored
from branchmem.visibility.rule import Facts

# Of one observation.
_MOST_FILES, _MOST_NAMES, _LONGEST_TEXT = 40, 20, 4_000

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
    lines: Set[int]
    names: Set[str]


Subject = Sequence[File]


def work_of(stored: Stored, holder: str | None, facts: Facts, repository: Repository) -> Work:
    """Where to find the subject of a visible observation, whose work `holder` holds."""
    observation = stored.observation
    modified = _paths(observation.files_modified, observation.project, repository)
    paths = list(modified | _paths(observation.files_read, observation.project, repository))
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


def _paths(paths: Sequence[str], project: str, repository: Repository) -> dict[str, None]:
    """The paths as git has them. An imported one may start in another machine's clone."""
    found: dict[str, None] = {}
    for path in paths[:_MOST_FILES]:
        if not is_inside(path):
            path = relative(path, str(repository.folder))
            path = from_named_folder(path, [project, repository.clone_folder.name])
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
    names = {work.observation.id: names_in(work.observation) for work in works if work.paths}
    wanted: dict[bytes, set[str]] = defaultdict(set)
    for work in works:
        for number, path in enumerate(work.paths):
            before = versions.get((f"{work.commit}^", path), without_parent)
            if not (after := versions.get((f"{work.commit}", path))):
                continue
            wanted[after].update(names[work.observation.id])
            if number < work.modified and work.edits is not None and before not in (None, after):
                edit = work.edits.get(path, Edit())
                changes[work.observation.id, path] = _Change(before or ABSENT, after, edit)
    written = _lines_written(repository, set(changes.values()))
    blobs = [blob for blob in wanted if wanted[blob]]
    texts = zip(blobs, read_texts(repository, [blob.hex() for blob in blobs]), strict=False)
    held = {blob: names_among(wanted[blob], text or "") for blob, text in texts}

    def file(id_: int, path: str, blob: bytes) -> File:
        change = changes.get((id_, path))
        lines = written.get(change, set()) if change else set()
        return File(path, lines, held.get(blob, set()).intersection(names[id_]))

    found: dict[int, Subject] = {}
    for work in works:
        its = {path: versions.get((f"{work.commit}", path)) for path in work.paths}
        if None not in its.values():
            id_ = work.observation.id
            found[id_] = [file(id_, path, blob) for path, blob in its.items() if blob]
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
        yield content.decode(errors="replace") if kind == b"blob" and b"\0" not in content else None


def names_in(observation: Observation, *, title_only: bool = False) -> list[str]:
    """The names of code that an observation mentions, from its title first."""
    texts = [observation.headline, "" if title_only else (observation.narrative or "")]
    found = (
        name
        for text in (text[:_LONGEST_TEXT] for text in texts)
        for name in (*_IDENTIFIER.findall(" ".join(_QUOTED.findall(text))), *_CODE.findall(text))
    )
    return list(dict.fromkeys(found))[:_MOST_NAMES]


def names_among(names: Iterable[str], text: str) -> set[str]:
    """The `names` that `text` has as whole words."""

    def has(word: str) -> bool:
        at = text.find(word)
        while at >= 0 and (
            (at and _LETTER.match(text, at - 1)) or _LETTER.match(text, at + len(word))
        ):
            at = text.find(word, at + 1)
        return at >= 0

    return set(filter(has, names))
