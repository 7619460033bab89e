"""Rule 3's evidence: fingerprints lines of work, and links old commits to new."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from branchmem.core.anchors import Fingerprint, Link
from branchmem.git.diffs import Diffs
from branchmem.git.repository import Repository
from branchmem.visibility.history import History, Tracking, relatives
from branchmem.visibility.links import rewrites
from branchmem.visibility.links.ranges import backported, steps_for
from branchmem.visibility.links.squashes import Landings
from branchmem.visibility.reflogs import Reflogs


@dataclass
class Evidence:
    """What is stored about a project's commits, and what a survey adds to it."""

    links: list[Link]
    steps: list[Fingerprint]
    new_links: list[Link] = field(default_factory=list)
    new_steps: list[Fingerprint] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.links) + len(self.steps)

    def add_links(self, links: Iterable[Link]) -> None:
        if not (links := list(links)):
            return
        known = {link[:2] for link in self.links}
        for link in links:
            if link.old != link.new and link[:2] not in known:
                known.add(link[:2])
                self.links.append(link)
                self.new_links.append(link)

    def add_steps(self, steps: list[Fingerprint]) -> None:
        self.steps += steps
        self.new_steps += steps


@dataclass
class Linking:
    repository: Repository
    reflogs: Reflogs
    history: History
    diffs: Diffs
    evidence: Evidence
    # These two are brought up to date in place. The rewrites and steps in `done` are dealt with.
    tracking: Tracking
    done: set[str]

    def run(self) -> None:
        """Where work lands on another branch, that branch is followed in turn."""
        recorded = sorted(rewrites.rewrites_in(self.reflogs))
        while True:
            related = relatives(self.history.unmerged, self.tracking.commits)
            self._follow_rewrites(recorded, related)
            if not self._track_new_links():
                self._compare(related)
                if not self._track_new_links():
                    return

    def _track_new_links(self) -> bool:
        copies = (link.new for link in self.evidence.new_links)
        return self.tracking.add_copies(copies, self.history.unmerged)

    def _follow_rewrites(
        self, recorded: Iterable[rewrites.Rewrite], related: Iterable[str]
    ) -> None:
        wanted = self.tracking.commits.union(related)
        due = [
            rewrite
            for rewrite in recorded
            if rewrite.key not in self.done
            and not wanted.isdisjoint(rewrites.replaced_by(rewrite, self.history))
        ]
        self.done |= {rewrite.key for rewrite in due}
        self.evidence.add_links(rewrites.links_from(due, self.done, self.history, self.diffs))

    def _compare(self, related: Mapping[str, bool]) -> None:
        history, evidence = self.history, self.evidence
        stepped = {step.commit for step in evidence.steps}
        wanted = {sha: is_near for sha, is_near in related.items() if sha not in stepped}
        evidence.add_steps(steps_for(wanted, history, self.diffs))
        new_steps = {step.commit for step in evidence.steps} - self.done
        self.done |= new_steps
        tracked, met = self.tracking.commits, self.tracking.meet(history)
        if not (new_steps or met or history.new):
            return

        landings = Landings(self.repository, history, self.diffs)
        on_default = {link.old for link in evidence.links if link.new not in history.unmerged}
        evidence.add_links(landings.find(evidence.steps, new_steps, on_default))
        sources, copies = backported(tracked, met, history, self.diffs)
        copied = landings.among(sources, copies)
        evidence.add_links(link for link in copied if link.old in tracked)
        self._follow_copies(related, {*new_steps, *met, *history.new})
        named = rewrites.links_in_messages(
            history.commits.values(), tracked.union(related), evidence.steps, self.diffs
        )
        evidence.add_links(named)

    def _follow_copies(self, related: Iterable[str], news: set[str]) -> None:
        # A copy keeps the author's date, which is how we know which commits to ask git about.
        known = self.history.commits
        side_dates = {known[sha].authored for sha in news & self.history.unmerged.keys()}
        twins = (sha for sha, authored in self.tracking.authored.items() if authored in side_dates)
        originals = self.history.read({*related, *twins, *(news & self.tracking.commits)})
        linked = {link[:2] for link in self.evidence.links}
        dates = {commit.authored for commit in originals.values()}
        found = rewrites.links_to_copies(
            list(originals.values()),
            [commit for commit in known.values() if commit.authored in dates],
            lambda old, new: (old in news or new in news) and (old, new) not in linked,
            self.reflogs,
            self.diffs,
        )
        self.evidence.add_links(found)
