"""All the verdicts of one checkout, and when they expire."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from branchmem.git.repository import Repository
from branchmem.git.watch import stamp
from branchmem.store.projects import ProjectRef
from branchmem.visibility.rule import Facts

Progress = Callable[[str], None]


class Target(NamedTuple):
    """What a view is of: a worktree of a clone or, with a revision, no files but that commit."""

    repository: Repository
    clone: str
    revision: str | None = None

    @property
    def worktree(self) -> str:
        return "" if self.revision else self.repository.worktree_id

    def key(self, database: str, project: ProjectRef) -> tuple[object, ...]:
        """The key of a cache file that all views of the clone share."""
        return database, project.id, self.clone, self.repository.history_depth()


@dataclass(frozen=True)
class View:
    """The verdicts for one HEAD. A new View is made whenever any of them could have changed."""

    project: ProjectRef
    # Both None outside git, where nothing is filtered.
    facts: Facts | None = None
    mask: bytes | None = None
    # The state of the refs that it holds for. None means that it is not to be used again.
    digest: str | None = None
    # False while a slow survey is under way: what is visible is proven, and more may follow.
    complete: bool = True
    # The anchors of the edits that were tried from HEAD's history, in this clone, and dropped.
    dropped: Sequence[int] = ()
    # Where the hidden work is, to follow "3 observations hidden, ".
    hidden_where: str = "on other branches"
    default_branch: str | None = None
    # The working files that it rests on, each with its stamp.
    stamps: Mapping[str, tuple[int, int]] = field(default_factory=dict)

    def holds_for(self, project: ProjectRef, repository: Repository) -> bool:
        """True if nothing has been stored, no ref has moved, and none of its files has changed."""
        return self.has_refs_of(project, repository) and all(
            stamp(path) == last for path, last in self.stamps.items()
        )

    def has_refs_of(self, project: ProjectRef, repository: Repository) -> bool:
        """True if it holds but for the working files."""
        return self.project == project and self.digest == repository.signature().digest
