"""Finds what became of all pending anchors. The survey's two calls are here."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from branchmem.core.anchors import Anchor, Link, State
from branchmem.visibility.anchors.edits import find_edits, undone_by_reset
from branchmem.visibility.anchors.findings import Finding, concluded, follow_findings
from branchmem.visibility.changes import Stamps, Worktrees
from branchmem.visibility.history import History
from branchmem.visibility.rule import follow_links

_OPEN = (State.PENDING, State.THROWN_AWAY, State.IN_DOUBT)


class Resolution(NamedTuple):
    """What a survey has found out about pending anchors."""

    # To store: anchors with a new state, new ones for undone commits, and links.
    changed: Sequence[Anchor] = ()
    added: Sequence[Anchor] = ()
    links: Sequence[Link] = ()
    findings: Sequence[Finding] = ()
    # The ids of the anchors whose edits this checkout's files have, while they keep `stamps`.
    held: Set[int] = frozenset()
    stamps: Stamps = {}  # noqa: RUF012
    # For the next survey: the work that has been compared with all commits so far.
    compared: Set[str] = frozenset()

    @property
    def commits(self) -> list[str]:
        """The commits that have come to matter."""
        carriers = [anchor.commit for anchor in self.changed if anchor.commit]
        possible = [commit for finding in self.findings for commit in finding.commits]
        bases = [each.line.returned_to for each in self.findings if each.line.returned_to]
        return [*carriers, *possible, *bases, *(link.new for link in self.links)]

    @property
    def provisional(self) -> Mapping[int, str]:
        """By anchor id, the commit that carries a finding on a branch made from its own."""
        return {
            anchor.id: commits[-1]
            for anchor, line, commits, is_certain in self.findings
            if commits and not is_certain and not line.has_vanished
        }


def resolve(
    anchors: Sequence[Anchor],
    links: Sequence[Link],
    compared: Set[str],
    clone: str,
    history: History,
) -> Resolution:
    """All but the new states of findings, which `conclude` adds once the links are known."""
    pending = [
        (anchor, anchor.origin) for anchor in anchors if anchor.origin and anchor.state in _OPEN
    ]
    edits = [(anchor, origin) for anchor, origin in pending if origin.edits]
    rest = [(anchor, origin) for anchor, origin in pending if not origin.edits]
    worktrees = Worktrees(history.repository, history.reflogs.worktrees)
    edited = find_edits(edits, links, compared, clone, history, worktrees)
    findings = follow_findings(rest, clone, history)

    known = {origin.undoes for _, origin in edits if origin.clone == clone}
    added = undone_by_reset(known, clone, history, worktrees)
    held = edited.held | {anchor.id for anchor in added}
    stamps = worktrees.stamps()
    compared = edited.compared | {origin.work_id for _, origin in rest}
    return Resolution(edited.changed, added, edited.links, findings, held, stamps, compared)


def conclude(found: Resolution, links: Iterable[Link], history: History) -> Resolution:
    """`found` with the new states of the findings."""
    landed: set[str] = set()
    if doubted := [sha for each in found.findings if not each.is_certain for sha in each.commits]:
        links = list(links)
        ends = history.read({*doubted, *(link.new for link in links)})
        on_default = set(filter(history.is_on_default, ends))
        landed = on_default | follow_links(links, on_default).keys()
    changed = [new for each in found.findings if (new := concluded(each, landed)) != each.anchor]
    return found._replace(changed=[*found.changed, *changed])
