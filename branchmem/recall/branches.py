"""Sums up each line of work: how much of it is visible, where it forked and where it landed.

`branchmem branches` and the viewer's graph both show this one answer.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, lru_cache
from math import inf
from typing import NamedTuple

from branchmem.checkout import Checkout
from branchmem.core.anchors import Anchor, State
from branchmem.core.records import COMMIT_ID, Branch, Filters
from branchmem.git.ancestry import (
    FirstParents,
    closure,
    read_first_parents,
    read_parents,
    read_unmerged,
)
from branchmem.git.reflog import Kind, branch_logs
from branchmem.git.refs import default_branch, read_refs
from branchmem.known_checkouts import Checkouts
from branchmem.recall import listing
from branchmem.store import evidence, read
from branchmem.visibility.cache import CacheFile
from branchmem.visibility.rule import Facts, is_visible


@dataclass(frozen=True)
class Landing:
    """How a line's work reached another branch."""

    how: str  # merge, fast-forward, promotion, or the kind of rewrite, such as squash
    # None where it was promoted to show everywhere.
    commit: str | None
    # Commits back from the default branch's tip. None where it has not reached that branch.
    depth: int | None = None
    # The branch that it reached, if that is not the default one.
    branch: str | None = None


@dataclass(frozen=True, kw_only=True)
class LineOfWork:
    """The observations of one branch, under its present name and its former ones."""

    name: str | None
    state: str  # trunk, landed, open or gone; loose for no branch; unknown without a clone
    observations: int = 0
    visible: int = 0
    last_at: datetime | None = None
    renamed_from: tuple[str, ...] = ()
    # The depth at which it left the default branch. None where this clone cannot tell.
    fork: int | None = None
    # An open line has one if it landed and went on.
    landing: Landing | None = None


class _Work(NamedTuple):
    """Observations of one branch that share a verdict."""

    group: read.Group
    anchor: Anchor | None
    promotion: Anchor | None


def branches(checkout: Checkout, known: Checkouts) -> list[Branch]:
    """The current branch first, then the most recently used."""
    at = checkout.view().facts
    found = []
    for line in lines_of_work(checkout, known):
        assert line.last_at is not None
        state = line.state
        if at is None or line.name == at.branch or (line.name is None and line.visible):
            state = "here"
        elif state in ("trunk", "loose"):
            state = "landed" if line.visible == line.observations else "open"
        commit = line.landing.commit if line.landing else None
        found.append(
            Branch(line.name, state, line.observations, line.visible, line.last_at, commit)
        )
    return sorted(found, key=lambda branch: branch.state != "here")


def lines_of_work(checkout: Checkout, known: Checkouts) -> list[LineOfWork]:
    """The most recently used first. They take a pass over the whole project, so they are cached."""
    view, version = checkout.view(), listing.version(checkout)
    where = view.facts and (view.facts.clone, view.facts.worktree, view.facts.branch)
    cache = CacheFile("lines", checkout.database.name, view.project.id, where)
    saved: tuple[str, list[LineOfWork]] | None = cache.load(tuple[str, list[LineOfWork]])
    if saved and saved[0] == version:
        return saved[1]
    with checkout.database.sharing(False):  # git may take seconds
        lines = _sum_up(checkout, known)
    cache.save((version, lines))
    return lines


def _sum_up(checkout: Checkout, known: Checkouts) -> list[LineOfWork]:
    view = checkout.view()
    selection = checkout.selection(Filters(), view)
    with checkout.database.reading() as connection:
        groups = read.groups(connection, view.project.id)
        visible = Counter(read.count_by_branch(connection, selection))
        anchors = {anchor.id: anchor for anchor in evidence.of_project(connection, view.project.id)}
    if view.facts:
        anchors = {id_: view.facts.latest(anchor) for id_, anchor in anchors.items()}
    clone = Clone.of(checkout, known)

    by_name: dict[str | None, list[_Work]] = {}
    for group in sorted(groups, key=lambda group: group.last_at, reverse=True):
        work = _Work(group, anchors.get(group.anchor_id or 0), anchors.get(group.promotion_id or 0))
        name = clone.present_name(group.branch) if clone else group.branch
        by_name.setdefault(name, []).append(work)

    lines = []
    for name, own in by_name.items():
        names = dict.fromkeys(work.group.branch for work in own)
        lines.append(
            LineOfWork(
                name=name,
                state="unknown" if name else "loose",
                observations=sum(work.group.size for work in own),
                visible=sum(visible[each] for each in names),
                last_at=own[0].group.last_at,
                renamed_from=tuple(each for each in names if each and each != name),
            )
        )
    if clone is None:
        return lines
    landings = _Landings(clone, by_name)
    return [landings.placed(line) if line.name else line for line in lines]


class Clone:
    """A clone's branches, measured against its default one, so that all checkouts agree."""

    def __init__(self, checkout: Checkout, known: Checkouts, here: Facts) -> None:
        assert checkout.repository is not None
        self.checkout, self.repository, self.here = checkout, checkout.repository, here
        self.refs = read_refs(self.repository)
        self.logs = branch_logs(self.repository, self.refs.local)
        default = default_branch(self.repository, self.refs, self.logs)
        self.default = default.name or here.branch
        # The local branch, unless it only lags behind the remote one.
        local, remote = default.local_tip, default.remote_tip
        lags = remote and local != remote and not (local and self._has_more(local, remote))
        revision = default.remote_name if lags else local and default.name
        self.at_default = (revision and known.on(checkout, revision).view().facts) or here

    @classmethod
    def of(cls, checkout: Checkout, known: Checkouts) -> Clone | None:
        """None outside git, and before the first commit."""
        view = checkout.view()
        # Without a digest the refs may move unseen, and nothing may be kept.
        return _clone(checkout, known, view.project, view.digest or object())

    @cached_property
    def first_parents(self) -> FirstParents:
        return read_first_parents(self.repository, self.at_default.head or self.here.head or "")

    def exists(self, branch: str) -> bool:
        return branch in self.refs.local or bool(self.refs.namesakes(branch))

    def present_name(self, branch: str | None) -> str | None:
        """The name that a branch has now. One that is in use again means its new bearer."""
        return branch if branch in self.refs.local else self._renamed.get(branch or "", branch)

    @cached_property
    def _renamed(self) -> dict[str, str]:
        logs = self.logs.items()
        return {e.source: name for name, log in logs for e in log if e.kind is Kind.RENAMED}

    def _has_more(self, commit: str, other: str) -> bool:
        return bool(read_parents(self.repository, [commit], [other]))


@lru_cache(maxsize=4)
def _clone(checkout: Checkout, known: Checkouts, *_state: object) -> Clone | None:
    here = checkout.view().facts
    return Clone(checkout, known, here) if here and here.head else None


class _Landings:
    """Finds where lines of work forked and landed, from one walk of what is not merged."""

    def __init__(self, clone: Clone, work: Mapping[str | None, Sequence[_Work]]) -> None:
        self._clone, self._work = clone, work
        self._dropped = set(clone.checkout.view().dropped)

    def placed(self, line: LineOfWork) -> LineOfWork:
        """The line with its state, fork and landing."""
        clone, name = self._clone, line.name
        assert name is not None
        if name == clone.default:
            return replace(line, state="trunk")
        work = [each for each in self._work[name] if self._is_own(each)]
        landings = (self._on_default(each) for each in work)
        landing = next(landings, None) or self._on_another(name, work)
        if landing:
            state = "landed"
        else:
            landing = next(filter(None, landings), None)
            origin = work and work[0].anchor and work[0].anchor.origin
            is_unpushed = origin and origin.clone != clone.here.clone
            state = "open" if clone.exists(name) or is_unpushed else "gone"
        return replace(line, state=state, landing=landing, fork=self._fork(name, landing))

    def _is_own(self, work: _Work) -> bool:
        """False for work that says nothing of its branch's fate, as no commit there has it."""
        anchor = work.anchor
        if work.promotion or anchor is None:
            return bool(work.promotion)
        if anchor.state is State.FALLEN_BACK:
            base = anchor.commit
            return base is not None and self._clone.first_parents.depth(base) is None
        return anchor.state is not State.THROWN_AWAY and anchor.id not in self._dropped

    def _on_default(self, work: _Work) -> Landing | None:
        at, line = self._clone.at_default, self._clone.first_parents
        commit = _commit_of(work)
        holder = at.holder(commit)
        if not holder and not (work.promotion and is_visible(work.promotion, None, at)):
            return None
        arrived = holder or at.holder(work.promotion and work.promotion.commit)
        depth = line.arrival.get(arrived or "")
        landed_as = arrived if depth is None else line.chain[depth]
        if not holder:
            how = "promotion"
        elif way := at.way_in(commit):
            how = way[-1].kind
        else:
            how = "fast-forward" if landed_as == holder and depth is not None else "merge"
        return Landing(how, landed_as, depth)

    def _on_another(self, name: str, work: Sequence[_Work]) -> Landing | None:
        """The landing on the oldest other branch that has all of the line's commits."""
        commits = [_commit_of(each) for each in work if not self._on_default(each)]
        if not commits or None in commits:
            return None
        holders = [self._holders(commit) for commit in commits if commit]
        for branch, (how, holder) in holders[0].items():
            if branch == name or not all(branch in others for others in holders):
                continue
            chain = self._other_branches[branch]
            # A branch that was only made from this one has not taken it in.
            if self._clone.exists(name) and any(chain.depth(c or "") is not None for c in commits):
                continue
            landed_as = chain.chain[chain.arrival[holder]]
            how = how or ("fast-forward" if landed_as == holder else "merge")
            return Landing(how, landed_as, branch=branch)
        return None

    def _holders(self, commit: str) -> dict[str, tuple[str, str]]:
        """For each other branch that has a commit's work: by what rewrite, and in what commit."""
        kinds = {commit: ""}
        for old in closure([commit], lambda old: self._links.get(old, ())):
            kinds = self._links.get(old, {}) | kinds
        found = {}
        for _, branch in sorted({each for sha in kinds for each in self._bearers.get(sha, ())}):
            arrival = self._other_branches[branch].arrival
            # The one that arrived first, and of those the commit itself.
            holders = kinds.keys() & arrival.keys()
            holder = max(holders, key=lambda sha: (arrival[sha], sha == commit, sha))
            found[branch] = kinds[holder], holder
        return found

    def _fork(self, name: str, landing: Landing | None) -> int | None:
        line, tip = self._clone.first_parents, self._clone.refs.local.get(name)
        if tip and not (landing and landing.depth is not None):
            return line.fork(tip, self._unmerged)
        first = _first_anchor(self._work[name])
        if first is None or first.commit is None:
            return None
        fork = line.fork(first.commit, self._unmerged)
        if fork is None:
            fork = line.fork(first.commit, self._recorded)
        if landing and landing.depth is not None and fork is not None:
            # After a fast-forward its commits are the default branch's, and it began before them.
            own = first.state is State.COMMITTED and line.depth(first.commit) is not None
            return max(fork + own, landing.depth + 1)
        return fork

    @cached_property
    def _unmerged(self) -> Mapping[str, list[str]]:
        """The parents of the commits, of branches and of lines, that the default branch lacks."""
        clone = self._clone
        firsts = (anchor.commit or "" for w in self._work.values() if (anchor := _first_anchor(w)))
        tips = clone.refs.tips().union(filter(COMMIT_ID.fullmatch, firsts))
        return read_unmerged(clone.repository, tips, clone.first_parents.chain[0])

    @cached_property
    def _other_branches(self) -> dict[str, FirstParents]:
        """The unmerged commits of each branch, the oldest branch first."""
        refs, logs = self._clone.refs, self._clone.logs
        tips = {name.partition("/")[2]: tip for name, tip in refs.remote.items()} | refs.local
        names = sorted(tips, key=lambda name: logs[name][0].time if logs.get(name) else inf)
        unmerged = (name for name in names if tips[name] in self._unmerged)
        return {name: FirstParents.of(tips[name], self._unmerged) for name in unmerged}

    @cached_property
    def _bearers(self) -> dict[str, list[tuple[int, str]]]:
        """For each unmerged commit, the branches that have it, each after its rank by age."""
        found: dict[str, list[tuple[int, str]]] = {}
        for rank, (branch, chain) in enumerate(self._other_branches.items()):
            for commit in chain.arrival:
                found.setdefault(commit, []).append((rank, branch))
        return found

    @cached_property
    def _links(self) -> dict[str, dict[str, str]]:
        """For each rewritten commit, the commits that it became, each with the kind of rewrite."""
        checkout, found = self._clone.checkout, dict[str, dict[str, str]]()
        project = checkout.view().project
        with checkout.database.reading() as connection:
            for link in evidence.links_of(connection, project.id):
                found.setdefault(link.old, {})[link.new] = link.kind
        return found

    @cached_property
    def _recorded(self) -> dict[str, list[str]]:
        """The parents that the store has, of commits that git may have collected."""
        checkout = self._clone.checkout
        project = checkout.view().project
        with checkout.database.reading() as connection:
            parents = read.recorded_parents(connection, project.id)
        return {commit: [parent] for commit, parent in parents.items()}


def _commit_of(work: _Work) -> str | None:
    """The commit that holds the work, if one does yet."""
    anchor = work.anchor
    has_commit = anchor and anchor.state in (State.COMMITTED, State.FALLEN_BACK)
    return anchor.commit if anchor and has_commit else None


def _first_anchor(work: Sequence[_Work]) -> Anchor | None:
    return next((each.anchor for each in reversed(work) if each.anchor), None)
