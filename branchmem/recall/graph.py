"""Lays a project's observations on its branch graph, as one checkout sees them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, lru_cache

from branchmem.checkout import Checkout, Checkouts
from branchmem.core.anchors import Anchor, State
from branchmem.core.records import COMMIT_ID, Filters
from branchmem.git.ancestry import Parents, merge_base, read_first_parents, read_parents
from branchmem.git.refs import DefaultBranch, Refs, default_branch, read_refs
from branchmem.git.repository import Repository
from branchmem.recall import listing
from branchmem.recall.branches import Work, sum_up, work_by_branch
from branchmem.store.database import Database
from branchmem.store.projects import ProjectRef
from branchmem.store.read import newest_on, recorded_parents, tally
from branchmem.visibility.rule import Facts
from branchmem.visibility.view import View


@dataclass(frozen=True)
class Landing:
    """How a line's work reached another."""

    how: str  # merge, fast-forward, promotion, or the kind of rewrite, such as squash
    commit: str | None
    # On the trunk. None where it reached only the chosen branch, or was promoted everywhere.
    depth: int | None


class Shapes:
    """Measures lines against the trunk, so that they keep their shape whoever looks at them."""

    def __init__(self, checkout: Checkout, known: Checkouts, refs: Refs, here: Facts) -> None:
        assert checkout.repository is not None and here.head is not None
        self._checkout, self._repository = checkout, checkout.repository
        self._refs, self._here = refs, here
        default = default_branch(self._repository, refs)
        self.name = default.name or here.branch
        revision = _furthest(self._repository, default)
        self._at = (revision and known.on(checkout, revision).view().facts) or here
        self.trunk = read_first_parents(self._repository, self._at.head or here.head)

    def state(self, name: str | None, work: Sequence[Work]) -> tuple[str, Landing | None]:
        """Landed, open or gone."""
        on_trunk = sum_up(name, work, self._at, self._refs)
        if on_trunk.state == "landed":
            return "landed", self._landing(work[0], on_trunk.landed_as, self._at)
        seen = sum_up(name, work, self._here, self._refs)
        if seen.state == "landed":
            return "landed", self._landing(work[0], seen.landed_as, self._here)
        return "gone" if on_trunk.state == "gone" else "open", None

    def depth(self, anchor: Anchor | None) -> int | None:
        """Where on the trunk an observation's work arrived, if it has."""
        return self.trunk.arrival.get(self._at.holder(anchor and anchor.commit) or "")

    def fork(self, name: str | None, work: Sequence[Work], landing: Landing | None) -> int | None:
        """None where this clone cannot tell, as for a teammate's unpushed work."""
        if not landing and (tip := self._refs.local.get(name or "")):
            return self.fork_of(tip)
        first = next((each.anchor for each in reversed(work) if each.anchor), None)
        if first is None or not COMMIT_ID.fullmatch(first.commit or ""):
            return None
        assert first.commit is not None
        fork = self.fork_of(first.commit)
        if landing and landing.depth is not None and fork is not None:
            # After a fast-forward its commits are the trunk's, and it began before the first.
            own = first.state is State.COMMITTED and self.trunk.depth(first.commit) is not None
            return max(fork + own, landing.depth + 1)
        return fork

    def fork_of(self, commit: str) -> int | None:
        fork = self.trunk.fork(commit, {})
        if fork is None:
            outside = read_parents(self._repository, [commit], self.trunk.chain[:1])
            fork = self.trunk.fork(commit, outside or self._recorded)
        return fork

    def shared(self, commit: str) -> int | None:
        """The newest of the trunk that is in a commit's history."""
        base = merge_base(self._repository, commit, self.trunk.chain[0])
        return self.trunk.fork(base, {}) if base else None

    @cached_property
    def _recorded(self) -> Parents:
        project = self._checkout.view().project
        with self._checkout.database.reading() as connection:
            return {
                sha: [parent] for sha, parent in recorded_parents(connection, project.id).items()
            }

    def _landing(self, work: Work, holder: str | None, at: Facts) -> Landing:
        depth = self.trunk.arrival.get(holder or "")
        commit = holder if depth is None else self.trunk.chain[depth]
        if not work._replace(promotion=None).shows(at) or not holder:
            how = "promotion"
        elif way := at.way_in(work.anchor and work.anchor.commit):
            how = way[-1].kind
        elif work.anchor and work.anchor.commit != holder:
            how = "promotion"
        else:
            how = "fast-forward" if depth is not None and commit == holder else "merge"
        return Landing(how, commit, depth)


def _furthest(repository: Repository, default: DefaultBranch) -> str | None:
    """The name of the local branch, unless it only lags behind the remote one."""
    local, remote = default.local_tip, default.remote_tip
    is_ahead = local and (
        not remote or local == remote or read_parents(repository, [local], [remote])
    )
    return default.name if is_ahead else default.remote_name


_DOTS = 6
_TRUNK_DOTS = 12


@dataclass(frozen=True)
class Dot:
    """An observation on a line."""

    id: int
    headline: str
    visible: bool
    # Places on the trunk are given as depths: the number of commits back from its tip.
    depth: int | None = None


@dataclass(frozen=True, kw_only=True)
class Line:
    """A line of work, with the newest of its observations, oldest first."""

    name: str | None
    state: str  # trunk, landed, open or gone; loose for no branch; unknown without a clone
    observations: int = 0
    visible: int = 0
    dots: Sequence[Dot] = ()
    fork: int | None = None
    landing: Landing | None = None
    here: bool = False


@dataclass(frozen=True, kw_only=True)
class Graph:
    """A page of lines of work, the most recently used first."""

    project: str
    # None where this machine has no clone, so that nothing is filtered.
    clone: str | None
    branch: str | None
    head: str | None
    # The newest of the trunk that HEAD has. HEAD is there unless a line says that it is `here`.
    head_depth: int | None = None
    observations: int
    visible: int
    trunk: Line | None = None
    lines: Sequence[Line]
    total_lines: int
    # What can be asked for as a revision.
    branches: Sequence[str]


def graph(checkout: Checkout, known: Checkouts, offset: int, limit: int) -> Graph:
    view, repository = checkout.view(), checkout.repository
    at, refs = view.facts, read_refs(repository) if repository else None
    shapes = Shapes(checkout, known, refs, at) if refs and at and at.head else None
    with checkout.database.reading() as connection:
        figures = tally(connection, view.project.id)
    work = _work(checkout.database, view.project, figures)
    names = [name for name in work if not (shapes and shapes.name and name == shapes.name)]
    page = names[offset : offset + limit]
    drawing = _Drawing(checkout, view, work, shapes)
    found = Graph(
        project=view.project.name,
        clone=str(repository.folder) if repository else None,
        branch=at.branch if at else None,
        head=at.head if at else None,
        observations=sum(each.group.size for line in work.values() for each in line),
        visible=listing.count(checkout, Filters()),
        lines=[drawing.line(name) for name in page],
        total_lines=len(names),
        branches=_choices(refs) if refs else [],
    )
    if not (shapes and refs and at):
        return found
    # An older page shows the trunk as it was then.
    until = work[page[0]][0].group.last_at if offset and page else None
    return drawing.with_head(replace(found, trunk=drawing.trunk(until)), at, refs)


@dataclass
class _Drawing:
    checkout: Checkout
    view: View
    work: dict[str | None, list[Work]]
    shapes: Shapes | None

    def line(self, name: str | None) -> Line:
        if name is None or self.shapes is None:
            return self._counted(name, "loose" if name is None else "unknown", _DOTS)
        state, landing = self.shapes.state(name, self.work[name])
        fork = self.shapes.fork(name, self.work[name], landing)
        return replace(self._counted(name, state, _DOTS), fork=fork, landing=landing)

    def trunk(self, until: datetime | None) -> Line:
        name = self.shapes.name if self.shapes else None
        if not name or name not in self.work:
            return Line(name=name, state="trunk")
        return self._counted(name, "trunk", _TRUNK_DOTS, until)

    def with_head(self, found: Graph, at: Facts, refs: Refs) -> Graph:
        """Marks the line that HEAD is on, which is drawn on every page, even if it is empty."""
        assert self.shapes is not None and at.head is not None
        remote = (name.partition("/")[2] for name, tip in refs.remote.items() if tip == at.head)
        depth = self.shapes.trunk.depth(at.head)
        name = at.branch or (next(remote, at.head[:7]) if depth is None else self.shapes.name)
        found = replace(found, head_depth=self.shapes.shared(at.head))
        if name == self.shapes.name:
            return found
        if name in self.work:
            line = next((line for line in found.lines if line.name == name), None) or self.line(
                name
            )
        else:
            line = Line(name=name, state="open", fork=self.shapes.fork_of(at.head))
        others = [line for line in found.lines if line.name != name]
        return replace(found, lines=[replace(line, here=True), *others])

    def _counted(
        self, name: str | None, state: str, most: int, until: datetime | None = None
    ) -> Line:
        work, view, shapes = self.work[name], self.view, self.shapes
        with self.checkout.database.reading() as connection:
            newest = newest_on(
                connection, view.project.id, name, most, until or work[0].group.last_at
            )
        verdicts = self.checkout.verdicts(newest, view, filtered=False)
        dots = [
            Dot(o.id, o.headline[:200], verdict.visible, shapes.depth(anchor) if shapes else None)
            for (o, anchor, _), verdict in zip(newest, verdicts, strict=True)
        ]
        return Line(
            name=name,
            state=state,
            observations=sum(each.group.size for each in work),
            visible=sum(each.group.size for each in work if each.shows(view.facts)),
            dots=dots,
        )


@lru_cache(4)
def _work(database: Database, project: ProjectRef, _tally: object) -> dict[str | None, list[Work]]:
    """This reads every observation, and is the same from every branch and on every page."""
    return work_by_branch(database, project.id)


def _choices(refs: Refs) -> list[str]:
    """Local branches, then the remote ones that would show something else."""
    remote = (n for n, tip in refs.remote.items() if refs.local.get(n.partition("/")[2]) != tip)
    return [*refs.local, *remote]
