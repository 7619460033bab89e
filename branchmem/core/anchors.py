"""Anchors, and the evidence that is stored beside them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from functools import cached_property
from typing import NamedTuple

from branchmem.core.digests import digest
from branchmem.core.edits import Edit


class State(str, Enum):
    """How far an anchor has got."""

    COMMITTED = "committed"  # it has its commit: its own, or the one that carried it
    PENDING = "ahead"  # its commit is still to come
    FALLEN_BACK = "fallen back"  # a finding whose line of work vanished without a commit
    THROWN_AWAY = "thrown away"  # a dropped edit: no file, stash or commit has it
    IN_DOUBT = "in doubt"  # a finding that one of several commits carried, not all landed
    UNPLACED = "unplaced"  # captured while git was failing
    EVERYWHERE = "everywhere"  # the target of a promotion to every branch


class Visibility(IntEnum):
    """How an anchor stands to one checkout. All but the first are visible."""

    HIDDEN = ord("0")
    SHARED = ord("1")  # part of the default branch's history, or visible everywhere
    LANDED = ord("2")  # brought in from elsewhere under another commit id
    OWN = ord("3")  # this line of work's own, and not on the default branch yet


@dataclass(frozen=True)
class Origin:
    """Where and when work was recorded that had no commit yet."""

    clone: str
    worktree: str
    # None on a detached HEAD.
    branch: str | None = None
    # None on an orphan branch before its first commit.
    base: str | None = None
    # Git keeps whole seconds. The length of HEAD's reflog orders events within one.
    time: int = 0
    millisecond: int = 0
    position: int | None = None
    email: str | None = None
    edits: Mapping[str, Edit] = field(default_factory=dict)
    # 0.2.0 recorded none of the rest.
    name: str | None = None
    # When the clone was created, which a copy of it can tell as well.
    created: int | None = None
    # The state of the refs, since a position comes again once a reflog has expired.
    refs: str | None = None
    # Jujutsu's id of the change that was being worked on.
    change_id: str | None = None
    # The commit whose change this is, if a reset turned that back into edits.
    undoes: str | None = None

    @property
    def is_captured(self) -> bool:
        """True if it is an agent's turn, whose edits start from the files and not from HEAD."""
        return self.position is None

    @cached_property
    def work_id(self) -> str:
        """What stands for the work in a link, as if it were a commit."""
        sums = sorted((path, sum(edit.substance)) for path, edit in self.edits.items())
        return made_up_id(self.clone, self.worktree, self.time, self.millisecond, sums)

    @property
    def recorded(self) -> float:
        """The end of the millisecond in which it was recorded."""
        return self.time + (self.millisecond + 1) / 1000


class Anchor(NamedTuple):
    """The point in history that observations hang from. Many can share one."""

    state: State
    # The commit that decides visibility. Until one carries the work, the commit it started from.
    commit: str | None
    origin: Origin | None = None
    id: int = 0

    def carried_by(self, commit: str) -> Anchor:
        return self._replace(state=State.COMMITTED, commit=commit)


# The kinds of link whose `old` is no commit: it stands for uncommitted work, or for promotions.
CARRIED, PROMOTION = "carried", "promotion"
# A link to the oldest commit of a shallow clone, from one of its ancestors.
ANCESTOR = "ancestor"


def made_up_id(*values: object) -> str:
    """An id in the form of a commit's, which no commit has."""
    return "0" * 8 + digest(*values)


class Link(NamedTuple):
    """Wherever `new` is in history, so is the change that `old` made."""

    old: str
    new: str
    kind: str  # amend, rebase, cherry-pick, copy, squash, recommit, or one of the three above
    # For a link by likeness: the percentage of the lines that `new` has, and what else is the
    # same, such as "author".
    share: int | None = None
    witness: str | None = None


class Ancestry(NamedTuple):
    """The history of `tip` back to the time `since`, less what was stored for other tips."""

    tip: str
    since: int
    committed: int
    graph: str  # as visibility/shallow.py writes it


class Sums(NamedTuple):
    """A change as three sums of hashes, from the strictest to the loosest.

    Each is what was added less what was removed, so the sums of a range of commits are the
    totals of theirs, however git chose to align each diff.
    """

    blobs: int  # whole files
    pairs: int | None  # lines with their neighbours; None where the clone lacks the contents
    lines: int | None  # lines alone


SUM_MODULUS = 2**61 - 1


class Fingerprint(NamedTuple):
    """What a commit and its change from one parent are recognised by, once the commit is gone."""

    commit: str
    parent: str
    authored: int
    # These three are empty where it was not diffed, as on most of the default branch.
    paths: tuple[str, ...]
    sums: Sums | None
    sample: str | None = None  # as git/samples.py writes it
    # As in a Commit. Like the sample, they are None in what 0.2.0 stored.
    author: str | None = None
    subject_hash: int | None = None
    change_id: str | None = None
    committed: int | None = None

    @property
    def made(self) -> int:
        """When it was committed, as far as is known."""
        return self.committed or self.authored

    @property
    def identity(self) -> tuple[int, str | None, int | None]:
        """What a rebase or a cherry-pick keeps of a commit."""
        return self.authored, self.author, self.subject_hash
