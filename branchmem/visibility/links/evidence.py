"""Links and fingerprints, in the forms that the finders look them up in."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from branchmem.core.anchors import Fingerprint, Link
from branchmem.git.ancestry import closure


class Evidence(NamedTuple):
    """What is known of a project's commits."""

    links: Sequence[Link] = ()
    fingerprints: Sequence[Fingerprint] = ()

    @property
    def size(self) -> int:
        return len(self.links) + len(self.fingerprints)

    @property
    def commits(self) -> set[str]:
        """The commits that have a fingerprint, or that a link leads to."""
        return {link.new for link in self.links} | {each.commit for each in self.fingerprints}

    def plus(self, more: Evidence) -> Evidence:
        """Both together. A later fingerprint replaces one of the same commit and parent."""
        if not more.fingerprints:
            return Evidence([*self.links, *more.links], self.fingerprints)
        latest = {each[:2]: each for each in (*self.fingerprints, *more.fingerprints)}
        return Evidence([*self.links, *more.links], list(latest.values()))


class LinkGraph:
    """Links by either end. Of two between the same commits, the first is kept."""

    def __init__(self, links: Iterable[Link] = ()) -> None:
        self.links: list[Link] = []
        self._into: dict[str, dict[str, Link]] = {}
        self._out_of: dict[str, list[str]] = {}
        self.add(links)

    def add(self, links: Iterable[Link]) -> None:
        for link in links:
            if link.old != link.new and link.old not in self._into.get(link.new, ()):
                self.links.append(link)
                self._into.setdefault(link.new, {})[link.old] = link
                self._out_of.setdefault(link.old, []).append(link.new)

    def into(self, sha: str) -> list[Link]:
        return list(self._into.get(sha, {}).values())

    def onward(self, *shas: str) -> set[str]:
        """These commits, and all that they became."""
        return closure(shas, lambda old: self._out_of.get(old, ()))

    def is_exact(self, sha: str) -> bool:
        """True if a commit is known to be some other commits' work, and nothing else."""
        return any(
            link.kind in ("squash", "cherry-pick") and link.share is None for link in self.into(sha)
        )
