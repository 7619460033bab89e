"""Lets a shallow clone see below its boundary, by the ancestry that full clones have stored.

A graph has a line for each commit: its id and those of its parents, all shortened.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Set

from sqlalchemy import Connection

from branchmem.core import limits
from branchmem.core.anchors import Ancestry
from branchmem.git.ancestry import closure
from branchmem.git.commits import list_commits
from branchmem.git.objects import read_objects
from branchmem.git.repository import Repository
from branchmem.store import evidence
from branchmem.visibility.survey import Survey

_SHORT = 12  # digits
_PARENT = re.compile(rb"\nparent (\w+)")


def new_ancestry(connection: Connection, project_id: int, survey: Survey) -> list[Ancestry]:
    """The history of this clone's branches that is not stored yet, back to the oldest anchor."""
    history, refs = survey.history, survey.history.reflogs.refs
    if history.repository.is_shallow:
        return []
    known, default = history.commits, history.reflogs.default
    dates = [known[sha].committed for sha in survey.commits & known.keys()]
    days = [(min(dates) - limits.CLOCK_SLACK) // limits.DAY * limits.DAY] if dates else []
    stored_since = evidence.ancestry_since(connection, project_id)
    if (
        since := min(days if stored_since is None else [*days, stored_since], default=None)
    ) is None:
        return []

    # Branches that the default one has merged, or that are older than any anchor, add nothing.
    open_tips = (
        sha for sha in refs.tips() & history.unmerged.keys() if known[sha].committed > since
    )
    tips = {*open_tips, *filter(None, (default.local_tip, default.remote_tip))}
    stored = evidence.ancestry_tips(connection, project_id, since, tips)
    if not (tips := tips - stored):
        return []
    above = closure(
        tips, lambda sha: known[sha].parents if sha in known and sha not in stored else ()
    )
    if all(sha in stored or sha in known for sha in above) and not above.isdisjoint(stored):
        lines = [[sha, *known[sha].parents] for sha in above - stored]
    else:
        bounds = (f"--max-age={max(since, 0)}", f"--max-count={limits.STORED_ANCESTRY}")
        lines = list(
            map(str.split, list_commits(history.repository, tips, stored, "--parents", *bounds))
        )
    graph = "\n".join(" ".join(sha[:_SHORT] for sha in line) for line in lines)
    newest = {tip: known[tip].committed if tip in known else 0 for tip in sorted(tips)}
    return [
        Ancestry(tip, since, at, "" if n else graph) for n, (tip, at) in enumerate(newest.items())
    ]


def boundary(repository: Repository) -> set[str]:
    """The commits whose parents this clone was not given."""
    try:
        return set((repository.common_dir / "shallow").read_text("ascii").split())
    except (OSError, ValueError):
        return set()


def below(
    repository: Repository, ends: Set[str], graph: Iterable[str], commits: Set[str]
) -> tuple[set[str], bool]:
    """The ancestors of `ends` among `commits`, and whether the graph reaches up to all of those."""
    if not ends:
        return set(), True
    parents = {ids[0]: ids[1:] for line in graph if (ids := line.split())}
    # Git hides the parents of such a commit, but its object still names them.
    headers = (each.content.partition(b"\n\n")[0] for each in read_objects(repository, [*ends]))
    starts = {sha[:_SHORT].decode() for header in headers for sha in _PARENT.findall(header)}
    found = closure(starts, lambda sha: parents.get(sha, ()))
    return {sha for sha in commits if sha[:_SHORT] in found}, parents.keys() >= starts
