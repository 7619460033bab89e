"""Lays a project's observations on its branch graph, as one checkout sees them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from branchmem.checkout import Checkout
from branchmem.git.ancestry import merge_base, read_parents
from branchmem.git.refs import Refs, read_refs
from branchmem.known_checkouts import Checkouts
from branchmem.recall import listing
from branchmem.recall.branches import Clone, LineOfWork, lines_of_work
from branchmem.store.read import newest_on

_DOTS = 6
_DOTS_ON_DEFAULT = 12


@dataclass(frozen=True)
class Dot:
    """An observation on a line."""

    id: int
    headline: str
    visible: bool
    # Where its work arrived on the default branch, in commits back from the tip.
    depth: int | None = None


@dataclass(frozen=True, kw_only=True)
class Line(LineOfWork):
    """A line of work, with the newest of its observations, oldest first."""

    dots: Sequence[Dot] = ()
    here: bool = False


@dataclass(frozen=True, kw_only=True)
class Graph:
    """A page of lines of work, the most recently used first."""

    project: str
    # None where this machine has no clone, so that nothing is filtered.
    clone: str | None
    branch: str | None
    head: str | None
    # The newest commit of the default branch that HEAD has. HEAD is there unless a line is `here`.
    head_depth: int | None = None
    observations: int
    visible: int
    rules: int
    dropped: int
    # The default branch.
    trunk: Line | None = None
    lines: Sequence[Line]
    # As asked, or that of the last page.
    offset: int
    total_lines: int
    # What can be asked for as a revision.
    branches: Sequence[str]


def graph(checkout: Checkout, known: Checkouts, offset: int, limit: int, find: str = "") -> Graph:
    """A page of the lines that have `find` in their name, and always the one that HEAD is on."""
    lines = lines_of_work(checkout, known)
    at, repository = checkout.view().facts, checkout.repository
    with checkout.database.sharing(False):  # git may take seconds
        clone = Clone.of(checkout, known)
        head_depth, here = (_head_depth(clone), _line_here(clone, lines)) if clone else (None, None)
    wanted = [line for line in lines if line.state != "trunk" and _is_named(line, find)]
    if offset >= len(wanted):
        offset = max(0, len(wanted) - 1) // limit * limit
    page = wanted[offset : offset + limit]
    refs = clone.refs if clone else repository and read_refs(repository)
    drawn = [_drawn(checkout, clone, line) for line in page if not here or line.name != here.name]
    if here:
        drawn.insert(0, replace(_drawn(checkout, clone, here), here=True))
    found = Graph(
        project=checkout.view().project.name,
        clone=str(repository.folder) if repository else None,
        branch=at.branch if at else None,
        head=at.head if at else None,
        head_depth=head_depth,
        observations=sum(line.observations for line in lines),
        visible=sum(line.visible for line in lines),
        rules=listing.count(checkout, listing.only(checkout, "rules")),
        dropped=listing.count(checkout, listing.only(checkout, "dropped")),
        lines=drawn,
        offset=offset,
        total_lines=len(wanted),
        branches=_revisions(refs) if refs else [],
    )
    if clone is None:
        return found
    default = next((line for line in lines if line.state == "trunk"), None)
    # An older page shows the default branch as it was then.
    until = page[0].last_at if page and (offset or find) else None
    default = default or LineOfWork(name=clone.default, state="trunk")
    return replace(found, trunk=_drawn(checkout, clone, default, _DOTS_ON_DEFAULT, until))


def _is_named(line: LineOfWork, part: str) -> bool:
    names = (line.name or "", *line.renamed_from)
    return any(part.strip().casefold() in name.casefold() for name in names)


def _head_depth(clone: Clone) -> int | None:
    head, default = clone.here.head, clone.first_parents
    assert head is not None
    base = head if head in default.arrival else merge_base(clone.repository, head, default.chain[0])
    return default.fork(base, {}) if base else None


def _line_here(clone: Clone, lines: Sequence[LineOfWork]) -> LineOfWork | None:
    """The line that HEAD is on, even if it has no observations. None on the default branch."""
    at, default = clone.here, clone.first_parents
    assert at.head is not None
    name = at.branch
    if default.depth(at.head) is None:
        remotes = (name for name, tip in clone.refs.remote.items() if tip == at.head)
        name = name or next(remotes, f"/{at.head[:7]}").partition("/")[2]
    if name in (None, clone.default):
        return None
    if line := next((line for line in lines if line.name == name), None):
        return line
    unmerged = read_parents(clone.repository, [at.head], default.chain[:1])
    return LineOfWork(name=name, state="open", fork=default.fork(at.head, unmerged))


def _drawn(
    checkout: Checkout,
    clone: Clone | None,
    line: LineOfWork,
    most: int = _DOTS,
    until: datetime | None = None,
) -> Line:
    view, until = checkout.view(), until or line.last_at
    newest = []
    with checkout.database.reading() as connection:
        for name in (*line.renamed_from, line.name) if until else ():
            assert until is not None
            newest += newest_on(connection, view.project.id, name, most, until)
    newest = newest[-most:]
    dots = []
    for stored, verdict in zip(newest, checkout.verdicts(newest, view), strict=True):
        anchor, depth = stored.anchor, None
        if clone and anchor:
            depth = clone.first_parents.arrival.get(clone.at_default.holder(anchor.commit) or "")
        dots.append(Dot(verdict.id, stored.observation.headline[:200], verdict.visible, depth))
    return Line(**vars(line), dots=dots)


def _revisions(refs: Refs) -> list[str]:
    """Local branches, then the remote ones that would show something else."""
    remote = (n for n, tip in refs.remote.items() if refs.local.get(n.partition("/")[2]) != tip)
    return [*refs.local, *remote]
