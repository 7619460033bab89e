"""Gathers the Facts that the rule decides from: what a survey's findings mean at one HEAD."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from branchmem.core.anchors import ANCESTOR, CARRIED, Anchor, Link, State
from branchmem.core.errors import GitError, InputError
from branchmem.git.ancestry import history, resolve_commit
from branchmem.git.commits import Commit, Graph, list_commits, present
from branchmem.git.head import BranchInfo, head_at
from branchmem.git.repository import Repository
from branchmem.git.runner import QUICK
from branchmem.visibility import shallow
from branchmem.visibility.anchors.matching import is_copy
from branchmem.visibility.cache import CacheFile
from branchmem.visibility.changes import Files
from branchmem.visibility.rule import Facts, follow_links
from branchmem.visibility.survey import Survey
from branchmem.visibility.view import Target

# In commits. A whole walk costs less than a difference where the history is short.
_SHORT_HISTORY = 2_000
_MANY_NEW = 500
_MOST_FORKS = 20


def head_of(target: Target) -> BranchInfo:
    """HEAD, or the target's revision."""
    folder, revision = target.repository.folder, target.revision
    if revision is None:
        return head_at(str(folder), QUICK)
    if tip := resolve_commit(folder, f"refs/heads/{revision}"):
        return BranchInfo(revision, tip)
    if tip := resolve_commit(folder, revision):
        return BranchInfo(None, tip)
    raise InputError(f"this clone has no branch or commit {revision!r}; `git branch -a` lists them")


def surveyed_facts(
    target: Target, head: BranchInfo, survey: Survey, graph: Set[str], cache: CacheFile
) -> Facts:
    """`graph` has the ancestry that full clones stored, for a shallow one."""
    repository, links, unmerged = target.repository, survey.evidence.links, survey.history.unmerged
    boundary = shallow.boundary(repository)
    inside: Set[str] = set()
    change = None if target.revision else _working_copy(head, survey)
    # Of a merge that jj is editing, HEAD is only the first parent.
    if tip := change.sha if change and len(change.parents) > 1 else head.commit_sha:
        inside = _reachable(repository, tip, {*survey.commits, *boundary}, unmerged, cache)
    below, is_whole = shallow.below(repository, boundary & inside, graph, survey.commits)
    ancestry = [link for link in links if link.kind == ANCESTOR]
    inside = {*inside, *below, *follow_links(ancestry, inside)}
    landed = follow_links(links, inside)
    facts = Facts(
        target.clone,
        target.worktree,
        *head,
        reachable=inside,
        unmerged=unmerged.keys() & inside,
        landed=landed,
        is_cut_short=not is_whole,
        unstored=_provisional(survey, landed),
    )
    if not target.revision:
        facts = replace(facts, in_files=_in_files(change, survey))

    branch = head.branch or (None if target.revision else repository.rebasing())
    findings = {
        anchor.id
        for anchor, line, *_ in survey.resolution.findings
        if line.includes(branch, target.worktree)
        if not (base := line.returned_to or anchor.commit) or facts.has(base)
    }
    edits = () if target.revision else survey.resolution.held
    return replace(facts, pending_here=findings.union(edits))


def proven_facts(target: Target, anchors: Sequence[Anchor], links: Sequence[Link]) -> Facts:
    """The facts that need no survey: HEAD's newest commits, and the work that began at HEAD."""
    repository, head = target.repository, head_of(target)
    tips = [head.commit_sha] if head.commit_sha else []
    inside = set(list_commits(repository, tips, (), f"--max-count={_SHORT_HISTORY}"))
    here = (target.clone, target.worktree, *head)
    pending = {
        anchor.id: origin.edits
        for anchor in anchors
        if anchor.state is State.PENDING and (origin := anchor.origin)
        if (origin.clone, origin.worktree, origin.branch, origin.base) == here
    }
    change = Files(repository).change({path for edits in pending.values() for path in edits})
    proven = {id_ for id_, edits in pending.items() if not edits or is_copy(edits, change)}
    return Facts(*here, inside, landed=follow_links(links, inside), pending_here=proven)


def _working_copy(head: BranchInfo, survey: Survey) -> Commit | None:
    """The commit that jj is editing, unless git has moved HEAD away since."""
    jujutsu = survey.history.reflogs.jujutsu
    change = jujutsu.working_copy if jujutsu else None
    return change if change and head.commit_sha in change.parents else None


def _in_files(change: Commit | None, survey: Survey) -> set[str]:
    """The commits that a reset has undone here, or that jj is editing, and their earlier selves."""
    held = (anchor.origin for anchor in survey.anchors if anchor.id in survey.resolution.held)
    commits = {origin.undoes for origin in held if origin and origin.undoes}
    if change and change.change_id:
        known = survey.history.commits.values()
        commits |= {commit.sha for commit in known if commit.change_id == change.change_id}
    return commits and commits | follow_links(survey.evidence.links, commits).keys()


def _provisional(survey: Survey, landed: Mapping[str, Link]) -> dict[int, Anchor]:
    """By id, the anchors that a commit carries though they are still pending where they began."""
    carried = {link.old: link for link in survey.evidence.links if link.kind == CARRIED}
    commits = {
        anchor.id: landed.get(work, carried[work]).new
        for anchor in (survey.anchors if carried else ())
        if anchor.origin and anchor.state is not State.COMMITTED
        if (work := anchor.origin.work_id) in carried
    }
    commits |= survey.resolution.provisional
    return {id_: Anchor(State.COMMITTED, commit, None, id_) for id_, commit in commits.items()}


class _Walk(NamedTuple):
    """Which commits were found in the history of `head`, and which were not."""

    head: str
    length: int
    inside: frozenset[str]
    outside: frozenset[str]


def _reachable(
    repository: Repository, head: str, commits: Set[str], graph: Graph, cache: CacheFile
) -> Set[str]:
    """The ancestors of `head` among `commits`. What is in `graph` saves asking git."""
    last: _Walk | None = cache.load(_Walk)
    new = commits - last.inside - last.outside if last else commits
    if last and last.head == head and not new:
        return last.inside & commits

    inside = None
    if last and last.length > _SHORT_HISTORY and len(new) < _MANY_NEW:
        inside, length = _by_difference(repository, last, head, new, graph), last.length
    if inside is None:
        inside = set(history(repository.folder, head))
        length = len(inside)
    found = frozenset(inside & commits)
    cache.save(_Walk(head, length, found, frozenset(commits - found)))
    return found


def _by_difference(
    repository: Repository, last: _Walk, head: str, new: Set[str], graph: Graph
) -> set[str] | None:
    """The ancestors of `head`, from those of the last one. None if it takes a whole walk."""
    inside, below = {*last.inside, last.head}, head
    while below != last.head and below in graph and len(graph[below].parents) == 1:
        inside.add(below)
        below = graph[below].parents[0]
    outside: dict[str, list[str]] = {}  # each with its parents
    if below != last.head:  # it is not merely that commits were made
        try:
            both = f"{last.head}...{head}"
            moves = repository.git("rev-list", "--left-right", "--parents", both, "--")
        except GitError:
            return None  # the last HEAD was collected
        for commit, *parents in map(str.split, moves.splitlines()):
            if commit[0] == ">":
                inside.add(commit[1:])
            else:
                outside[commit[1:]] = parents
    unknown = present(repository, new - inside)
    lines = list_commits(repository, unknown, [head], "--parents")
    outside |= {commit: parents for commit, *parents in map(str.split, lines)}
    if outside.keys() & {*last.inside, *new} and not _is_outside(repository, head, outside):
        return None
    return (inside | unknown) - outside.keys()


def _is_outside(repository: Repository, head: str, commits: Mapping[str, Sequence[str]]) -> bool:
    """True if `head` has none of `commits`. Wrong dates mislead rev-list, but not this."""
    oldest = {sha for sha, parents in commits.items() if commits.keys().isdisjoint(parents)}
    if len(oldest) > _MOST_FORKS:
        return False
    return oldest <= set(repository.git("merge-base", "--independent", head, *oldest).split())
