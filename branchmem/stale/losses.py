"""Compares subjects with HEAD, and says what is gone."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from typing import Literal, NamedTuple

from branchmem.core.edits import line_hashes
from branchmem.core.parts import DECISION
from branchmem.core.text import one_line
from branchmem.git.objects import read_versions
from branchmem.stale.snapshot import Snapshot
from branchmem.stale.subjects import Subject, Work, names_among, names_in, read_texts
from branchmem.visibility.rule import Facts


class Loss(NamedTuple):
    """What is gone. `file` and `name` count among the observation's own, so it holds no text."""

    kind: Literal["lines", "name", "file", "revert"]
    file: int = 0
    name: int = 0


class _Content(NamedTuple):
    """What a file holds at HEAD: the hashes of its lines, and those of the names asked about."""

    lines: Set[int] = frozenset()
    names: Set[str] = frozenset()


_DELETED = _Content()


def revert_of(work: Work, facts: Facts, snapshot: Snapshot) -> str | None:
    """The revert that undid the commit of an observation, under any id that it has had."""
    if not (work.holder and snapshot.reverted):
        return None
    commits = [work.commit, *(link.new for link in facts.way_in(work.commit)), work.holder]
    return next((snapshot.reverted[sha] for sha in commits if sha in snapshot.reverted), None)


def describe(loss: Loss, work: Work, revert: str | None) -> str:
    """The loss in a few words."""
    if loss.kind == "revert":
        return f"reverted by {revert:.7}"
    path = one_line(work.paths[loss.file], 80)
    if loss.kind == "name":
        return f"`{one_line(names_in(work.observation)[loss.name], 60)}` is gone from {path}"
    return f"most of its lines are gone from {path}" if loss.kind == "lines" else f"{path} is gone"


def losses_of(
    works: Sequence[Work], subjects: Sequence[Subject], facts: Facts, snapshot: Snapshot
) -> list[Loss | None]:
    """For each observation, what is gone that makes it stale, if anything."""
    contents = _contents(subjects, snapshot)
    found: list[Loss | None] = []
    for work, subject in zip(works, subjects, strict=True):
        # Of a file that cannot be read, nothing is claimed.
        lost = {
            file.path: len(file.lines - contents[file.path].lines)
            for file in subject
            if file.path in contents
        }
        written = sum(len(file.lines) for file in subject)
        is_intact = written > 0 and 2 * sum(lost.values()) <= written
        revert = revert_of(work, facts, snapshot)
        if revert and not is_intact and _went_with(revert, work, snapshot):
            found.append(Loss("revert"))
        elif loss := _named_loss(work, subject, contents, title_only=written > 0):
            found.append(loss)
        elif written:
            path = max(lost, key=lost.__getitem__, default="")
            found.append(None if is_intact else _in_file(work, path, contents, "lines"))
        else:
            found.append(_most_files(work, subject, contents))
    return found


def _contents(subjects: Sequence[Subject], snapshot: Snapshot) -> dict[str, _Content]:
    """What HEAD has in each file of the subjects, under its old path. No entry if unreadable."""
    wanted: dict[str, set[str]] = defaultdict(set)
    for subject in subjects:
        names = {name for file in subject for name in file.names}
        for file in subject:
            wanted[file.path].update(names)
    if not (wanted and snapshot.tree):
        return {}
    now = {path: snapshot.path_now(path) for path in wanted}
    found = {path: _DELETED for path in wanted if not now[path]}
    with_lines = {file.path for subject in subjects for file in subject if file.lines}
    paths = [path for path in wanted if now[path] and (wanted[path] or path in with_lines)]
    texts = read_texts(snapshot.repository, [f"{snapshot.head}:{now[path]}" for path in paths])
    for path, text in zip(paths, texts, strict=False):
        if text is not None:
            lines = line_hashes(text) if path in with_lines else frozenset()
            found[path] = _Content(lines, names_among(wanted[path], text))
    return found


def _went_with(revert: str, work: Work, snapshot: Snapshot) -> bool:
    """True if the observation was part of the reverted work, not merely stored at its commit."""
    observation = work.observation
    was_carried = observation.commit_sha != work.holder
    if was_carried or len(snapshot.reverts[revert]) > 1:
        return True
    if not work.paths:
        return observation.type != DECISION or observation.supersedes is not None
    before, after = f"{work.holder}^", f"{work.holder}"
    asked = [(commit, path) for commit in (before, after) for path in work.paths]
    versions = read_versions(snapshot.repository, asked)
    return any(versions.get((before, path)) != versions.get((after, path)) for path in work.paths)


def _named_loss(
    work: Work, subject: Subject, contents: Mapping[str, _Content], *, title_only: bool
) -> Loss | None:
    """A file or name in the title that is gone or, unless `title_only`, most names in the text."""
    for file in subject:
        is_named = posixpath.basename(file.path) in work.observation.headline
        if is_named and contents.get(file.path) is _DELETED:
            return _in_file(work, file.path, contents, "file")
    if not any(file.names for file in subject):
        return None
    left = {name for file in subject for name in contents.get(file.path, _DELETED).names}
    gone: dict[str, Loss] = {}
    kept = 0
    for number, name in enumerate(names_in(work.observation)):
        homes = [file.path for file in subject if name in file.names]
        if homes and name not in left and all(path in contents for path in homes):
            gone[name] = _in_file(work, homes[0], contents, "name", number)
        elif homes:
            kept += 1
    in_title = gone.keys() & names_in(work.observation, title_only=True)
    return next(iter(gone.values())) if in_title or (len(gone) > kept and not title_only) else None


def _most_files(work: Work, subject: Subject, contents: Mapping[str, _Content]) -> Loss | None:
    """The loss of most of the files that it changed or, if it changed none, that it read."""
    paths = [file.path for file in subject if file.path in work.paths[: work.modified or None]]
    deleted = [path for path in paths if contents.get(path) is _DELETED]
    return _in_file(work, deleted[0], contents, "file") if 2 * len(deleted) > len(paths) else None


def _in_file(
    work: Work,
    path: str,
    contents: Mapping[str, _Content],
    kind: Literal["lines", "name", "file"],
    name: int = 0,
) -> Loss:
    """A loss in `path`, which is that of the file itself where it was deleted."""
    return Loss("file" if contents[path] is _DELETED else kind, work.paths.index(path), name)
