"""The shape of a line of work: where it left the default branch, and where and how it landed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from branchmem.core.anchors import Anchor, State
from branchmem.core.records import COMMIT_ID
from branchmem.git.refs import Refs, default_branch
from branchmem.git.repository import Repository
from branchmem.git.trunk import Parents, merge_base, read_parents, read_trunk
from branchmem.store.browsing import recorded_parents
from branchmem.visibility.branches import Work, sum_up
from branchmem.visibility.checkout import Checkout
from branchmem.visibility.rule import Standpoint
from branchmem.visibility.vantage import Vantages


@dataclass(frozen=True)
class Landing:
    """How a line's work reached another."""

    how: str  # merge, fast-forward, promotion, or the kind of rewrite, such as squash
    commit: str | None
    # On the trunk. None where it reached only the chosen branch, or was promoted everywhere.
    depth: int | None


class Shapes:
    """Measures lines against the trunk, so that they keep their shape whoever looks at them."""

    def __init__(self, checkout: Checkout, known: Vantages, refs: Refs, here: Standpoint) -> None:
        assert checkout.repository is not None and here.head is not None
        self._checkout, self._repository = checkout, checkout.repository
        self._refs, self._here = refs, here
        self.name = default_branch(self._repository, refs) or here.branch
        revision = self.name and _furthest(self._repository, refs, self.name)
        self._at = (revision and known.on(checkout, revision).view().standpoint) or here
        self.trunk = read_trunk(self._repository, self._at.head or here.head)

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

    def _landing(self, work: Work, holder: str | None, at: Standpoint) -> Landing:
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


def _furthest(repository: Repository, refs: Refs, name: str) -> str | None:
    """The local branch, unless it only lags behind its remote namesake."""
    local = refs.local.get(name)
    for remote in sorted(refs.namesakes(name), key=lambda each: not each.startswith("origin/"))[:1]:
        tip = refs.remote[remote]
        if not local or (local != tip and not read_parents(repository, [local], [tip])):
            return remote
    return name if local else None
