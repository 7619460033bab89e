"""All the verdicts of one checkout, and when they expire."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from branchmem.git.repository import Repository
from branchmem.store.projects import ProjectRef
from branchmem.visibility.rule import Facts

Progress = Callable[[str], None]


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
    # The anchors of the edits that were tried from HEAD's history, in this clone, and thrown away.
    dropped: Sequence[int] = ()

    def holds_for(self, project: ProjectRef, repository: Repository) -> bool:
        """True if nothing has been stored, and no ref has moved, since the view was made."""
        return self.project == project and self.digest == repository.signature().digest
