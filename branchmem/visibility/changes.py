"""Reads the changes that may hold an edit: those in a worktree's files, in stashes, in commits."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import cached_property
from itertools import islice

from branchmem.core import limits
from branchmem.core.edits import Edit
from branchmem.core.errors import GitError
from branchmem.core.paths import is_inside
from branchmem.git import worktree
from branchmem.git.commits import Commit
from branchmem.git.diffs import Diffs
from branchmem.git.objects import MISSING, TOO_LARGE, read_objects
from branchmem.git.repository import Repository, Worktree
from branchmem.git.watch import stamp

Stamps = dict[str, tuple[int, int]]  # by absolute path
_Versions = tuple[str, str]  # the names of a file's blobs, before and after
_NO_FILE = "0"


class Files:
    """How the files of one worktree differ from its HEAD. Each is read once."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        # Of each file as it was read: what follows from it holds while it keeps that stamp.
        self.stamps: Stamps = {}
        self._changes: dict[str, Edit | None] = {}
        self._last_clean: dict[str, float | None] = {}

    def change(self, paths: Collection[str]) -> dict[str, Edit]:
        """The edit to each of `paths` that may have one. Only `last_clean` tells for certain."""
        top = self.repository.top
        if top and (new := [p for p in paths if p not in self._changes and is_inside(p)]):
            self.stamps |= {str(top / path): stamp(top / path) for path in new}
            committed = _texts(self.repository, [f"HEAD:{path}" for path in new])
            for path, before in zip(new, committed, strict=True):
                self._changes[path] = _difference(before, worktree.read_text(top / path))
        return {path: edit for path in paths if (edit := self._changes.get(path)) is not None}

    def last_clean(self, paths: Collection[str]) -> dict[str, float]:
        """For each of `paths` that git counts as changed, when it last was not, or 0."""
        if new := [path for path in paths if path not in self._last_clean]:
            self._last_clean |= dict.fromkeys(new) | worktree.last_clean(self.repository, new)
        return {path: time for path in paths if (time := self._last_clean[path]) is not None}

    @cached_property
    def changed_paths(self) -> list[str]:
        return worktree.changed_paths(self.repository)[: limits.EDITED_FILES]


class Worktrees:
    """The files of each worktree of a clone, opened when they are asked for."""

    def __init__(self, repository: Repository, worktrees: Mapping[str, Worktree]) -> None:
        self.here = Files(repository)
        self._all = worktrees
        self._open: dict[str, Files | None] = {repository.worktree_id: self.here}

    def files(self, id_: str) -> Files | None:
        """None where the worktree is gone."""
        if id_ not in self._open:
            found = None
            with suppress(GitError):
                found = Repository.locate(self._all[id_].top) if id_ in self._all else None
            self._open[id_] = Files(found) if found and found.worktree_id == id_ else None
        return self._open[id_]

    def stamps(self) -> Stamps:
        return {p: s for files in self._open.values() if files for p, s in files.stamps.items()}


class Commits:
    """The edits that commits made. They come from the blobs, so that no attribute hides them."""

    def __init__(self, repository: Repository, diffs: Diffs) -> None:
        self._repository = repository
        self._diffs = diffs
        self._edits: dict[_Versions, Edit | None] = {}
        self._is_filtered: dict[str, bool] = {}

    def paths(self, commits: Collection[Commit]) -> dict[Commit, list[str]]:
        """The files that each commit with a parent changed."""
        files = self._diffs.files(commit.pair for commit in commits if commit.parents)
        return {c: [f.path for f in files.get(c.pair, ())] for c in commits if c.parents}

    def changes(self, asked: Sequence[tuple[Commit, Collection[str]]]) -> list[dict[str, Edit]]:
        """For each commit, its edits to those paths. One without a parent adds whole files."""
        files = self._diffs.files(commit.pair for commit, _ in asked if commit.parents)
        versions = [
            {f.path: (f.old_blob, f.new_blob) for f in files.get(c.pair, ()) if f.path in paths}
            if c.parents
            else {path: (_NO_FILE, f"{c.sha}:{path}") for path in paths}
            for c, paths in asked
        ]
        return self._read(versions)

    def stashed(self, stashes: Sequence[str], paths: Collection[str]) -> list[dict[str, Edit]]:
        """For each stash, its edits to those paths, untracked files included."""
        tracked = [{p: (f"{sha}^:{p}", f"{sha}:{p}") for p in paths} for sha in stashes]
        untracked = [{p: (_NO_FILE, f"{sha}^3:{p}") for p in paths} for sha in stashes]
        found = self._read(tracked + untracked)
        return [one | other for one, other in zip(found, found[len(stashes) :], strict=False)]

    def to_store(self, commits: Sequence[Commit]) -> dict[str, dict[str, Edit]]:
        """By id, each commit's edits as an anchor keeps them. Empty commits are left out."""
        files = self._diffs.files(commit.pair for commit in commits)
        changed = [(sha, f) for (sha, _), its in files.items() for f in its[: limits.EDITED_FILES]]
        texts = _texts(self._repository, [b for _, f in changed for b in (f.old_blob, f.new_blob)])
        found: dict[str, dict[str, Edit]] = {}
        for sha, file in changed:
            before, after = islice(texts, 2)
            edit = Edit() if before is None or after is None else Edit.to_store(before, after)
            found.setdefault(sha, {})[file.path] = edit.sample()
        return found

    def filtered(self, paths: Set[str]) -> set[str]:
        """Those of `paths` for which commits hold other bytes than the files, as with Git LFS."""
        if new := paths - self._is_filtered.keys():
            found = worktree.filtered(self._repository, new)
            self._is_filtered |= {path: path in found for path in new}
        return {path for path in paths if self._is_filtered[path]}

    def _read(self, wanted: Sequence[dict[str, _Versions]]) -> list[dict[str, Edit]]:
        edits = self._edits
        new = list({pair for each in wanted for pair in each.values()} - edits.keys())
        texts = _texts(self._repository, [name for pair in new for name in pair])
        edits |= {pair: _difference(*islice(texts, 2)) for pair in new}
        # A commit that names a file with the same blob twice has changed its mode.
        edits |= {pair: Edit() for pair in new if pair[0] == pair[1]}
        return [
            {path: edit for path, pair in each.items() if (edit := edits[pair]) is not None}
            for each in wanted
        ]


def _texts(repository: Repository, names: Sequence[str]) -> Iterator[str | None]:
    """The text of each blob: "" where there is no such file, and None where it is not known."""
    blobs = read_objects(repository, names)
    for name in names:
        blob = next(blobs, TOO_LARGE)
        is_lacking = blob is MISSING and ":" not in name and name.strip("0")
        if blob is TOO_LARGE or is_lacking:
            yield None
        else:  # a blank line tells an empty file from none
            yield "" if blob is MISSING else worktree.as_text(blob.content or b"\n")


def _difference(before: str | None = None, after: str | None = None) -> Edit | None:
    if before is None or after is None:
        return Edit()
    return None if before == after else Edit.to_search(before, after)
