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
from branchmem.stale.subjects import Subject, Work, has_name, names_in, read_texts
from branchmem.visibility.rule import Facts


class Loss(NamedTuple):
    """What is gone. So that it holds no text, `file` and `name` are positions in its lists."""

    kind: Literal["lines", "name", "file", "revert"]
    file: int = 0
    name: int = 0


class _Case(NamedTuple):
    """An observation, its subject, and the names whose loss would make it stale."""

    work: Work
    subject: Subject
    names: Sequence[str]


class _Content(NamedTuple):
    """What a file holds at HEAD: the hashes of its lines, and those of the names asked about."""

    lines: Set[int] = frozenset()
    names: Set[str] = frozenset()


_DELETED = _Content()
# By a file's old path. One that cannot be read has no entry, and nothing is claimed of it.
_Contents = Mapping[str, _Content]


def revert_of(work: Work, facts: Facts, snapshot: Snapshot) -> str | None:
    """The revert that undid the commit of an observation, under any id that it has had."""
    if not (work.holder and (reverted := snapshot.reverted)):
        return None
    for commit in work.commit, *(link.new for link in facts.way_in(work.commit)), work.holder:
        if commit in reverted:
            return reverted[commit]
    return None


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
    # Where it wrote lines, those say more than a name that its text mentions in passing.
    cases = [
        _Case(work, files, names_in(work.observation, title_only=any(f.lines for f in files)))
        for work, files in zip(works, subjects, strict=True)
    ]
    now = _contents(cases, snapshot)
    before = _names_before(cases, now, snapshot)
    return [
        _loss(case, now, before, revert_of(case.work, facts, snapshot), snapshot) for case in cases
    ]


def _loss(
    case: _Case,
    now: _Contents,
    before: Mapping[str, Set[str]],
    revert: str | None,
    snapshot: Snapshot,
) -> Loss | None:
    work, subject, _ = case
    lost = {f.path: len(f.lines - now[f.path].lines) for f in subject if f.path in now}
    written = sum(len(file.lines) for file in subject)
    is_intact = written > 0 and 2 * sum(lost.values()) <= written
    if revert and not is_intact and _went_with(revert, work, snapshot):
        return Loss("revert")
    if loss := _file_in_title(case, now) or _name_loss(case, now, before):
        return loss
    if not written:
        return _most_files(case, now)
    return None if is_intact else _in_file(work, max(lost, key=lost.__getitem__), now, "lines")


def _contents(cases: Sequence[_Case], snapshot: Snapshot) -> _Contents:
    """What HEAD has in each file of the subjects."""
    wanted: dict[str, set[str]] = defaultdict(set)
    for _, subject, names in cases:
        for file in subject:
            wanted[file.path].update(names)
    if not (wanted and snapshot.tree):
        return {}
    now = {path: snapshot.path_now(path) for path in wanted}
    found = {path: _DELETED for path in wanted if not now[path]}
    with_lines = {file.path for case in cases for file in case.subject if file.lines}
    paths = [path for path in wanted if now[path] and (wanted[path] or path in with_lines)]
    texts = read_texts(snapshot.repository, [f"{snapshot.head}:{now[path]}" for path in paths])
    for path, text in zip(paths, texts, strict=False):
        if text is not None:
            lines = line_hashes(text) if path in with_lines else frozenset()
            found[path] = _Content(lines, {name for name in wanted[path] if has_name(text, name)})
    return found


def _missing(case: _Case, now: _Contents) -> list[str]:
    """The names that none of its files has at HEAD."""
    held = [now[file.path].names for file in case.subject if file.path in now]
    return [name for name in case.names if not any(name in names for names in held)]


def _names_before(
    cases: Sequence[_Case], now: _Contents, snapshot: Snapshot
) -> dict[str, set[str]]:
    """The missing names that each old version of a file had, by its blob's id."""
    wanted: dict[str, set[str]] = defaultdict(set)
    for case in cases:
        for file in case.subject if (names := _missing(case, now)) else ():
            if file.path in now and not snapshot.has(file.path, file.blob):
                wanted[file.blob].update(names)
    texts = zip(wanted, read_texts(snapshot.repository, list(wanted)), strict=False)
    return {
        blob: {name for name in wanted[blob] if has_name(text or "", name)} for blob, text in texts
    }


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


def _file_in_title(case: _Case, now: _Contents) -> Loss | None:
    """The loss of a file that the title names."""
    title = case.work.observation.headline
    deleted = (file.path for file in case.subject if now.get(file.path) is _DELETED)
    path = next((path for path in deleted if has_name(title, posixpath.basename(path))), None)
    return _in_file(case.work, path, now, "file") if path else None


def _name_loss(case: _Case, now: _Contents, before: Mapping[str, Set[str]]) -> Loss | None:
    """The loss of a name in the title, or of most of the names that its files had."""
    missing = _missing(case, now)
    gone = [
        (name, f.path) for name in missing for f in case.subject if name in before.get(f.blob, ())
    ]
    if not gone:
        return None
    name, path = gone[0]
    in_title = name in names_in(case.work.observation, title_only=True)
    if in_title or len(dict(gone)) > len(case.names) - len(missing):
        return _in_file(case.work, path, now, "name", case.names.index(name))
    return None


def _most_files(case: _Case, now: _Contents) -> Loss | None:
    """The loss of most of the files that it changed or, if it changed none, that it read."""
    work = case.work
    paths = [file.path for file in case.subject if file.path in work.paths[: work.modified or None]]
    deleted = [path for path in paths if now.get(path) is _DELETED]
    return _in_file(work, deleted[0], now, "file") if 2 * len(deleted) > len(paths) else None


def _in_file(
    work: Work, path: str, now: _Contents, kind: Literal["lines", "name", "file"], name: int = 0
) -> Loss:
    """A loss in `path`, which is that of the file itself where it was deleted."""
    return Loss("file" if now[path] is _DELETED else kind, work.paths.index(path), name)
