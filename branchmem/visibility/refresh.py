"""Works out a new View: learn what git has to tell, store that, and apply the rule."""

from __future__ import annotations

import time
from collections.abc import Set
from dataclasses import replace

from branchmem.core.anchors import CARRIED, Anchor, State
from branchmem.core.errors import InputError, StoreError
from branchmem.git.ancestry import resolve_commit
from branchmem.git.commits import list_commits
from branchmem.git.head import BranchInfo, head_at
from branchmem.git.repository import Repository, is_settled
from branchmem.git.runner import QUICK
from branchmem.store import evidence, projects
from branchmem.store.database import Database
from branchmem.store.projects import ProjectRef
from branchmem.visibility import reach
from branchmem.visibility.anchors.matching import is_copy
from branchmem.visibility.cache import CacheFile
from branchmem.visibility.changes import Files
from branchmem.visibility.links import Evidence
from branchmem.visibility.rule import Facts, dropped_anchors, follow_links, hidden_where, mask_of
from branchmem.visibility.survey import Survey, take_survey
from branchmem.visibility.view import Progress, View

# What the store holds of a project.
Basis = tuple[list[Anchor], Evidence]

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
    signature, started = repository.signature(), time.time_ns()
    head = _head(repository, revision)
    anchors, known = basis = basis or _read_basis(database, project)
    key = (database.name, project.id, clone, repository.history_depth())
    if not anchors:
        facts = Facts(clone, "" if revision else repository.worktree_id, *head, set(), set(), {})
        digest = signature.digest if signature.settled else None
        return View(project, facts, mask_of((), facts), digest), basis
    cache = CacheFile("survey", *key)
    survey = take_survey(repository, clone, anchors, known, cache.load() or {}, progress)
    # Refs and reflogs that were read while git was moving them may not fit together.
    steady = (
        repository.signature().digest == signature.digest and not survey.history.diffs.has_failed
    )
    project, is_stored = _store(database, project, survey, steady)
    if is_stored:
        cache.save(survey.saved)

    facts = _facts(repository, clone, head, revision, survey, CacheFile("reach", *key))
    resolution = survey.resolution
    if not is_stored:
        unstored = {anchor.id: anchor._replace(origin=None) for anchor in resolution.changed}
        facts = replace(facts, unstored=unstored | dict(facts.unstored))
    stamps = {} if revision else resolution.stamps
    is_settled_ = signature.settled and all(is_settled(at, started) for at, _ in stamps.values())
    # New anchors get their ids from the store, so the next read has to look again.
    is_reusable = steady and is_settled_ and not (resolution.added and is_stored)
    is_unchanged = is_stored and not (resolution.changed or resolution.added)
    view = View(
        project,
        facts,
        mask_of(survey.anchors, facts),
        signature.digest if is_reusable else None,
        dropped=dropped_anchors(survey.anchors, facts),
        hidden_where=hidden_where(survey.anchors, facts),
        default_branch=survey.history.reflogs.default.name,
        stamps=stamps,
    )
    return view, (anchors, survey.evidence) if is_unchanged else None


def _facts(
    repository: Repository,
    clone: str,
    head: BranchInfo,
    revision: str | None,
    survey: Survey,
    cache: CacheFile,
) -> Facts:
    """What the survey's findings mean at `head`. At a `revision` there are no files."""
    links, found = survey.evidence.links, survey.resolution
    inside: Set[str] = set()
    if head.commit_sha and (commits := survey.commits):
        inside = reach.reachable(
            repository, head.commit_sha, commits, survey.history.unmerged, cache
        )
    worktree = "" if revision else repository.worktree_id
    landed = follow_links(links, inside)
    facts = Facts(clone, worktree, *head, inside, survey.history.unmerged.keys() & inside, landed)

    held = frozenset() if revision else found.held
    in_files = {a.origin.undoes for a in survey.anchors if a.id in held and a.origin} - {None}
    if not revision and (jujutsu := survey.history.reflogs.jujutsu):
        change = jujutsu.working_copy
        if head.commit_sha in change.parents and change.change_id:
            in_files |= {
                c.sha for c in survey.history.commits.values() if c.change_id == change.change_id
            }
    undone = {sha for sha in in_files if sha}
    branch = head.branch or (None if revision else repository.rebasing())
    on_line = {
        anchor.id
        for anchor, line, *_ in found.findings
        if line.includes(branch, worktree)
        if not (base := line.returned_to or anchor.commit) or facts.holder(base) or base in undone
    }
    carried = {link.old: link for link in links if link.kind == CARRIED}
    carriers = {
        anchor.id: landed.get(work, carried[work]).new
        for anchor in (survey.anchors if carried else ())
        if anchor.origin and anchor.state is not State.COMMITTED
        if (work := anchor.origin.work_id) in carried
    }
    return replace(
        facts,
        pending_here=held | on_line,
        in_files=undone and undone | follow_links(links, undone).keys(),
        is_cut_short=repository.is_shallow,
        unstored={
            id_: Anchor(State.COMMITTED, commit, None, id_)
            for id_, commit in (carriers | dict(found.provisional)).items()
        },
    )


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
    pending = {
        anchor.id: origin.edits
        for anchor in found
        if anchor.state is State.AHEAD and (origin := anchor.origin)
        if (origin.clone, origin.worktree, origin.branch, origin.base) == here
    }
    change = Files(repository).change({path for edits in pending.values() for path in edits})
    proven = {id_ for id_, edits in pending.items() if not edits or is_copy(edits, change)}
    facts = Facts(*here, inside, set(), follow_links(links, inside), proven)
    return View(project, facts, mask_of(found, facts), complete=False)


def _read_basis(database: Database, project: ProjectRef) -> Basis:
    with database.reading() as connection:
        links = evidence.links_of(connection, project.id)
        known = Evidence(links, evidence.fingerprints_of(connection, project.id))
        return evidence.of_project(connection, project.id), known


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
    advanced, added = survey.resolution[:2] if steady else ((), ())
    fingerprints = survey.found.fingerprints if not survey.history.diffs.has_failed else []
    if advanced or added or fingerprints or survey.found.links:
        try:
            with database.writing(_WAIT_TO_LEARN) as connection:
                projects.lock(connection, project.id)
                alone = projects.with_id(connection, project.id) == project
                evidence.advance(connection, advanced)
                evidence.intern(connection, project.id, added)
                evidence.add_links(connection, project.id, survey.found.links)
                evidence.add_fingerprints(connection, project.id, fingerprints)
                stamp = projects.restamp(connection, project.id)
        except StoreError:
            # A reader that may not write still gets its answer, and learns the same next time.
            return project, False
        if alone:
            project = project._replace(stamp=stamp)
    return project, steady
