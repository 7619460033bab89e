"""Turns the keywords of a read into Filters, and finds the names in them that match nothing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Any, TypedDict

from sqlalchemy import Connection

from branchmem.checkout import Checkout
from branchmem.core.anchors import State
from branchmem.core.errors import InputError
from branchmem.core.records import Filters, parse_time
from branchmem.git.commits import list_commits
from branchmem.git.pull_requests import landing_of
from branchmem.store import evidence, projects, read
from branchmem.store.selection import Selection
from branchmem.visibility.rule import follow_links

# As compilers, editors and code hosts write it: `:12`, `:12:5`, `:12-20` or `#L12-L20`.
_LINE = re.compile(r"(?<=.)(?::\d+(?:[:,-]\d+)?:?|#L\d+(?:-L?\d+)?)\Z")
_PULL_REQUEST = re.compile(r"[#!](\d{1,9})")
_TYPES_NAMED = 8


class ReadOptions(TypedDict, total=False):
    """The keywords that every read takes. Most take one value, or several as alternatives."""

    project: str | None
    at: str | None
    all: bool
    ancestry_only: bool
    branch: str | Iterable[str] | None
    commit: str | Iterable[str] | None
    type: str | Iterable[str] | None
    file: str | Iterable[str] | None
    session: str | Iterable[str] | None
    since: datetime | date | str | None
    until: datetime | date | str | None


def filters_of(checkout: Checkout, options: ReadOptions) -> Filters:
    """The filters that `options` ask for, with paths and commits as the store has them."""
    if unknown := options.keys() - ReadOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    # A file's name may itself end like a line number, so both readings count.
    files = dict.fromkeys(
        f for it in _several(options.get("file")) for f in (_LINE.sub("", it), it)
    )
    commits = tuple(_commit(checkout, name) for name in _several(options.get("commit")))
    since, until = options.get("since"), options.get("until")
    return Filters(
        branches=_several(options.get("branch")),
        commits=commits,
        anchors=_anchors_landed_by(checkout, commits) if commits else (),
        types=tuple(map(str.lower, _several(options.get("type")))),
        files=tuple(checkout.relative(files)) if files else (),
        sessions=_several(options.get("session")),
        since=parse_time(since) if since else None,
        until=parse_time(until, end_of_day=True) if until else None,
        all=options.get("all", False),
        ancestry_only=options.get("ancestry_only", False),
    )


def unknown_names(checkout: Checkout, filters: Filters) -> list[str]:
    """A line for a project that is not stored, or for each type, branch and session it lacks."""
    project = checkout.view().project
    with checkout.database.reading() as connection:
        if checkout.project_name and not projects.named(connection, project.name):
            return [
                f"There is no project called {project.name!r}; `branchmem projects` lists them."
            ]

        def lacks(**names: Any) -> bool:
            return not read.has_any(connection, Selection(project.id, Filters(all=True, **names)))

        lines = [
            f"No observation has the type {name!r}{_other_types(connection, project.id, name)}"
            for name in filters.types
            if lacks(types=(name,))
        ]
        lines += [
            f"No observation was stored on {name!r}; `branchmem branches` lists the names."
            for name in filters.branches
            if lacks(branches=(name,))
        ]
        lines += [
            f"No observation is from the session {name!r}; `branchmem list --json` has the names."
            for name in filters.sessions
            if lacks(sessions=(name,))
        ]
    return lines


def _other_types(connection: Connection, project_id: int, name: str) -> str:
    """The end of a sentence, with the project's types, those most like `name` first."""
    from difflib import get_close_matches

    types = get_close_matches(name, read.types(connection, project_id), _TYPES_NAMED, cutoff=0)
    return f"; try {', '.join(types)}." if types else "."


def _several(values: str | Iterable[str] | None) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values or ())


def _commit(checkout: Checkout, name: str) -> str:
    """The commit that a revision names, or that landed a pull request such as `#42`."""
    if not (request := _PULL_REQUEST.fullmatch(name)):
        # Blame writes `^` before the oldest commit that it looked at.
        return checkout.commit_id(re.sub(r"^\^(?=[0-9a-f]+\Z)", "", name))
    repository, at = checkout.repository, checkout.view().facts
    if repository and at and at.head and (found := landing_of(repository, request[1], at.head)):
        return found
    raise InputError(f"no recent commit here says that it landed {name}; pull, or name the commit")


def _anchors_landed_by(checkout: Checkout, commits: Sequence[str]) -> tuple[int, ...]:
    """The anchors whose work these commits carried, or brought in by a merge, squash or rebase."""
    view, held = checkout.view(), set(commits)
    if repository := checkout.repository:
        for commit in commits:
            held.update(list_commits(repository, [commit], [f"{commit}^"]))
    with checkout.database.reading() as connection:
        anchors = evidence.of_project(connection, view.project.id)
        held.update(follow_links(evidence.links_of(connection, view.project.id), held))
    latest = map(view.facts.latest, anchors) if view.facts else anchors
    return tuple(it.id for it in latest if it.state is State.COMMITTED and it.commit in held)
