"""Works out a new View: survey the clone, store what was found, and apply the rule."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from branchmem.core.anchors import Ancestry, Anchor
from branchmem.core.errors import StoreError
from branchmem.git.watch import is_settled
from branchmem.store import evidence, projects
from branchmem.store.database import Database
from branchmem.store.projects import ProjectRef
from branchmem.visibility import shallow
from branchmem.visibility.anchors.resolve import resolve
from branchmem.visibility.cache import CacheFile
from branchmem.visibility.facts import head_of, proven_facts, surveyed_facts
from branchmem.visibility.history import History
from branchmem.visibility.links.evidence import Evidence
from branchmem.visibility.reflogs import Reflogs
from branchmem.visibility.rule import Facts, dropped_anchors, hidden_where, mask_of
from branchmem.visibility.survey import Survey, take_survey
from branchmem.visibility.view import Progress, Target, View

_WAIT_TO_STORE = 2.0  # seconds: a long import must not hold up a read


class Known(NamedTuple):
    """What the store holds of a project, at the stamp in `project`."""

    project: ProjectRef
    anchors: list[Anchor]
    evidence: Evidence


def read_known(database: Database, project: ProjectRef) -> Known:
    with database.reading() as connection:
        links = evidence.links_of(connection, project.id)
        stored = Evidence(links, evidence.fingerprints_of(connection, project.id))
        return Known(project, evidence.of_project(connection, project.id), stored)


def refresh(
    database: Database, target: Target, known: Known, progress: Progress
) -> tuple[View, Known | None]:
    """The new view, and what the store holds now, unless that has to be read again."""
    repository, project = target.repository, known.project
    signature, started, head = repository.signature(), time.time_ns(), head_of(target)
    digest = signature.digest if signature.settled else None
    if not known.anchors:
        facts = Facts(target.clone, target.worktree, *head)
        return View(project, facts, mask_of((), facts), digest), known

    key = target.key(database.name, project)
    cache = CacheFile("survey", *key)
    saved = cache.load() or {}
    survey = take_survey(repository, target.clone, known.anchors, known.evidence, saved, progress)
    # Refs and reflogs that were read while git was moving them may not fit together.
    is_steady = repository.signature().digest == signature.digest
    is_steady &= not survey.history.diffs.has_failed
    with database.reading() as connection:
        ancestry = shallow.new_ancestry(connection, project.id, survey)
        graph = evidence.graph_of(connection, project.id) if repository.is_shallow else set()
    stored = _store(database, project, survey, ancestry, is_steady=is_steady)

    found = survey.resolution
    facts = surveyed_facts(target, head, survey, graph, CacheFile("reach", *key))
    if is_stored := is_steady and stored is not None:
        cache.save(survey.saved)
    else:
        unstored = {anchor.id: anchor._replace(origin=None) for anchor in found.changed}
        facts = replace(facts, unstored=unstored | dict(facts.unstored))
    stamps = {} if target.revision else found.stamps
    may_change_unseen = not all(is_settled(written, started) for written, _ in stamps.values())
    mask = mask_of(survey.anchors, facts)
    view = View(
        stored or project,
        facts,
        mask,
        digest if is_steady and not may_change_unseen else None,
        dropped=dropped_anchors(survey.anchors, facts),
        hidden_where=hidden_where(survey.anchors, mask, facts),
        default_branch=survey.history.reflogs.default.name,
        stamps=stamps,
    )
    is_same = is_stored and not (found.changed or found.added)
    return view, Known(view.project, known.anchors, survey.evidence) if is_same else None


def after_edits(database: Database, target: Target, view: View) -> View | None:
    """`view` with the files' new stamps, if no edit has come or gone. Else it takes a survey.

    An agent changes such files at every step, and this takes no longer as the store grows.
    """
    started = time.time_ns()
    saved = CacheFile("survey", *target.key(database.name, view.project)).load()
    if not (saved and view.facts):
        return None
    with database.reading() as connection:
        anchors = evidence.of_project(connection, view.project.id, uncommitted=True)
    edits = [anchor for anchor in anchors if anchor.origin and anchor.origin.edits]
    history = History(Reflogs.read(target.repository, saved["reflogs"]), saved["history"])
    found = resolve(edits, (), set(saved["compared"]), target.clone, history)
    held = view.facts.pending_here & {anchor.id for anchor in edits}
    is_same = found.held == held and not (found.changed or found.links or history.diffs.has_failed)
    if is_same and all(is_settled(written, started) for written, _ in found.stamps.values()):
        return replace(view, stamps={**view.stamps, **found.stamps})
    return None


def partial_view(database: Database, target: Target, project: ProjectRef) -> View:
    """What can be proven at once, from the newest commits and the links already stored."""
    with database.reading() as connection:
        anchors = evidence.of_project(connection, project.id)
        links = evidence.links_of(connection, project.id)
    facts = proven_facts(target, anchors, links)
    return View(project, facts, mask_of(anchors, facts), complete=False)


def _store(
    database: Database,
    project: ProjectRef,
    survey: Survey,
    ancestry: Sequence[Ancestry],
    *,
    is_steady: bool,
) -> ProjectRef | None:
    """The project with the stamp that the new view holds for. None if the store takes no write."""
    changed, added = (survey.resolution.changed, survey.resolution.added) if is_steady else ((), ())
    fingerprints = [] if survey.history.diffs.has_failed else survey.found.fingerprints
    if not (changed or added or fingerprints or survey.found.links or ancestry):
        return project
    try:
        with database.writing(_WAIT_TO_STORE) as connection:
            projects.lock(connection, project.id)
            is_alone = projects.with_id(connection, project.id) == project
            evidence.advance(connection, changed)
            evidence.intern(connection, project.id, added)
            evidence.add_links(connection, project.id, survey.found.links)
            evidence.add_fingerprints(connection, project.id, fingerprints)
            evidence.add_ancestry(connection, project.id, ancestry)
            stamp = projects.restamp(connection, project.id)
    except StoreError:
        return None  # a reader that may not write still gets its answer, and finds the same again
    return project._replace(stamp=stamp) if is_alone else project
