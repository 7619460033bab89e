"""A project as one checkout sees it, worked out afresh or read from the cache."""

from __future__ import annotations

from collections.abc import Callable, Set
from dataclasses import dataclass, field
from typing import Any

from branchmem.core.anchors import Anchor, Link, State, Step
from branchmem.git.signature import Signature
from branchmem.store.projects import ProjectRef
from branchmem.visibility.rule import Standpoint

Progress = Callable[[str], None]
Basis = tuple[list[Anchor], list[Link], list[Step]]


@dataclass(frozen=True)
class View:
    """The verdicts for one HEAD. A new View is made whenever any of them could have changed."""

    project: ProjectRef
    # Both None outside git, where nothing is filtered.
    standpoint: Standpoint | None = None
    mask: bytes | None = None
    # The state of the refs that it holds for. None means that it is not to be used again.
    digest: str | None = None
    # False while a slow check is under way: what is visible is proven, and more may follow.
    complete: bool = True
    # What the store held at the project's stamp, which saves the next refresh from reading it.
    basis: Basis | None = field(default=None, compare=False, repr=False)

    def holds_for(self, project: ProjectRef, signature: Signature) -> bool:
        return self.project == project and self.digest == signature.digest

    def to_cache(self) -> list[Any]:
        assert self.standpoint is not None and self.mask is not None
        at = self.standpoint
        facts = {**vars(at), "landed": [*at.landed.values()], "unstored": [*at.unstored.values()]}
        return [self.project, self.digest, facts, self.mask.decode()]

    @classmethod
    def from_cache(cls, saved: Any, project: ProjectRef, signature: Signature) -> View | None:
        """None unless what was saved still holds."""
        if not saved or saved[:2] != [[*project], signature.digest]:
            return None
        _, digest, facts, mask = saved
        sets: dict[str, Set[Any]] = {
            name: set(facts[name]) for name in ("reachable", "unmerged", "on_line", "undone")
        }
        landed = {link[0]: Link(*link) for link in facts["landed"]}
        unstored = {id_: Anchor(State(s), sha, None, id_) for s, sha, _, id_ in facts["unstored"]}
        standpoint = Standpoint(**{**facts, **sets, "landed": landed, "unstored": unstored})
        return cls(project, standpoint, mask.encode(), digest)
