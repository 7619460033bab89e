"""Tells a shallow clone which commits with observations lie below its oldest ones."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from branchmem.core.anchors import ANCESTOR, Link
from branchmem.git.commits import list_commits
from branchmem.git.repository import Repository
from branchmem.store import evidence, projects
from branchmem.store.database import Database
from branchmem.visibility.rule import follow_links
from branchmem.visibility.shallow import boundary

_MOST_ENDS = 20


def link_ancestors(
    database: Database,
    project_id: int,
    repository: Repository,
    history: Callable[[str], Iterable[str]],
) -> None:
    """Link those commits to the ends of the clone's history. `history` gives an end's ancestors."""
    with database.reading() as connection:
        anchors = evidence.of_project(connection, project_id)
        links = evidence.links_of(connection, project_id)
    commits = {anchor.commit for anchor in anchors} | {link.new for link in links}
    if not commits:
        return
    earlier_ends = {link.new for link in links if link.kind == ANCESTOR}
    new: list[Link] = []
    roots = list_commits(repository, ["HEAD"], (), "--max-parents=0", "--branches")
    cut = boundary(repository)
    for end in [root for root in roots if root in cut][:_MOST_ENDS]:
        below = commits.intersection(history(end)) - {end}
        # By way of an earlier end, so that a clone which moves on adds few links each time.
        for some in (below & earlier_ends, below):
            unlinked = some.difference(follow_links([*links, *new], {end}))
            new += [Link(commit, end, ANCESTOR) for commit in sorted(filter(None, unlinked))]
    if new:
        with database.writing() as connection:
            evidence.add_links(connection, project_id, new)
            projects.restamp(connection, project_id)
