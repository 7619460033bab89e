"""Works out a new View: learn what git has to tell, store that, and apply the rule."""

from __future__ import annotations

from collections.abc import Set

from branchmem.core.anchors import Anchor, Fingerprint, Link, State
from branchmem.core.errors import InputError, StoreError
from branchmem.git.ancestry import resolve_commit
from branchmem.git.commits import list_commits
from branchmem.git.head import BranchInfo, head_at
from branchmem.git.repository import Repository
from branchmem.git.runner import QUICK
from branchmem.store import evidence, projects
from branchmem.store.database import Database
from branchmem.store.projects import ProjectRef
from branchmem.visibility import reach
from branchmem.visibility.cache import CacheFile
from branchmem.visibility.links import Evidence
from branchmem.visibility.rule import Facts, follow_links, mask_of
from branchmem.visibility.survey import Survey
from branchmem.visibility.view import Progress, View

# What the store holds of a project.
Basis = tuple[list[Anchor], list[Link], list[Fingerprint]]

_NEWEST = 2_000  # commits
_WAIT_TO_LEARN = 2.0  # seconds: a long import must not hold up a read


def refresh(
    database: Database,
    repository: Repository,
    clone: str,
    project: ProjectRef,
    revision: str | None,
    progress: Progress,
    basis: Basis | None,
) -> tuple[View, Basis | None]:
    """The view from HEAD or, for the viewer, from the tip of another branch."""
    signature = repository.signature()
    head = _head(repository, revision)
    found, links, steps = basis or _read_basis(database, project)
    stored = Evidence([*links], [*steps])
    key = (database.name, project.id, clone, repository.history_depth())
    survey = Survey(repository, clone, found, stored, CacheFile("survey", *key), progress)
    survey.run()
    # Refs and reflogs that were read while git was moving them may not fit together.
    steady = repository.signature().digest == signature.digest and survey.is_whole
    project, is_stored = _store(database, project, survey, steady)

    inside: Set[str] = set()
    if head.commit_sha and (commits := survey.commits):
        inside = reach.reachable(
            repository, head.commit_sha, commits, survey.unmerged, CacheFile("reach", *key)
        )
    worktree = repository.worktree_id if revision is None else ""
    branch = head.branch or (repository.rebasing() if revision is None else None)
    undone = survey.undone if revision is None else set()
    facts = Facts(
        clone=clone,
        worktree=worktree,
        branch=head.branch,
        head=head.commit_sha,
        reachable=inside,
        unmerged=survey.unmerged.keys() & inside,
        landed=follow_links(stored.links, inside),
        on_line={id_ for id_, line in survey.lines.items() if line.includes(branch, worktree)},
        undone=undone and undone | follow_links(stored.links, undone).keys(),
        is_shallow=repository.is_shallow,
        unstored={
            anchor.id: anchor._replace(origin=None)
            for anchor in (*survey.borrowed, *(() if is_stored else survey.advanced))
        },
    )
    digest = signature.digest if steady and signature.settled else None
    basis = (found, stored.links, stored.steps) if is_stored and not survey.advanced else None
    dropped = [
        anchor.id
        for anchor in survey.anchors
        if anchor.state is State.THROWN_AWAY and anchor.origin and anchor.origin.clone == clone
        if facts.holder(anchor.commit)
    ]
    return View(project, facts, mask_of(survey.anchors, facts), digest, dropped=dropped), basis


def partial_view(
    database: Database, repository: Repository, clone: str, project: ProjectRef
) -> View:
    """What can be proven at once, from the newest commits and the links already stored."""
    head = _head(repository, None)
    with database.reading() as connection:
        found = evidence.of_project(connection, project.id)
        links = evidence.links_of(connection, project.id)
    tips = [head.commit_sha] if head.commit_sha else []
    inside = set(list_commits(repository, tips, (), f"--max-count={_NEWEST}"))
    here = (clone, repository.worktree_id, *head)
    on_line = {
        anchor.id
        for anchor in found
        if anchor.state is State.AHEAD
        and (origin := anchor.origin)
        and (origin.clone, origin.worktree, origin.branch, origin.base) == here
    }
    facts = Facts(
        *here, inside, set(), follow_links(links, inside), on_line, set(), repository.is_shallow, {}
    )
    return View(project, facts, mask_of(found, facts), complete=False)


def _read_basis(database: Database, project: ProjectRef) -> Basis:
    with database.reading() as connection:
        return (
            evidence.of_project(connection, project.id),
            evidence.links_of(connection, project.id),
            evidence.fingerprints_of(connection, project.id),
        )


def _head(repository: Repository, revision: str | None) -> BranchInfo:
    if revision is None:
        return head_at(str(repository.folder), QUICK)
    if tip := resolve_commit(repository.folder, f"refs/heads/{revision}"):
        return BranchInfo(revision, tip)
    if tip := resolve_commit(repository.folder, revision):
        return BranchInfo(None, tip)
    raise InputError(f"this clone has no branch or commit {revision!r}; `git branch -a` lists them")


def _store(
    database: Database, project: ProjectRef, survey: Survey, steady: bool
) -> tuple[ProjectRef, bool]:
    """Store what was learned.

    Returns the project with the stamp that the new view holds for, and whether all was stored.
    """
    advanced = survey.advanced if steady else []
    steps = survey.evidence.new_steps if survey.is_whole else []
    if advanced or steps or survey.evidence.new_links:
        try:
            with database.writing(_WAIT_TO_LEARN) as connection:
                projects.lock(connection, project.id)
                alone = projects.with_id(connection, project.id) == project
                evidence.advance(connection, advanced)
                evidence.add_links(connection, project.id, survey.evidence.new_links)
                evidence.add_fingerprints(connection, project.id, steps)
                stamp = projects.restamp(connection, project.id)
        except StoreError:
            # A reader that may not write still gets its answer, and learns the same next time.
            return project, False
        if alone:
            project = project._replace(stamp=stamp)
    if steady:
        survey.remember()
    return project, steady
